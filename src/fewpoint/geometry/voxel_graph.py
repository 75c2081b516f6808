"""The pyramid's middle levels as graphs of touching voxels: what the encoder reads."""

from typing import NamedTuple

import numpy as np

from fewpoint.geometry.features import Pyramid
from fewpoint.geometry.grid import Y_STEP, neighbours
from fewpoint.geometry.kernels import kernel, run_split, squash
from fewpoint.geometry.moments import CENTROID, SHAPE

NODE_WIDTH = len(SHAPE) + 4
STRETCH = 3.0
"""Heights are multiplied by this, since a low step says more than a short way along."""

_CENTRE = np.array([2, 1, 2, 2, 2, 1, 2, 2], np.float32)  # these two bring `SHAPE` to about unit spread
_GAIN = np.array([3, 4, 1, 3, 4, 0.5, 1, 3], np.float32)
_COUNT = SHAPE.index("count")


class VoxelLevel(NamedTuple):
    """The M voxels of one level. Short rows of a table are padded with their first entry.

    Attributes:
        position: (M, 3) float32 centroids, in this level's voxels, with z stretched.
        shape: (M, NODE_WIDTH) float32: the neighbourhood's `SHAPE`, then the voxel's own count and spread
            in z, and how far the neighbourhood's centroid lies beside and above its own. None of it changes
            when the scan is turned about z.
        neighbours: (M, 27) int32, each voxel and then those that touch it.
        children: (M, 8) int32, its voxels on the level below.
        parent: int32, the voxel above each of the level below.
    """

    position: np.ndarray
    shape: np.ndarray
    neighbours: np.ndarray
    children: np.ndarray
    parent: np.ndarray


def voxel_graph(pyramid: Pyramid, count: int) -> list[VoxelLevel]:
    """Levels 1 to `count`. The first has no children and no parents."""
    graph: list[VoxelLevel] = []
    for level, (sums, shapes) in enumerate(pyramid.whole_levels[:count], 1):
        cells = pyramid.voxels[level]
        position, shape = (np.empty((len(cells), width), np.float32) for width in (3, NODE_WIDTH))
        around = np.empty((len(cells), 27), np.int32)
        run_split(_nodes, len(cells), cells.keys, sums, shapes, level, position, shape, around, grain=16384)
        parent = cells.of if graph else cells.of[:0]
        graph.append(
            VoxelLevel(position, shape, around, _children(parent, len(cells) if graph else 0), parent)
        )
    return graph


def asked_nodes(pyramid: Pyramid) -> np.ndarray:
    """The node of the graph's first level that holds each asked point."""
    return pyramid.voxels[1].of[pyramid.voxels[0].of[pyramid.asked]]


@kernel
def _nodes(
    start: int,
    stop: int,
    keys: np.ndarray,
    sums: np.ndarray,
    shapes: np.ndarray,
    level: int,
    position: np.ndarray,
    shape: np.ndarray,
    around: np.ndarray,
) -> None:
    pointers, found, size = np.zeros(9, np.int64), np.zeros(27, np.int64), 2.0**level
    for v in range(start, stop):
        count, filled = sums[v, 0], 1
        x, y, z = sums[v, 1] / count, sums[v, 2] / count, sums[v, 3] / count
        for k, value in enumerate((x, y, z)):  # space wraps round, as for the keys, to stay within float32
            position[v, k] = (value - Y_STEP * np.rint(value / Y_STEP)) / size * (STRETCH if k == 2 else 1)
        for k in range(len(SHAPE)):
            shape[v, k] = shapes[v, CENTROID + k] * _GAIN[k] - _CENTRE[k]
        shape[v, _COUNT] -= 0.6 * level
        spread = np.sqrt(max(sums[v, 9] / count - z * z, 0.0))
        beside = np.sqrt((shapes[v, 0] - x) ** 2 + (shapes[v, 1] - y) ** 2) / size
        shape[v, -4], shape[v, -3] = (squash(count) - level) / 2, 0.7 * squash(30 * spread) - 2
        shape[v, -2], shape[v, -1] = 5 * beside - 1, squash(20 * (shapes[v, 2] - z) / size)
        for k in range(NODE_WIDTH):
            shape[v, k] = min(10, max(-10, shape[v, k]))
        for k in range(27):
            around[v, k] = v
        for j in range(neighbours(keys, v, pointers, found)):
            if found[j] != v:
                around[v, filled] = found[j]
                filled += 1


@kernel
def _children(parent: np.ndarray, count: int) -> np.ndarray:
    children, filled = np.empty((count, 8), np.int32), np.zeros(count, np.int64)
    for child in range(len(parent)):
        v = parent[child]
        for k in range(filled[v], filled[v] + 1 if filled[v] else 8):
            children[v, k] = child
        filled[v] += 1
    return children
