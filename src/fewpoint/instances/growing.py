"""Growing clicks over the surface into masks to train on.

A node goes to the nearest click of its class, along paths that are dear wherever they seem to cross a border.
The clicks themselves say how far that can be trusted: a point of a clicked object lies no farther from the
object's clicks than those lie from one another. Any surplus of far nodes must be objects that nobody clicked.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fewpoint.geometry.graphs import commonest, nearest_source
from fewpoint.instances.masks import Masks
from fewpoint.instances.partition import AffinityGraph

_BORDER_COST, _CLASS_COST = 8.0, 10.0
_PRIOR = 5  # how many of an object's own gaps its class's usual gap is worth
_SURE, _ALIEN = 0.4, 0.15  # chances above which a node is on its click's object, and below which it is not
_GIVEN = 0.3  # what a class's given labels weigh together, beside its grown ones
_OUTLYING = 2.5  # in usual gaps
_RIVAL = 2.0  # a node is contested if an outlying one is within this many times its distance from its click
_UNREACHED = 0.15  # as a share of the nodes of object classes
_HEAVIEST = 100.0


def path_lengths(graph: AffinityGraph) -> tuple[np.ndarray, np.ndarray]:
    """The short pairs, and what it costs to go along each: more over gaps, and over likely borders."""
    short = graph.level <= 1
    pairs = graph.pairs[short]
    length = np.linalg.norm(graph.position[pairs[:, 0]] - graph.position[pairs[:, 1]], axis=1)
    border = 1 - _BORDER_COST * np.log(graph.affinity[short].clip(1e-4, 1))
    return pairs, length * np.sqrt(np.maximum(1, length / 2)) * border + 1e-3


@dataclass(frozen=True, eq=False)
class Growth:
    """Where the clicks on N points lead, for each of their M nodes.

    Attributes:
        given: The points' own labels.
        node_of: (N,) each point's node.
        target: (M,) classes.
        sureness: (M,) the probability of that class.
        instance: (M,) the id of the nearest click of that class, or 0.
        distance: (M,) to that click, in units of the usual gap between its object's clicks.
        share: (M,) 1 / the size of that object.
        contested: (M,) whether a node is on the way from its click to an outlying one.
        unclicked: (M,) the found object that a node is on if that has no click, else 0.
        gaps: From each click to the next one on its object, in the units of `distance`.
    """

    given: Masks
    node_of: np.ndarray
    target: np.ndarray
    sureness: np.ndarray
    instance: np.ndarray
    distance: np.ndarray
    share: np.ndarray
    contested: np.ndarray
    unclicked: np.ndarray
    gaps: np.ndarray


def spread(
    graph: AffinityGraph, given: Masks, splits: np.ndarray, radius: float, found: np.ndarray | None = None
) -> Growth:
    """Follow the clicks among `given` over the nodes.

    Args:
        graph: The present belief about classes and borders.
        given: The user's labels.
        splits: (classes,) bool, the classes that have objects.
        radius: The typical object's, in node voxels.
        found: (M,) the objects that a network finds, once there is one.
    """
    count, probabilities = len(graph.points), graph.probabilities[graph.points]
    labelled, clicked = given.target >= 0, given.instance > 0
    seed_class = commonest(graph.node_of[labelled], given.target[labelled], count)
    seed_id = commonest(graph.node_of[clicked], given.instance[clicked], count)
    pairs, lengths = path_lengths(graph)
    if splits.sum() > 1:
        seeds_of = [np.flatnonzero(seed_class == number) for number in np.flatnonzero(splits)]
        far = np.stack([nearest_source(count, pairs, lengths, seeds)[1] for seeds in seeds_of], 1)
        probabilities[:, splits] = _favour_near(probabilities[:, splits], far / radius)
    target = np.where(seed_class >= 0, seed_class, probabilities.argmax(1))
    instance, distance, share = np.zeros(count, np.int64), np.full(count, np.inf), np.zeros(count)
    contested, all_gaps = np.zeros(count, bool), [np.zeros(0)]
    for number in np.flatnonzero(splits):
        seeds = np.flatnonzero((seed_class == number) & (seed_id > 0))
        if not len(seeds):
            continue
        costs = lengths * (1 + _CLASS_COST * (1 - probabilities[pairs, number].mean(1)))
        source, far = nearest_source(count, pairs, costs, seeds)
        # The way from a click to the next on its object crosses the line where their regions meet.
        a, b = source[pairs.T]
        meet = (a != b) & (seed_id[a] == seed_id[b])
        gap = np.full(count, np.inf)
        for side in (a, b):
            np.minimum.at(gap, side[meet], far[pairs[meet]].sum(1) + costs[meet])
        ids, owner = np.unique(seed_id[seeds], return_inverse=True)
        units, gaps = _units(gap[seeds], owner, radius * np.quantile(costs, 0.1) if len(costs) else 1.0)
        all_gaps.append(gaps)
        members = np.flatnonzero((target == number) & (source >= 0))
        instance[members] = seed_id[source[members]]
        of = np.searchsorted(ids, instance[members])
        distance[members] = far[members] / units[of]
        outlying = members[distance[members] > _OUTLYING]
        contested[members] = nearest_source(count, pairs, costs, outlying)[1][members] < _RIVAL * far[members]
        share[members] = 1 / (np.bincount(of, distance[members] < 1)[of] + 1)
    unclicked = np.zeros_like(instance) if found is None else found * ~np.isin(found, found[seed_id > 0])
    sureness = probabilities[np.arange(count), target]
    return Growth(
        given,
        graph.node_of,
        target,
        sureness,
        instance,
        distance,
        share,
        contested,
        unclicked,
        np.concatenate(all_gaps),
    )


def settle(growths: Sequence[Growth], splits: np.ndarray) -> list[Masks]:
    """The masks of each growth's points. Given labels are kept, and weigh more than grown ones."""
    distances, chances = _chance_of_belonging(growths)
    targets = np.concatenate([growth.target for growth in growths])
    nodes = np.bincount(targets, minlength=len(splits))
    given_classes = np.concatenate([growth.given.target[growth.given.target >= 0] for growth in growths])
    clicks = np.bincount(given_classes, minlength=len(splits))
    given_weight = (_GIVEN * nodes / clicks.clip(1)).clip(1, _HEAVIEST)
    sureness = np.concatenate([growth.sureness for growth in growths]).clip(0.1) ** 2
    # Weights average 1 in each class, or a class that starts out unsure would fade away.
    usual = np.bincount(targets, sureness, len(splits)) / nodes.clip(1)
    # A few nodes that no path reaches may be the far sides of clicked objects. Many are other objects.
    unreached = np.concatenate([growth.instance == 0 for growth in growths]) & splits[targets]
    many_unreached = unreached.sum() > _UNREACHED * splits[targets].sum()
    grown = []
    for growth in growths:
        given, node, piece = growth.given, growth.node_of, growth.unclicked
        chance = np.interp(growth.distance, distances, chances) * (growth.instance > 0)
        chance[growth.contested] = chance[growth.contested].clip(
            max=np.interp(_OUTLYING + 0.5, distances, chances)
        )
        # A found object with no click is judged as a whole, lest its near side pass for a neighbour.
        whole = np.bincount(piece, chance) / np.bincount(piece).clip(1)
        chance = np.where(piece > 0, np.minimum(chance, whole[piece] ** 3), chance)
        alien = (
            (chance <= _ALIEN) & (growth.distance > 2 * _OUTLYING) & ((growth.instance > 0) | many_unreached)
        )
        instance = np.select([~splits[growth.target] | alien, chance >= _SURE], [0, growth.instance], -1)
        weight = growth.sureness.clip(0.1) ** 2 / usual[growth.target] * np.where(instance > 0, chance, 1)
        labelled = given.target >= 0
        grown.append(
            Masks(
                np.where(labelled, given.target, growth.target[node]),
                np.where(given.instance >= 0, given.instance, instance[node]),
                np.where(labelled, given_weight[given.target], weight[node]).astype(np.float32),
            )
        )
    return grown


def _favour_near(probabilities: np.ndarray, far: np.ndarray) -> np.ndarray:
    """Share out each row's total afresh, in favour of the classes whose clicks are fewest radii away."""
    odds = probabilities / (far.clip(max=20) + 0.3) ** 1.25 + 1e-30
    return odds * (probabilities.sum(1) / odds.sum(1))[:, None]


def _units(gaps: np.ndarray, owner: np.ndarray, guess: float) -> tuple[np.ndarray, np.ndarray]:
    """Each object's usual gap, and each finite gap in a unit that it had no part in setting."""
    count, finite = owner.max() + 1, np.isfinite(gaps)
    gaps, owner = gaps[finite], owner[finite]
    totals = np.bincount(owner, gaps, count) + _PRIOR * (np.median(gaps) if len(gaps) else guess)
    counts = np.bincount(owner, minlength=count) + _PRIOR
    return totals / counts, gaps * (counts[owner] - 1) / (totals[owner] - gaps)


def _chance_of_belonging(growths: Sequence[Growth]) -> tuple[np.ndarray, np.ndarray]:
    """Ascending distances, and the chance that a node so far from a click is on the click's object."""
    gaps = np.concatenate([growth.gaps for growth in growths])
    if len(gaps) < 10:  # too few to say where any object ends
        return np.array([1.0, 5.0]), np.array([1.0, 0.2])
    distance = np.concatenate([growth.distance for growth in growths])
    share = np.concatenate([growth.share for growth in growths])
    quantiles = np.array([0, 0.4, 0.7, 0.9, 1])
    bounds = np.r_[0, np.quantile(gaps, quantiles[1:-1]), 1.5 * gaps.max()]
    density = np.histogram(distance, bounds, weights=share)[0] / np.diff(quantiles) + 1e-9
    chances = np.minimum.accumulate((density[0] / density).clip(max=1))
    middles = np.quantile(gaps, (quantiles[:-1] + quantiles[1:]) / 2)
    return np.r_[middles, bounds[-1]], np.r_[chances, 0]
