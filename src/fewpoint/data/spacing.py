"""The spacing of a scan's points, from which every size follows."""

import numpy as np

from fewpoint.data.store import PointStore

NEIGHBOUR = 4


def neighbour_distances(store: PointStore, seeds: int) -> np.ndarray:
    """The exact distance to the fourth neighbour of up to `seeds` points. Duplicates count once."""
    distances = []
    picks = np.unique(np.linspace(0, len(store.sample) - 1, min(seeds, len(store.sample))).astype(int))
    for seed in store.sample[picks]:
        gaps = np.square(np.maximum(np.maximum(store.low - seed, seed - store.high), 0)).sum(1)
        xyz = store.read(np.flatnonzero(gaps == 0))["xyz"]
        squares = _nearest_distinct(xyz, seed)
        reach = squares[-1] if len(squares) == NEIGHBOUR else np.inf
        if len(farther := np.flatnonzero((gaps > 0) & (gaps < reach))):
            more = store.read(farther[np.argsort(gaps[farther])[:64]])["xyz"]
            squares = _nearest_distinct(np.concatenate([xyz, more]), seed)
        distances += squares[-1:]
    return np.sqrt(distances)


def spacing_of(store: PointStore, seeds: int = 256) -> float | None:
    """The median of those distances; None if the points all lie in one place."""
    distances = neighbour_distances(store, seeds)
    return float(np.median(distances)) if len(distances) else None


def _nearest_distinct(xyz: np.ndarray, seed: np.ndarray) -> list[float]:
    """Squared distances to the nearest few other places. One query does not repay building a tree."""
    x, y, z = (xyz[:, axis] - seed[axis] for axis in range(3))
    squares = x * x + y * y + z * z
    squares[squares == 0] = np.inf
    nearest: list[float] = []
    while len(nearest) < NEIGHBOUR and np.isfinite(least := squares.min(initial=np.inf)):
        nearest.append(float(least))
        tied = np.flatnonzero(squares == least)
        squares[tied[(xyz[tied] == xyz[tied[0]]).all(1)]] = np.inf
    return nearest
