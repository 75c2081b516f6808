"""Finding the points of a scan that lie nearest to given positions, one chunk at a time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fewpoint.io.frame import Frame
from fewpoint.io.scan import Scan

NEIGHBOURS = 8
_SIEVE_BITS = 10
_MOST_PAIRS = 2_000_000
_CROWD_SAMPLE = 15


@dataclass(eq=False)
class Nearest:
    """For each of N positions, its point of the scan: (N,) indices, and (N,) distances or inf for none."""

    index: np.ndarray
    distance: np.ndarray


def placed_chunks(scan: Scan, frame: Frame) -> Iterator[tuple[int, np.ndarray]]:
    """The index of each chunk's first point, and its (N, 3) coordinates in the frame."""
    start = 0
    for chunk in scan.chunks():
        yield start, frame.apply(chunk.xyz)
        start += len(chunk)


def nearest_within(scan: Scan, frame: Frame, wanted: np.ndarray, radius: float) -> tuple[Nearest, float]:
    """The nearest point within a small radius of each (N, 3) position. Of duplicates, the first.

    This is the usual case, so it builds no tree: a sieve of grid cells drops nearly all the points first.

    Returns:
        The points, and how many typically lie within the radius of a position that has any.
    """
    found = Nearest(np.zeros(len(wanted), np.int64), np.full(len(wanted), np.inf))
    origin, side = wanted[0, :2], 2.001 * radius
    sieve = np.zeros(1 << 2 * _SIEVE_BITS, bool)
    for corner in ((-1, -1), (-1, 1), (1, -1), (1, 1)):
        sieve[_cell(wanted[:, :2] + radius * np.array(corner), origin, side)] = True
    sample = wanted[:: 1 + len(wanted) // _CROWD_SAMPLE]
    crowds = np.zeros(len(sample))
    for start, xyz in placed_chunks(scan, frame):
        index = np.flatnonzero(sieve[_cell(xyz, origin, side)])
        index = index[np.isfinite(xyz[index]).all(1)]
        if not len(index):
            continue
        near = xyz[index]
        which, point, distance = _closest(wanted, near, radius)
        better = distance < found.distance[which]
        found.index[which[better]], found.distance[which[better]] = (
            start + index[point[better]],
            distance[better],
        )
        for i, position in enumerate(sample):
            strip = near[np.abs(near[:, 0] - position[0]) <= radius]
            crowds[i] += np.count_nonzero(np.linalg.norm(strip - position, axis=1) <= radius)
    return found, float(np.median(crowds[crowds > 0])) if crowds.any() else 0.0


def _cell(xy: np.ndarray, origin: np.ndarray, side: float) -> np.ndarray:
    """The cell of each position in a grid that wraps around. Any cell will do for NaN."""
    cells = []
    for axis in range(2):
        steps = xy[:, axis] - origin[axis]
        with np.errstate(invalid="ignore", over="ignore"):
            steps *= 1 / side
            cell = np.floor(steps, out=steps).astype(np.int64)
        cell &= (1 << _SIEVE_BITS) - 1
        cells.append(cell)
    cells[0] <<= _SIEVE_BITS
    cells[0] |= cells[1]
    return cells[0]


def _closest(
    wanted: np.ndarray, points: np.ndarray, radius: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The positions that have a point within the radius, the nearest such point, and its distance."""
    order = np.argsort(points[:, 0], kind="stable")
    low, high = (np.searchsorted(points[order, 0], wanted[:, 0] + side * radius) for side in (-1.001, 1.001))
    counts = high - low
    if counts.sum() > _MOST_PAIRS:
        which = np.flatnonzero(counts)
        point, distance = (each[:, 0] for each in _nearest(points, wanted[which]))
    else:
        which = np.repeat(np.arange(len(wanted)), counts)
        point = order[np.arange(len(which)) - np.repeat(np.cumsum(counts) - high, counts)]
        distance = np.linalg.norm(points[point] - wanted[which], axis=1)
        ranked = np.lexsort((point, distance, which))
        best = ranked[np.diff(which[ranked], prepend=-1) > 0]
        which, point, distance = which[best], point[best], distance[best]
    close = distance <= radius
    return which[close], point[close], distance[close]


def neighbourhoods(scan: Scan, frame: Frame, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The K nearest points to (N, 3) positions, or to (N, 2) positions as seen from above, however far.

    Returns:
        (N, K) distances in ascending order, (N, K) indices and (N, K, 3) coordinates. If the scan has
        fewer than K points, the rest are at a distance of inf.
    """
    shape, axes = (len(wanted), NEIGHBOURS), wanted.shape[1]
    distance, index, places = np.full(shape, np.inf), np.zeros(shape, np.int64), np.full((*shape, 3), np.nan)
    for start, xyz in placed_chunks(scan, frame):
        placed = np.flatnonzero(np.isfinite(xyz).all(1))
        if not len(placed):
            continue
        xyz = xyz[placed]
        outside = np.maximum(xyz.min(0)[:axes] - wanted, wanted - xyz.max(0)[:axes]).clip(0)
        rows = np.flatnonzero(np.linalg.norm(outside, axis=1) < distance[:, -1])
        if not len(rows):
            continue
        new, new_distance = _nearest(xyz[:, :axes], wanted[rows])
        both = np.hstack([distance[rows], new_distance])
        best = np.arange(len(rows))[:, None], np.argsort(both, axis=1, kind="stable")[:, :NEIGHBOURS]
        distance[rows] = both[best]
        index[rows] = np.hstack([index[rows], start + placed[new]])[best]
        places[rows] = np.hstack([places[rows], xyz[new]])[best]
    return distance, index, places


def _nearest(points: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    from fewpoint.geometry.neighbours import nearest_points  # loads numba, which plain clicks do not need

    return nearest_points(points, wanted, NEIGHBOURS)
