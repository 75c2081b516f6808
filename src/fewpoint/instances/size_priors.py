"""What a region's peers and the marked objects say about merging it, in logits to add to the network's."""

from typing import NamedTuple

import numpy as np

from fewpoint.instances.agglomeration import Round
from fewpoint.instances.claims import Claims
from fewpoint.instances.regions import PAIRS, Regions
from fewpoint.networks.merging import PAIR_WIDTH, MergeNetwork

PEER_SHARE, PEER_PULL, MOST_PULL = 0.7, 2.0, 2.5
"""A region under this share of its class's usual radius is drawn to merge, by so many logits for each factor
of e, up to a limit."""
MARKED_SHARE, MARKED_PULL = 0.6, 4.0
"""The same beside the marked objects, with no limit: those say what the user means by an object."""
WHOLE, PIECE_PULL = 0.5, 2.0
"""Two unclicked regions whose logits of wholeness are both lower than the first are drawn together."""
CLAIM_PULL = 2.5
"""The less of a class is left unclaimed, the likelier that is part of the clicked objects."""
ANNEX_SHARE, ANNEX_PULL, MOST_ANNEX_PULL, CONTACT, CONTACT_PULL = 0.4, 2.0, 5.0, 4.0, 3.0
"""Walls, balconies and chimneys belong to a building, though the encoder often doubts it. So a part with
under this share of the usual voxels is drawn in too, as is one with a border this many times its width."""
FRAGMENT, FEWEST_VOXELS, BUILDING_FRAGMENT = 0.2, 5, 0.02
"""No object has less of the usual radius, or fewer voxels, and no building less of the usual voxels."""
DOUBTFUL_FRAGMENT = 0.2
"""Nor is a region an object with less of the usual voxels, if it seems to be under half of one."""
WIDEST, CLICKED_WIDTH, PUSH = 0.4, 0.8, 24.0
"""The width that is too wide, as a share of the way between marked neighbours, or else of the width of an
object's clicks. Then the logits against a merge for each time that it exceeds that."""


def usual(values: np.ndarray, weights: np.ndarray) -> float:
    """The weighted median: that of the region in which a voxel usually lies."""
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))


class Known(NamedTuple):
    """Of one class: the radius in voxels of a small marked object, or 0, and whether it holds buildings."""

    marked_radius: float = 0.0
    is_building: bool = False


class Peers:
    """What is usual among the regions of a class, once the network has merged what it would.

    Args:
        group: (S,) each superpoint's region.
        sizes: (S,) its voxels of the class.
    """

    def __init__(
        self, regions: Regions, group: np.ndarray, sizes: np.ndarray, claims: Claims | None, known: Known
    ) -> None:
        weights, self._claims, self._known = np.bincount(group, sizes), claims, known
        self._radius, self._size = usual(regions.radii, weights), usual(regions.sizes, weights)
        self._claimed = weights @ (claims.held(group, len(regions)) > 0) / weights.sum() if claims else 0

    def pull(self, candidates: Round, network: MergeNetwork) -> np.ndarray:
        """(P,) for small regions, for pairs of which neither seems whole, and for those with a click."""
        regions, pairs = candidates.regions, candidates.pairs
        radius = regions.radii[pairs].min(1)
        pull = np.minimum(PEER_PULL * np.log(PEER_SHARE * self._radius / radius), MOST_PULL)
        marked = MARKED_PULL * np.log(np.maximum(MARKED_SHARE * self._known.marked_radius / radius, 1))
        clicked = np.zeros(len(pairs), bool)
        if self._claims:
            clicked = self._claims.held(candidates.group, len(regions))[pairs].any(1)
        pieces = PIECE_PULL * (WHOLE - candidates.wholeness(network)[pairs].max(1)).clip(0)
        pull = np.maximum(pull, marked) + np.where(
            clicked, -CLAIM_PULL * np.log(1.001 - self._claimed), pieces
        )
        if self._known.is_building:
            size, border = regions.sizes[pairs[:, 1]], np.zeros(len(pairs))
            border[: len(regions.edges)] = regions.borders[:, PAIRS]
            annex = np.clip(ANNEX_PULL * np.log(ANNEX_SHARE * self._size / size), 0, MOST_ANNEX_PULL)
            pull += annex * np.where(border > 0, 1, 0.5)
            pull += CONTACT_PULL * np.minimum(border / (CONTACT * np.sqrt(size)), 1)
        return pull

    def are_fragments(self, regions: Regions, sizes: np.ndarray, confidence: np.ndarray) -> np.ndarray:
        """(R,) bool, for regions with so many voxels of the class."""
        fewest = max(FEWEST_VOXELS, BUILDING_FRAGMENT * self._size * self._known.is_building)
        doubtful = (regions.sizes < DOUBTFUL_FRAGMENT * self._size) & (confidence < 0.5)
        return (regions.radii <= FRAGMENT * self._radius) | (sizes < fewest) | doubtful


def push(candidates: Round, widest: float) -> np.ndarray | float:
    """(P,) against merges that would be wider than `widest`."""
    if widest == np.inf:
        return 0.0
    return PUSH * (candidates.regions.widths(candidates.pairs) / widest - 1).clip(0)


def widest_object(
    network: MergeNetwork, superpoints: Regions, claims: Claims, last: Round, sizes: np.ndarray
) -> float:
    """The width that objects stay under, where the network mistakes a row of them for one. Otherwise inf.

    The sign is that only the clicks keep marked neighbours apart, twice or more, and that the usual region
    is much wider than they are. `sizes` are those of the regions in `last`.
    """
    regions = last.regions
    held = claims.held(last.group, len(regions))[last.pairs]
    rivals = np.flatnonzero(held[: len(regions.edges)].all(1))
    unclicked = last.between[rivals]
    unclicked[:, PAIR_WIDTH:] = 0
    if len(rivals) < 2:
        return np.inf
    mistaken = rivals[last._replace(pairs=last.pairs[rivals], between=unclicked).logits(network) > 0]
    if len(mistaken) < max(2, len(rivals) / 2):
        return np.inf
    clicks = superpoints.merged(claims.ids - 1)
    step = np.median(np.linalg.norm(np.subtract(*clicks.centroids[held[mistaken].T - 1]), axis=1))
    widest = max(
        WIDEST * step, CLICKED_WIDTH * clicks.widths(np.unique(claims.ids[claims.clicked] - 1)[:, None]).max()
    )
    return (
        float(widest)
        if usual(regions.widths(np.arange(len(regions))[:, None]), sizes) > 1.3 * widest
        else np.inf
    )
