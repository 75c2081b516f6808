"""Learned agglomeration: regions merge in rounds, the surest first, and are judged afresh as they grow."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch

from fewpoint.geometry.kernels import kernel
from fewpoint.instances.claims import Claims
from fewpoint.instances.region_features import describe
from fewpoint.instances.regions import Regions
from fewpoint.networks.merging import PAIR_WIDTH, MergeNetwork
from fewpoint.networks.rowwise import rowwise

_EAGER = 0.7  # the share of regions that may merge in a round, of those that would
_GROWTH = 0.5  # after its first merge of a round, a region takes in no more than this share of its size
_GROWN, _FEW = 0.3, 4000


class Round(NamedTuple):
    """The candidates for merging.

    Attributes:
        group: (S,) the region that each superpoint is now in.
        pairs: (P, 2) regions, the larger first.
        own: The features of the regions.
        between: Those of the pairs.
    """

    regions: Regions
    group: np.ndarray
    pairs: np.ndarray
    own: np.ndarray
    between: np.ndarray

    @classmethod
    def of(cls, regions: Regions, group: np.ndarray, claims: Claims | None) -> "Round":
        """Regions that touch and, once they have grown, those that are nearest across a gap."""
        grown = len(regions) < _GROWN * len(group) or len(regions.edges) < len(regions)
        pairs = regions.neighbours() if grown or len(regions) < _FEW else regions.edges
        sizes = regions.sizes[pairs]
        pairs = np.where(sizes[:, :1] >= sizes[:, 1:], pairs, pairs[:, ::-1])
        own, between = describe(regions, pairs)
        if claims:
            claims.describe(group, regions.sizes, pairs, between[:, PAIR_WIDTH:])
        return cls(regions, group, pairs, own, between)

    @torch.no_grad()
    def logits(self, network: MergeNetwork) -> np.ndarray:
        """(P,) that each pair lies on one object."""
        own, between, pairs = (
            torch.from_numpy(table).to(network.device) for table in (self.own, self.between, self.pairs)
        )
        summaries = rowwise(lambda rows: network.summarise(own[rows]), own)

        def judge(rows: slice) -> torch.Tensor:
            return network(*(summaries.index_select(0, end) for end in pairs[rows].T), between[rows])

        return rowwise(judge, between).cpu().numpy()

    @torch.no_grad()
    def wholeness(self, network: MergeNetwork) -> np.ndarray:
        """(R,) logits of each region's IoU with the object that it lies on."""
        return network.wholeness(torch.from_numpy(self.own).to(network.device)).cpu().numpy()


def agglomerate(
    regions: Regions, group: np.ndarray, judge: Callable[[Round], np.ndarray], claims: Claims | None
) -> Round:
    """Merge until the judge is against every pair, and return that last round.

    Args:
        regions: Where to start; at least one.
        group: (S,) each superpoint's region among them.
        judge: Gives a logit for each pair. Above 0 is for merging.
        claims: Those of the clicks. Two ids never come into one region.
    """
    while True:
        candidates = Round.of(regions, group, claims)
        held = claims.held(group, len(regions)) if claims else np.zeros(len(regions), np.int64)
        logits, (a, b) = judge(candidates), held[candidates.pairs.T]
        logits = np.where((a > 0) & (b > 0), np.where(a == b, np.inf, -np.inf), logits)
        chosen = _favourites(len(regions), candidates.pairs, logits)
        if not len(chosen):
            return candidates
        chosen = chosen[np.argsort(-logits[chosen])][: int(_EAGER * len(chosen)) + 1]
        merged = _merged(regions.sizes.copy(), candidates.pairs[chosen], held)
        regions, group = regions.merged(merged), merged[group]


@kernel
def _favourites(count: int, pairs: np.ndarray, logits: np.ndarray) -> np.ndarray:
    """The pairs, with logits above 0, that are the best of their smaller region."""
    best = np.zeros(count)
    for e in range(len(pairs)):
        for region in pairs[e]:
            best[region] = max(best[region], logits[e])
    return np.flatnonzero((logits > 0) & (logits >= best[pairs[:, 1]]))


@kernel
def _merged(sizes: np.ndarray, pairs: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """Each region's new number, once the smaller of each free pair has gone into the larger."""
    host, gained = np.arange(len(sizes)), np.zeros(len(sizes))
    for larger, smaller in pairs:
        free = host[larger] == larger and host[smaller] == smaller and gained[smaller] == 0
        modest = gained[larger] == 0 or gained[larger] + sizes[smaller] < _GROWTH * sizes[larger]
        if free and modest and (ids[larger] == ids[smaller] or min(ids[larger], ids[smaller]) == 0):
            host[smaller], ids[larger] = larger, max(ids[larger], ids[smaller])
            gained[larger] += sizes[smaller]
    return (np.cumsum(host == np.arange(len(sizes))) - 1)[host]
