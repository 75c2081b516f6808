"""A hierarchy of neighbour graphs over nodes about one unit apart, each level twice as coarse as the last."""

from dataclasses import dataclass

import numpy as np

from fewpoint.geometry.graphs import edges_of, means
from fewpoint.geometry.grid import thin
from fewpoint.geometry.kernels import kernel, run_split
from fewpoint.geometry.neighbours import PointTree

NEIGHBOURS = 12
FINEST_REACH, REACH = 6.0, 3.0
"""How far a node looks for neighbours, in its level's cells."""

SHAPE_WIDTH, PAIR_WIDTH = 19, 8


@dataclass(frozen=True, eq=False)
class Level:
    """The M nodes of one level.

    Attributes:
        position: (M, 3) float32 centroids, in this level's cells.
        neighbours: (M, K) the nearest nodes. A node stands for its own missing ones.
        delegate: (M,) the node of the level below that lies nearest the middle of each cell.
        parent: The node above each node of the level below.
    """

    position: np.ndarray
    neighbours: np.ndarray
    delegate: np.ndarray
    parent: np.ndarray


def build_hierarchy(position: np.ndarray, levels: int) -> list[Level]:
    """Levels over (N, 3) float64 nodes, on grids with a corner at the origin. The first holds the nodes."""
    hierarchy = []
    delegate = parent = np.zeros(0, np.int64)
    origin = np.median(position, axis=0)
    for level in range(levels):
        if level:
            position, origin = position / 2, origin / 2
            delegate, parent = thin(position)
            position = means(parent, position, len(delegate))
        local = (position - origin).astype(np.float32)
        found, squares = PointTree(local).nearest(local, NEIGHBOURS)
        found = np.where(
            squares < (REACH if level else FINEST_REACH) ** 2, found, np.arange(len(local))[:, None]
        )
        hierarchy.append(Level(local, found, delegate, parent))
    return hierarchy


def node_pairs(hierarchy: list[Level]) -> np.ndarray:
    """The edges of all levels, as the (E, 2) finest nodes that are their delegates."""
    nodes = np.arange(len(hierarchy[0].position))
    pairs = [edges_of(hierarchy[0].neighbours)]
    for level in hierarchy[1:]:
        nodes = nodes[level.delegate]
        pairs.append(nodes[edges_of(level.neighbours)])
    return np.concatenate(pairs)


def local_shapes(position: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """(M, SHAPE_WIDTH) float32: how each neighbourhood lies in space, which moment features leave out.

    The columns are the offset to its centroid; the part of that along the normal, which points to the inside
    of a curved surface; its covariance and the normal's outer product, each with trace 1; and its log size.
    Matrices are in the order xx, yy, zz, xy, xz, yz.
    """
    shapes = np.empty((len(position), SHAPE_WIDTH), np.float32)
    run_split(
        _shapes, len(position), np.ascontiguousarray(position, np.float32), neighbours, shapes, grain=32768
    )
    return shapes


def pair_geometry(
    position: np.ndarray, shapes: np.ndarray, channels: np.ndarray, pairs: np.ndarray
) -> np.ndarray:
    """(E, PAIR_WIDTH) float32 cues to whether two nodes lie on one surface. Their order does not matter.

    The columns are log(1 + length); the slope's sine; the squared sine between the normals; the lesser and
    the greater sine of the pair's angle with a node's surface; how far the centroids, and the insides of
    curves, lean toward each other; and the change in channels.
    """
    cues = np.empty((len(pairs), PAIR_WIDTH), np.float32)
    arrays = (np.ascontiguousarray(values, np.float32) for values in (position, shapes, channels))
    run_split(_cues, len(pairs), *arrays, np.ascontiguousarray(pairs), cues, grain=32768)
    return cues


@kernel
def _shapes(start: int, stop: int, position: np.ndarray, neighbours: np.ndarray, out: np.ndarray) -> None:
    share = 1 / neighbours.shape[1]
    for i in range(start, stop):
        x = y = z = xx = yy = zz = xy = xz = yz = 0.0
        for j in neighbours[i]:
            a, b, c = (
                position[j, 0] - position[i, 0],
                position[j, 1] - position[i, 1],
                position[j, 2] - position[i, 2],
            )
            x, y, z = x + a * share, y + b * share, z + c * share
            xx, yy, zz, xy, xz, yz = xx + a * a, yy + b * b, zz + c * c, xy + a * b, xz + a * c, yz + b * c
        xx, yy, zz = xx * share - x * x + 1e-3, yy * share - y * y + 1e-3, zz * share - z * z + 1e-3
        xy, xz, yz = xy * share - x * y, xz * share - x * z, yz * share - y * z
        trace = xx + yy + zz
        # The adjugate weights each axis by the other two's variances, so on a surface it is the normal's.
        nxx, nyy, nzz = yy * zz - yz * yz, xx * zz - xz * xz, xx * yy - xy * xy
        nxy, nxz, nyz = xz * yz - xy * zz, xy * yz - xz * yy, xy * xz - yz * xx
        unit = 1 / (nxx + nyy + nzz)
        row = out[i]
        row[0], row[1], row[2] = x, y, z
        row[3] = 4 * unit * (nxx * x + nxy * y + nxz * z)
        row[4] = 4 * unit * (nxy * x + nyy * y + nyz * z)
        row[5] = 4 * unit * (nxz * x + nyz * y + nzz * z)
        row[6], row[7], row[8] = xx / trace, yy / trace, zz / trace
        row[9], row[10], row[11] = xy / trace, xz / trace, yz / trace
        row[12], row[13], row[14] = nxx * unit, nyy * unit, nzz * unit
        row[15], row[16], row[17] = nxy * unit, nxz * unit, nyz * unit
        row[18] = 0.5 * np.log(trace + 0.1)


@kernel
def _along(shape: np.ndarray, x: float, y: float, z: float) -> float:
    """The length of a vector's part along a node's normal."""
    square = shape[12] * x * x + shape[13] * y * y + shape[14] * z * z
    return np.sqrt(abs(square + 2 * (shape[15] * x * y + shape[16] * x * z + shape[17] * y * z)))


@kernel
def _cues(
    start: int,
    stop: int,
    position: np.ndarray,
    shapes: np.ndarray,
    channels: np.ndarray,
    pairs: np.ndarray,
    out: np.ndarray,
) -> None:
    for pair in range(start, stop):
        i, j = pairs[pair, 0], pairs[pair, 1]
        a, b, row = shapes[i], shapes[j], out[pair]
        x, y, z = (
            position[j, 0] - position[i, 0],
            position[j, 1] - position[i, 1],
            position[j, 2] - position[i, 2],
        )
        length = np.sqrt(x * x + y * y + z * z) + 1e-6
        x, y, z = x / length, y / length, z / length
        crease = contrast = 0.0
        for k in range(12, 18):
            crease += (0.5 if k < 15 else 1.0) * (a[k] - b[k]) ** 2
        for k in range(channels.shape[1]):
            contrast += (channels[i, k] - channels[j, k]) ** 2
        off_a, off_b = _along(a, x, y, z), _along(b, x, y, z)
        row[0], row[1], row[2] = np.log1p(length), abs(z), crease
        row[3], row[4] = min(off_a, off_b), max(off_a, off_b)
        row[5] = (a[0] - b[0]) * x + (a[1] - b[1]) * y + (a[2] - b[2]) * z
        row[6] = (a[3] - b[3]) * x + (a[4] - b[4]) * y + (a[5] - b[5]) * z
        row[7] = np.sqrt(contrast / max(channels.shape[1], 1))
