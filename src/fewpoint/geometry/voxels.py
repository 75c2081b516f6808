"""Points grouped by voxel, and the search for the many voxels nearest to one of them. NumPy only."""

import math

import numpy as np

_RUN = 256  # voxels under one bounding box


def group_by_voxel(xyz: np.ndarray, size: float) -> tuple[np.ndarray, np.ndarray]:
    """Sort (N, 3) finite points by voxel, on a grid with a corner at the origin.

    Returns:
        The (N,) order, and (V + 1,) bounds: voxel v holds ``order[bounds[v]:bounds[v + 1]]``.
    """
    if not len(xyz):
        return np.zeros(0, np.int64), np.zeros(1, np.int64)
    cells = [np.floor(xyz[:, axis] / size).astype(np.int64) for axis in range(3)]
    x, y, z = (cell - cell.min() for cell in cells)
    spans = [int(cell.max()) + 1 for cell in (x, y, z)]
    if math.prod(spans) < 2**63:
        key = (x * spans[1] + y) * spans[2] + z
    else:
        key = np.unique(np.stack([x, y, z], 1), axis=0, return_inverse=True)[1].ravel()
    order = np.argsort(key)
    key = key[order]
    return order, np.flatnonzero(np.r_[True, key[1:] != key[:-1], True])


def one_of_each_voxel(xyz: np.ndarray, voxel: float, rng: np.random.Generator) -> np.ndarray:
    """The ascending positions of points that are chosen at random, on a grid that is turned at random."""
    order, angle = rng.permutation(len(xyz)), rng.uniform(0, 7)
    turn = np.array([[np.cos(angle), -np.sin(angle), 0], [np.sin(angle), np.cos(angle), 0], [0, 0, 1]])
    cells = np.floor(xyz[order] @ turn / voxel).astype(np.int64)
    return np.sort(order[np.unique(cells @ [1 << 42, 1 << 21, 1], return_index=True)[1]])


class CropIndex:
    """Finds the thousands of points nearest to a place, at a cost that follows their number.

    A k-d tree pays a heap operation for each neighbour. Here points lie in compact runs with bounding
    boxes, the boxes give a radius that surely holds enough points, and one partition picks among those.
    """

    def __init__(self, xyz: np.ndarray) -> None:
        order = np.arange(len(xyz))
        pending = [(0, len(xyz))]
        while pending:
            start, stop = pending.pop()
            if stop - start > _RUN:
                part = order[start:stop]
                axis = np.ptp(xyz[part[:: 1 + len(part) // 64]], axis=0).argmax()
                half = math.ceil(len(part) / _RUN) // 2 * _RUN
                order[start:stop] = part[np.argpartition(xyz[part, axis], half)]
                pending += [(start, start + half), (start + half, stop)]
        padded = np.pad(order, (0, -len(order) % _RUN), "edge")
        self._order = padded.reshape(-1, _RUN)
        self._runs = np.ascontiguousarray(xyz[padded].T).reshape(3, -1, _RUN)
        self._low, self._high = self._runs.min(2), self._runs.max(2)
        self._runs.reshape(3, -1)[:, len(order) :] = np.inf

    def nearest(self, place: np.ndarray, count: int) -> np.ndarray:
        """The (count,) positions, in no special order, of the points nearest to `place`; `count` ≤ N."""
        below, above = self._low - place[:, None], place[:, None] - self._high
        least = (np.maximum(np.maximum(below, above), 0) ** 2).sum(0)
        most = (np.minimum(below, above) ** 2).sum(0)
        enough = min(math.ceil(count / _RUN), len(most) - 1)  # one run over, as the last may be short
        runs = np.flatnonzero(least <= np.partition(most, enough)[enough])
        offsets = self._runs[:, runs] - place[:, None, None]
        distance = np.einsum("arp,arp->rp", offsets, offsets).ravel()
        return self._order[runs].ravel()[np.argpartition(distance, count - 1)[:count]]
