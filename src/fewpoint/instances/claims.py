"""What the clicks on objects claim: each superpoint's nearest clicked object, by three kinds of distance.

No one kind suits all things. The merge network learns how far to believe each.
"""

import numpy as np

from fewpoint.geometry.graphs import nearest_source
from fewpoint.geometry.kernels import kernel, squash
from fewpoint.geometry.neighbours import PointTree
from fewpoint.instances.regions import AFFINITY, FLATTENED, PAIRS, Regions, majority, totals
from fewpoint.networks.merging import CLAIM_WIDTH

_BORDER_COST, _GAP_AFFINITY = 4.0, 0.1
_UNREACHED = 1000.0  # voxels


class Claims:
    """The (S,) `ids` are those that were clicked on the superpoints, or 0. At least one is not."""

    def __init__(self, superpoints: Regions, ids: np.ndarray) -> None:
        self.ids, self.clicked, self._sizes = ids, np.flatnonzero(ids), superpoints.sizes.copy()
        places, votes = superpoints.centroids, superpoints.votes
        found = [self._nearest(places, places), self._nearest(places * FLATTENED, votes * FLATTENED)]
        source, far = _along_the_surface(superpoints, self.clicked)
        self._owners = [owner for owner, _, _ in found] + [np.where(source >= 0, ids[source], 0)]
        distances = [*(each for _, *both in found for each in both), far]
        self._distances = np.log1p(np.stack(distances, 1).clip(max=_UNREACHED)) * self._sizes[:, None]

    def held(self, group: np.ndarray, count: int) -> np.ndarray:
        """(count,) the id that each group holds, or 0."""
        held = np.zeros(count, np.int64)
        held[group[self.clicked]] = self.ids[self.clicked]
        return held

    def describe(self, group: np.ndarray, sizes: np.ndarray, pairs: np.ndarray, out: np.ndarray) -> None:
        """Fill a row of `CLAIM_WIDTH` for each pair of groups of superpoints, which have these sizes.

        A pair with no click is left alone, so that a click does not change objects elsewhere.
        """
        owners, shared = zip(
            *(majority(group, len(sizes), each, self._sizes) for each in self._owners), strict=True
        )
        means = np.column_stack([*shared, totals(group, len(sizes), self._distances)]) / sizes[:, None]
        _rows(self.held(group, len(sizes)), np.stack(owners, 1), means, pairs, out)

    def _nearest(self, places: np.ndarray, asked: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The nearest click's id, how far it is, and how far the next one with another id is."""
        found, squares = PointTree(places[self.clicked]).nearest(asked, 6)
        ids = self.ids[self.clicked][found]
        rival = np.where(ids != ids[:, :1], squares, 4 * squares[:, -1:] + 400).min(1)
        return ids[:, 0], np.sqrt(squares[:, 0]), np.sqrt(rival)


def _along_the_surface(superpoints: Regions, sources: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Shortest paths, which are dear over gaps and likely borders."""
    pairs, places = superpoints.neighbours(), superpoints.centroids * [1, 1, 0.5]
    affinity = np.full(len(pairs), _GAP_AFFINITY)
    affinity[: len(superpoints.edges)] = superpoints.borders[:, AFFINITY] / superpoints.borders[:, PAIRS]
    length = np.linalg.norm(places[pairs[:, 0]] - places[pairs[:, 1]], axis=1)
    cost = length * (1 - _BORDER_COST * np.log(affinity.clip(1e-4, 1))) / _BORDER_COST + 1e-3
    return nearest_source(len(superpoints), pairs, cost, sources)


@kernel
def _rows(
    held: np.ndarray, owners: np.ndarray, means: np.ndarray, pairs: np.ndarray, out: np.ndarray
) -> None:
    width = CLAIM_WIDTH // 2
    for e in range(len(pairs)):
        for side in range(2 * (held[pairs[e, 0]] + held[pairs[e, 1]] > 0)):
            own, other, at = pairs[e, side], pairs[e, 1 - side], side * width
            out[e, at] = 1 if held[own] else -1
            theirs = held[other]
            for k in range(3):
                agreed = owners[own, k] == (theirs if theirs else owners[other, k])
                out[e, at + 1 + k] = means[own, k] if agreed else -means[own, k]
            for k in range(3, means.shape[1]):
                out[e, at + 1 + k] = squash(means[own, k] - 2)
