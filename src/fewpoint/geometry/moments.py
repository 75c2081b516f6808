"""The voxel-moment pyramid: the shape of the points around each voxel, at every scale.

A voxel's moments are the count and the sums of x, xxᵀ, each channel and its square. They add up, so a coarser
level is the sum of its children and a neighbourhood is the sum of 27 voxels: linear time, with no search.
"""

import math
from typing import NamedTuple

import numpy as np

from fewpoint.geometry.grid import Cells, Ladder, neighbours
from fewpoint.geometry.kernels import kernel, run_split, squash

SHAPE = ("flatness", "scatter", "thickness", "verticality", "extent", "count", "roughness", "facing")
"""A neighbourhood's columns. Its centroid comes before them, and each channel's mean and spread after.

Roughness and facing are the mean thickness and verticality of the small neighbourhoods inside a larger one.
"""
CENTROID = 3
TEXTURE_LEVEL = 1
RADIUS = 1.6
"""A neighbour's weight falls with the distance between centroids, to zero at this many voxels.

That makes the neighbourhood a ball around the data, which depends less on the grid than a cube does.
"""

_TEXTURE = 10  # the moments' columns: count, 3 sums, 6 products, 2 for texture, then the channels
_CHANNELS = 12
_THICKNESS, _VERTICALITY = CENTROID + SHAPE.index("thickness"), CENTROID + SHAPE.index("verticality")
_WIDTH = CENTROID + len(SHAPE)


class WholeLevel(NamedTuple):
    """For every voxel of a level: its own moments, and its neighbourhood's row."""

    moments: np.ndarray
    shapes: np.ndarray


def neighbourhoods(
    position: np.ndarray, channels: np.ndarray, levels: list[Cells], ladder: Ladder
) -> tuple[np.ndarray, list[WholeLevel]]:
    """Describe the neighbourhoods of the ladder's cells, in a float32 table laid out as `SHAPE` says.

    The levels above the finest cost little, so they are described whole, and returned as well.
    """
    width = _WIDTH + 2 * channels.shape[1]
    table = np.empty((len(ladder), width), np.float32)
    moments = np.zeros((len(levels[0]), _CHANNELS + 2 * channels.shape[1]))
    _add_points(position, channels, levels[0].of, moments)
    wanted, whole = ladder.cells[0], []
    run_split(_describe, len(wanted), levels[0].keys, wanted, moments, 1.0, table[ladder.rows[0]])
    for level, cells in enumerate(levels[1:], 1):
        children, moments = moments, np.zeros((len(cells), moments.shape[1]))
        _add_children(children, cells.of, moments)
        every = np.empty((len(cells), width), np.float32)
        run_split(_describe, len(cells), cells.keys, np.arange(len(cells)), moments, 2.0**level, every)
        if level == TEXTURE_LEVEL:
            moments[:, _TEXTURE:_CHANNELS] = moments[:, :1] * every[:, [_THICKNESS, _VERTICALITY]]
        np.take(every, ladder.cells[level], axis=0, out=table[ladder.rows[level]], mode="clip")
        whole.append(WholeLevel(moments, every))
    return table, whole


@kernel
def _add_points(position: np.ndarray, channels: np.ndarray, of: np.ndarray, moments: np.ndarray) -> None:
    for i in range(len(position)):
        x, y, z, v = position[i, 0], position[i, 1], position[i, 2], of[i]
        for k, term in enumerate((1.0, x, y, z, x * x, x * y, x * z, y * y, y * z, z * z)):
            moments[v, k] += term
        for c in range(channels.shape[1]):
            value = np.float64(channels[i, c])
            moments[v, _CHANNELS + 2 * c] += value
            moments[v, _CHANNELS + 2 * c + 1] += value * value


@kernel
def _add_children(children: np.ndarray, of: np.ndarray, moments: np.ndarray) -> None:
    for i in range(len(children)):
        parent = of[i]
        for k in range(children.shape[1]):
            moments[parent, k] += children[i, k]


@kernel
def _describe(
    start: int,
    stop: int,
    keys: np.ndarray,
    cells: np.ndarray,
    moments: np.ndarray,
    size: float,
    out: np.ndarray,
) -> None:
    pointers, found, m = np.zeros(9, np.int64), np.zeros(27, np.int64), np.zeros(moments.shape[1])
    floor = 1e-6 * size * size  # keeps a lone point's covariance positive
    for i in range(start, stop):
        v = cells[i]
        share = 1 / moments[v, 0]
        x, y, z = moments[v, 1] * share, moments[v, 2] * share, moments[v, 3] * share
        for k in range(len(m)):
            m[k] = 0
        for j in range(neighbours(keys, v, pointers, found)):
            u = found[j]
            share = 1 / moments[u, 0]
            dx, dy, dz = moments[u, 1] * share - x, moments[u, 2] * share - y, moments[u, 3] * share - z
            weight = max(0.0, 1 - (dx * dx + dy * dy + dz * dz) / (RADIUS * size) ** 2)
            for k in range(len(m)):
                m[k] += weight * moments[u, k]
        count = m[0]
        for k in range(len(m)):
            m[k] /= count
        x, y, z = m[1], m[2], m[3]
        long, wide, thin, verticality = _principal_axes(
            m[4] - x * x, m[5] - x * y, m[6] - x * z, m[7] - y * y, m[8] - y * z, m[9] - z * z, floor
        )
        row = (x, y, z, wide / long, thin / long, np.float64(squash(30 * thin)), verticality, long / size)
        for k, value in enumerate((*row, np.float64(squash(count)), m[_TEXTURE], m[_TEXTURE + 1])):
            out[i, k] = value
        for c in range(0, len(m) - _CHANNELS, 2):
            mean = m[_CHANNELS + c]
            out[i, _WIDTH + c] = squash(mean)
            out[i, _WIDTH + c + 1] = squash(math.sqrt(max(0.0, m[_CHANNELS + c + 1] - mean * mean)))


@kernel
def _principal_axes(
    xx: float, xy: float, xz: float, yy: float, yz: float, zz: float, floor: float
) -> tuple[float, float, float, float]:
    """A covariance's standard deviations, largest first, and how upright its normal is, from 0 to 1."""
    mean = (xx + yy + zz) / 3
    a, b, c = xx - mean, yy - mean, zz - mean
    spread = math.sqrt((a * a + b * b + c * c + 2 * (xy * xy + xz * xz + yz * yz)) / 6) + 1e-30
    determinant = a * (b * c - yz * yz) - xy * (xy * c - yz * xz) + xz * (xy * yz - b * xz)
    cos = math.cos(math.acos(min(1.0, max(-1.0, determinant / (2 * spread**3)))) / 3)
    sin = math.sqrt(3 * max(0.0, 1 - cos * cos))
    large, middle, small = 2 * spread * cos, spread * (sin - cos), -spread * (sin + cos)
    # The adjugate of (covariance - smallest) projects on the normal. Shifted a little, it shares that
    # among the candidates where a line or a lone point has no one normal.
    shift = small - 1e-4 * (max(large + mean, 0.0) + floor)
    a, b, c = a - shift, b - shift, c - shift
    upright = a * b - xy * xy
    return (
        math.sqrt(max(large + mean, 0.0) + floor),
        math.sqrt(max(middle + mean, 0.0) + floor),
        math.sqrt(max(small + mean, 0.0) + floor),
        math.sqrt(min(1.0, max(0.0, upright / (upright + b * c - yz * yz + a * c - xz * xz)))),
    )
