"""The pyramid's lower levels as graphs of touching voxels: what the encoder reads."""

from typing import NamedTuple

import numpy as np

from fewpoint.geometry.features import Pyramid
from fewpoint.geometry.grid import BITS, Y_STEP, Cells, neighbours
from fewpoint.geometry.kernels import kernel, run_split, squash
from fewpoint.geometry.moments import CENTROID, SHAPE

SHAPE_WIDTH = len(SHAPE) + 4
"""A voxel's neighbourhood's `SHAPE`, then its own count and spread in z, and how far the neighbourhood's
centroid lies beside and above its own."""
SPAN_WIDTH = 7
"""A voxel's count; then how far its lowest and highest points lie from its centroid, how far those of its
column do, and the gaps to the next points below and above it there."""
STRETCH = 3.0
"""Heights are multiplied by this, since a low step says more than a short way along."""

_CENTRE = np.array([2, 1, 2, 2, 2, 1, 2, 2], np.float32)  # these two bring `SHAPE` to about unit spread
_GAIN = np.array([3, 4, 1, 3, 4, 0.5, 1, 3], np.float32)
_COUNT = SHAPE.index("count")
_LOW, _HIGH = 4, 5  # in a table of extents, after the count and the sums of x, y and z
_GRAIN = 16384


class VoxelLevel(NamedTuple):
    """The M voxels of one level. Short rows of a table are padded with their first entry.

    Attributes:
        position: (M, 3) float32 centroids, in this level's voxels, with z stretched.
        shape: (M, SHAPE_WIDTH + SPAN_WIDTH) float32, or the span alone on the finest level. None of it
            changes when the scan is turned about z.
        neighbours: (M, 27) int32, each voxel and then those that touch it. On the finest level only the
            voxels that hold asked points have a row, and only those that they touch are kept.
        children: (M, 8) int32, its voxels on the level below. The two finest levels have none.
        parent: int32, the voxel above each of the level below.
        column: (M, 5) int32: each voxel, the next below and above it, and its column's lowest and highest.
            The finest level has none.
    """

    position: np.ndarray
    shape: np.ndarray
    neighbours: np.ndarray
    children: np.ndarray
    parent: np.ndarray
    column: np.ndarray


def voxel_graph(pyramid: Pyramid, top: int) -> list[VoxelLevel]:
    """Levels 0 to `top`."""
    graph, extents = [], pyramid.position
    for level, cells in enumerate(pyramid.voxels[: top + 1]):
        extents = (_of_children if level else _of_points)(extents, cells.of, len(cells))
        position, column = np.empty((len(cells), 3), np.float32), np.empty((len(cells), 5), np.int32)
        shape = np.empty((len(cells), SPAN_WIDTH + SHAPE_WIDTH * bool(level)), np.float32)
        _spans(cells.keys, extents, level, position, shape, column)
        if level:
            run_split(_shapes, len(cells), *pyramid.whole_levels[level - 1], level, shape, grain=_GRAIN)
        around = _touching(cells, np.arange(len(cells)) if level else pyramid.ladder.cells[0])
        children = _children(cells.of, len(cells)) if level > 1 else np.zeros((0, 8), np.int32)
        graph.append(
            VoxelLevel(position, shape, around, children, cells.of if level else cells.of[:0], column)
        )
    return _pruned(*graph)


def _pruned(fine: VoxelLevel, above: VoxelLevel, *coarser: VoxelLevel) -> list[VoxelLevel]:
    """Without the finest voxels that touch no asked one."""
    kept = _renumber(fine.neighbours, len(fine.position))
    position, shape, parent = (each.take(kept, 0) for each in (fine.position, fine.shape, above.parent))
    fine = fine._replace(position=position, shape=shape, column=fine.column[:0])
    return [fine, above._replace(parent=parent), *coarser]


@kernel
def _renumber(table: np.ndarray, count: int) -> np.ndarray:
    """The ascending values in the table, which then holds their positions in place of them."""
    number = np.zeros(count, np.int32)
    for value in table.ravel():
        number[np.uint32(value)] = 1
    kept = np.flatnonzero(number)
    for k in range(len(kept)):
        number[kept[k]] = k
    entries = table.ravel()
    for i in range(len(entries)):
        entries[i] = number[np.uint32(entries[i])]
    return kept


def _touching(cells: Cells, wanted: np.ndarray) -> np.ndarray:
    around = np.empty((len(wanted), 27), np.int32)
    run_split(_around, len(wanted), cells.keys, wanted, around, grain=_GRAIN)
    return around


@kernel
def _no_extents(count: int) -> np.ndarray:
    extents = np.zeros((count, 6))
    for v in range(count):
        extents[v, _LOW], extents[v, _HIGH] = np.inf, -np.inf
    return extents


@kernel
def _of_points(position: np.ndarray, of: np.ndarray, count: int) -> np.ndarray:
    extents = _no_extents(count)
    for i in range(len(position)):
        v, z = of[i], position[i, 2]
        for k, term in enumerate((1.0, position[i, 0], position[i, 1], z)):
            extents[v, k] += term
        extents[v, _LOW], extents[v, _HIGH] = min(extents[v, _LOW], z), max(extents[v, _HIGH], z)
    return extents


@kernel
def _of_children(children: np.ndarray, of: np.ndarray, count: int) -> np.ndarray:
    extents = _no_extents(count)
    for i in range(len(children)):
        v = of[i]
        for k in range(_LOW):
            extents[v, k] += children[i, k]
        extents[v, _LOW] = min(extents[v, _LOW], children[i, _LOW])
        extents[v, _HIGH] = max(extents[v, _HIGH], children[i, _HIGH])
    return extents


@kernel
def _spans(
    keys: np.ndarray,
    extents: np.ndarray,
    level: int,
    position: np.ndarray,
    shape: np.ndarray,
    column: np.ndarray,
) -> None:
    size, at, lowest, highest = 2.0**level, shape.shape[1] - SPAN_WIDTH, 0, -1
    for v in range(len(extents)):
        if v > highest:  # keys run column by column, and upward in each
            lowest = highest = v
            while highest + 1 < len(extents) and keys[highest + 1] >> BITS == keys[v] >> BITS:
                highest += 1
        below, above = max(v - 1, lowest), min(v + 1, highest)
        for k, other in enumerate((v, below, above, lowest, highest)):
            column[v, k] = other
        count, low, high = extents[v, 0], extents[v, _LOW], extents[v, _HIGH]
        x, y, z = extents[v, 1] / count, extents[v, 2] / count, extents[v, 3] / count
        for k, value in enumerate((x, y, z)):  # space wraps round, as for the keys, to stay within float32
            position[v, k] = (value - Y_STEP * np.rint(value / Y_STEP)) / size * (STRETCH if k == 2 else 1)
        shape[v, at] = (squash(count) - 1.5 * level) / 2 - 1
        gaps = low - extents[below, _HIGH], extents[above, _LOW] - high
        for k, value in enumerate(
            (z - low, high - z, z - extents[lowest, _LOW], extents[highest, _HIGH] - z)
        ):
            shape[v, at + 1 + k] = min(10, 0.6 * squash((12 if k < 2 else 4) * value) - 0.5 - 0.3 * level)
        for k, gap in enumerate(gaps):
            shape[v, at + 5 + k] = min(10, 0.6 * squash(2 * max(gap, 0.0)))


@kernel
def _shapes(start: int, stop: int, sums: np.ndarray, shapes: np.ndarray, level: int, out: np.ndarray) -> None:
    size, at = 2.0**level, len(SHAPE)
    for v in range(start, stop):
        count = sums[v, 0]
        x, y, z = sums[v, 1] / count, sums[v, 2] / count, sums[v, 3] / count
        for k in range(at):
            out[v, k] = shapes[v, CENTROID + k] * _GAIN[k] - _CENTRE[k]
        out[v, _COUNT] -= 0.6 * level
        spread = np.sqrt(max(sums[v, 9] / count - z * z, 0.0))
        beside = np.sqrt((shapes[v, 0] - x) ** 2 + (shapes[v, 1] - y) ** 2) / size
        out[v, at], out[v, at + 1] = (squash(count) - level) / 2, 0.7 * squash(30 * spread) - 2
        out[v, at + 2], out[v, at + 3] = 5 * beside - 1, squash(20 * (shapes[v, 2] - z) / size)
        for k in range(SHAPE_WIDTH):
            out[v, k] = min(10, max(-10, out[v, k]))


@kernel
def _around(start: int, stop: int, keys: np.ndarray, wanted: np.ndarray, around: np.ndarray) -> None:
    pointers, found = np.zeros(9, np.int64), np.zeros(27, np.int64)
    for i in range(start, stop):
        v, filled = wanted[i], 1
        for k in range(27):
            around[i, k] = v
        for j in range(neighbours(keys, v, pointers, found)):
            if found[j] != v:
                around[i, filled] = found[j]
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
