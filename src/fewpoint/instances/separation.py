"""From a tile's superpoints, classes and clicks to object ids. Each class is split on its own."""

from collections.abc import Mapping

import numpy as np

from fewpoint.data.scene import Objects
from fewpoint.geometry.graphs import commonest
from fewpoint.geometry.neighbours import PointTree
from fewpoint.instances import size_priors as priors
from fewpoint.instances.agglomeration import Round, agglomerate
from fewpoint.instances.claims import Claims
from fewpoint.instances.regions import Regions
from fewpoint.instances.superpoints import Superpoints
from fewpoint.networks.merging import MergeNetwork


def separate(
    network: MergeNetwork,
    superpoints: Superpoints,
    xyz: np.ndarray,
    classes: np.ndarray,
    clicks: np.ndarray,
    known: Mapping[int, priors.Known],
) -> Objects:
    """Clicks with one id end in one object, and clicks with different ids in different ones.

    The clicked objects come first, numbered from 1 in the order of their ids.

    Args:
        xyz: (N, 3).
        classes: (N,) class numbers.
        clicks: (N,) the ids that the user gave, or 0.
        known: An entry for each class to split.
    """
    ids, confidence = np.zeros(len(classes), np.int64), np.zeros(len(classes), np.float32)
    clicked = (clicks > 0) & np.isin(classes, list(known))
    given = np.unique(clicks[clicked])
    clicks = np.where(clicked, np.searchsorted(given, clicks) + 1, 0)
    regions, of = superpoints
    points = np.bincount(of, minlength=len(regions))
    for number, facts in known.items():
        if not len(members := np.flatnonzero(classes == number)):
            continue
        share = np.bincount(of[members], minlength=len(regions)) / points
        row = np.cumsum(share > 0) - 1
        own, seeds = regions.only(share > 0), members[clicked[members]]
        seed_ids = commonest(row[of[seeds]], clicks[seeds], len(own)).clip(0)
        found = _objects(network, own, own.sizes * share[share > 0], seed_ids, facts)
        numbered = np.where(found.ids < 0, max(ids.max(), len(given)) - found.ids, found.ids)
        ids[members], confidence[members] = numbered[row[of[members]]], found.confidence[row[of[members]]]
        _share_out(ids, members[np.isin(of[members], of[seeds[ids[seeds] != clicks[seeds]]])], clicks, xyz)
    confidence *= ids > 0
    confidence = (np.bincount(ids, confidence) / np.bincount(ids).clip(1))[ids].astype(np.float32)
    return Objects(ids, confidence)


def _objects(
    network: MergeNetwork, superpoints: Regions, sizes: np.ndarray, seeds: np.ndarray, known: priors.Known
) -> Objects:
    """For superpoints of one class, with `sizes` voxels in each. Unclicked objects get ids below 0."""
    claims, widest = Claims(superpoints, seeds) if seeds.any() else None, np.inf

    def judge(candidates: Round) -> np.ndarray:
        return candidates.logits(network) - priors.push(candidates, widest)

    last = agglomerate(superpoints, np.arange(len(seeds)), judge, claims)
    if claims and known.marked_radius:
        widest = priors.widest_object(network, superpoints, claims, last, np.bincount(last.group, sizes))
        if widest < np.inf:
            last = agglomerate(superpoints, np.arange(len(seeds)), judge, claims)
    regions, group = last.regions, last.group
    if claims:  # pieces with one id need not touch
        held = claims.held(group, len(regions))
        joined = np.unique(np.where(held > 0, -held, np.arange(len(held))), return_inverse=True)[1]
        regions, group = regions.merged(joined), joined[group]
    peers = priors.Peers(regions, group, sizes, claims, known)
    last = agglomerate(regions, group, lambda each: judge(each) + peers.pull(each, network), claims)
    confidence = (1 + np.tanh(last.wholeness(network) / 2)) / 2
    whole = ~peers.are_fragments(last.regions, np.bincount(last.group, sizes), confidence)
    ids = np.where(whole, -np.cumsum(whole, dtype=np.int64), 0)
    if claims:
        ids[last.group[claims.clicked]] = seeds[claims.clicked]
    return Objects(ids[last.group], confidence[last.group])


def _share_out(ids: np.ndarray, contested: np.ndarray, clicks: np.ndarray, xyz: np.ndarray) -> None:
    """Give the points of superpoints that hold clicks of several objects to the nearest of those."""
    if len(seeds := contested[clicks[contested] > 0]):
        origin = xyz[seeds[0]]
        ids[contested] = clicks[seeds][
            PointTree(xyz[seeds] - origin).nearest(xyz[contested] - origin, 1)[0][:, 0]
        ]
        ids[seeds] = clicks[seeds]
