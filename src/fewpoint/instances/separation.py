"""From a tile's superpoints, classes and clicks to object ids. Each class is split on its own."""

from collections.abc import Mapping

import numpy as np
import torch

from fewpoint.data.scene import Objects
from fewpoint.geometry.graphs import commonest
from fewpoint.geometry.neighbours import PointTree
from fewpoint.instances.agglomeration import Round, agglomerate
from fewpoint.instances.claims import Claims
from fewpoint.instances.regions import Regions
from fewpoint.instances.superpoints import Superpoints
from fewpoint.networks.merging import MergeNetwork

CAUTION = 0.3
"""The logit above which regions merge at first."""
PEER_SHARE, PEER_PULL, MOST_PULL = 0.7, 2.0, 2.5
"""Then a region under this share of its class's usual radius is drawn to merge, by so many logits for each
factor of e, up to a limit."""
MARKED_SHARE, MARKED_PULL = 0.6, 4.0
"""The same beside the marked objects, with no limit: those say what the user means by an object."""
CLAIM_PULL = 1.5
"""The less of a class is left unclaimed, the likelier that is part of the clicked objects: by so many logits
for each factor of e."""
FRAGMENT, FEWEST_VOXELS = 0.2, 5
"""What is left with less of the usual radius, or fewer voxels, is no object unless it is clicked."""


def separate(
    network: MergeNetwork,
    superpoints: Superpoints,
    xyz: np.ndarray,
    classes: np.ndarray,
    clicks: np.ndarray,
    marked_radii: Mapping[int, float],
) -> Objects:
    """Clicks with one id end in one object, and clicks with different ids in different ones.

    The clicked objects come first, numbered from 1 in the order of their ids.

    Args:
        xyz: (N, 3).
        classes: (N,) class numbers.
        clicks: (N,) the ids that the user gave, or 0.
        marked_radii: For each class to split, the radius in voxels of a small marked object, or 0.
    """
    ids, confidence = np.zeros(len(classes), np.int64), np.zeros(len(classes), np.float32)
    given, clicked = np.unique(clicks[clicks > 0]), (clicks > 0) & np.isin(classes, list(marked_radii))
    clicks = np.where(clicked, np.searchsorted(given, clicks) + 1, 0)
    regions, of = superpoints
    points = np.bincount(of, minlength=len(regions))
    for number, marked_radius in marked_radii.items():
        if not len(members := np.flatnonzero(classes == number)):
            continue
        share = np.bincount(of[members], minlength=len(regions)) / points
        row = np.where(share > 0, np.cumsum(share > 0) - 1, -1)
        own, seeds = regions.merged(row), members[clicked[members]]
        seed_ids = commonest(row[of[seeds]], clicks[seeds], len(own)).clip(0)
        found = _objects(network, own, own.sizes * share[share > 0], seed_ids, marked_radius)
        numbered = np.where(found.ids < 0, max(ids.max(), len(given)) - found.ids, found.ids)
        ids[members], confidence[members] = numbered[row[of[members]]], found.confidence[row[of[members]]]
        _share_out(ids, members[np.isin(of[members], of[seeds[ids[seeds] != clicks[seeds]]])], clicks, xyz)
    confidence *= ids > 0
    confidence = (np.bincount(ids, confidence) / np.bincount(ids).clip(1))[ids].astype(np.float32)
    return Objects(ids, confidence)


def _objects(
    network: MergeNetwork, superpoints: Regions, sizes: np.ndarray, seeds: np.ndarray, marked_radius: float
) -> Objects:
    """For superpoints of one class, with `sizes` voxels in each. Unclicked objects get ids below 0."""
    claims = Claims(superpoints, seeds) if seeds.any() else None
    last = agglomerate(
        superpoints, np.arange(len(seeds)), lambda pairs: pairs.logits(network) - CAUTION, claims
    )
    regions, group = last.regions, last.group
    if claims:  # pieces with one id need not touch
        held = claims.held(group, len(regions))
        joined = np.unique(np.where(held > 0, -held, np.arange(len(held))), return_inverse=True)[1]
        regions, group = regions.merged(joined), joined[group]
    usual = _weighted_median(regions.radii, np.bincount(group, sizes))

    def judge(candidates: Round) -> np.ndarray:
        radius = candidates.regions.radii[candidates.pairs].min(1)
        pull = np.clip(PEER_PULL * np.log(PEER_SHARE * usual / radius), 0, MOST_PULL)
        taught = MARKED_PULL * np.log(np.maximum(MARKED_SHARE * marked_radius / radius, 1))
        logits = candidates.logits(network) - CAUTION + np.maximum(pull, taught)
        if claims:
            held = claims.held(candidates.group, len(candidates.regions)) > 0
            unclaimed = 1.001 - sizes @ held[candidates.group] / sizes.sum()
            logits -= CLAIM_PULL * np.log(unclaimed) * held[candidates.pairs].any(1)
        return logits

    last = agglomerate(regions, group, judge, claims)
    count = len(last.regions)
    held = claims.held(last.group, count) if claims else np.zeros(count, np.int64)
    whole = (last.regions.radii > FRAGMENT * usual) & (np.bincount(last.group, sizes) >= FEWEST_VOXELS)
    ids = np.where(held > 0, held, np.where(whole, -np.cumsum(whole, dtype=np.int64), 0))
    with torch.no_grad():
        confidence = network.wholeness(torch.from_numpy(last.own).to(network.device)).sigmoid().cpu().numpy()
    return Objects(ids[last.group], confidence[last.group])


def _share_out(ids: np.ndarray, contested: np.ndarray, clicks: np.ndarray, xyz: np.ndarray) -> None:
    """Give the points of superpoints that hold clicks of several objects to the nearest of those."""
    if len(seeds := contested[clicks[contested] > 0]):
        origin = xyz[seeds[0]]
        ids[contested] = clicks[seeds][
            PointTree(xyz[seeds] - origin).nearest(xyz[contested] - origin, 1)[0][:, 0]
        ]
        ids[seeds] = clicks[seeds]


def _weighted_median(values: np.ndarray, weights: np.ndarray) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))
