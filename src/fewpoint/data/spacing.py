"""The spacing of a scan's points, from which every size follows."""

import numpy as np

from fewpoint.data.store import PointStore
from fewpoint.geometry.kernels import kernel

NEIGHBOUR = 4


def neighbour_distances(store: PointStore, seeds: int) -> np.ndarray:
    """The exact distance to the fourth neighbour of up to `seeds` points. Duplicates count once."""
    distances = []
    picks = np.unique(np.linspace(0, len(store.sample) - 1, min(seeds, len(store.sample))).astype(int))
    for seed in store.sample[picks]:
        gaps = np.square(np.maximum(np.maximum(store.low - seed, seed - store.high), 0)).sum(1)
        nearest = np.full((NEIGHBOUR, 4), np.inf)
        _keep_nearest(store.read(np.flatnonzero(gaps == 0))["xyz"].copy(), seed, nearest)
        if len(farther := np.flatnonzero((gaps > 0) & (gaps < nearest[-1, 3]))):
            _keep_nearest(store.read(farther[np.argsort(gaps[farther])[:64]])["xyz"].copy(), seed, nearest)
        distances += nearest[np.isfinite(nearest[:, 3]), 3][-1:].tolist()
    return np.sqrt(distances)


def spacing_of(store: PointStore, seeds: int = 256) -> float | None:
    """The median of those distances; None if the points all lie in one place."""
    distances = neighbour_distances(store, seeds)
    return float(np.median(distances)) if len(distances) else None


@kernel
def _keep_nearest(xyz: np.ndarray, seed: np.ndarray, nearest: np.ndarray) -> None:
    """`nearest` holds a position and its squared distance in each row, nearest first."""
    for i in range(len(xyz)):
        x, y, z = xyz[i, 0], xyz[i, 1], xyz[i, 2]
        distance = (x - seed[0]) ** 2 + (y - seed[1]) ** 2 + (z - seed[2]) ** 2
        if not 0 < distance < nearest[-1, 3]:
            continue
        seen = False
        for row in range(len(nearest)):
            seen |= nearest[row, 0] == x and nearest[row, 1] == y and nearest[row, 2] == z
        if not seen:
            row = len(nearest) - 1
            while row and nearest[row - 1, 3] > distance:
                for k in range(4):
                    nearest[row, k] = nearest[row - 1, k]
                row -= 1
            nearest[row, 0], nearest[row, 1], nearest[row, 2], nearest[row, 3] = x, y, z, distance
