"""Training the merge network on the regions that its own merging leads to (Nunez-Iglesias et al. 2013)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from fewpoint.instances.agglomeration import Round, agglomerate
from fewpoint.instances.claims import Claims
from fewpoint.instances.regions import AFFINITY, PAIRS, Regions, majority, totals
from fewpoint.networks.merging import SHAPE_WIDTH, MergeNetwork
from fewpoint.training.optimiser import Optimiser, Schedule

_BATCH = 1024
NOISE = 0.3
"""Added to the encoder's features, so that the network leans more on shapes, which carry over better."""
_PAST = 1.0  # how far past the point of doubt merging goes on, in logits, to show what a mistake leads to


class LabelledRegions(NamedTuple):
    """Superpoints, with the (S,) true object of each, numbered from 0, or -1 where that is not known."""

    regions: Regions
    truth: np.ndarray


class Decisions(NamedTuple):
    """D pairs of regions, in half precision.

    Attributes:
        regions: (D, 2, ...) the features of the larger and the smaller.
        pairs: (D, ...) those of the pair.
        together: (D,) whether most of each lies on one object.
        wholeness: (D, 2) each one's IoU with that object.
    """

    regions: Tensor
    pairs: Tensor
    together: Tensor
    wholeness: Tensor

    @classmethod
    def join(cls, parts: Sequence["Decisions"]) -> "Decisions":
        return cls(*map(torch.cat, zip(*parts, strict=True)))


def decisions_in(
    scene: LabelledRegions, network: MergeNetwork | None, count: int, rng: np.random.Generator
) -> Decisions:
    """About `count` of the pairs that come up as the network merges, or with none as the mean affinity does.

    A pair is drawn by what a mistake on it would cost the smaller of its objects.
    """
    sizes, truth = scene.regions.sizes, scene.truth + 1
    whole, parts, odds = np.bincount(truth, sizes), [], []

    def judge(candidates: Round) -> np.ndarray:
        regions, pairs = candidates.regions, candidates.pairs
        if network:
            logits = candidates.logits(network) + _PAST
        else:
            logits = np.full(len(pairs), -1.0)
            logits[: len(regions.edges)] = (
                regions.borders[:, AFFINITY] / (regions.borders[:, PAIRS] + 0.1) - 0.3
            )
        own, shared = majority(candidates.group, len(regions), truth, sizes)
        iou = shared / (regions.sizes + whole[own] - shared)
        objects = own[pairs]
        cost = (regions.sizes[pairs[:, 1]] / (whole[objects].min(1) + 60)).clip(max=1) ** 0.75
        cost *= (objects > 0).all(1) * (np.where(logits > -3, 1, 0.2))
        drawn = np.flatnonzero(rng.random(len(pairs)) * cost.sum() < cost * count / 4)
        odds.append(np.maximum(cost[drawn], 4 * cost.sum() / count))
        together = objects[drawn, 0] == objects[drawn, 1]
        columns = candidates.own[pairs[drawn]], candidates.between[drawn], together, iou[pairs[drawn]]
        parts.append(Decisions(*(torch.from_numpy(column).half() for column in columns)))
        return logits

    agglomerate(scene.regions, np.arange(len(sizes)), judge, _simulated_claims(scene, rng))
    weights = np.concatenate(odds)
    kept = torch.from_numpy(np.argsort(rng.exponential(size=len(weights)) / weights)[:count])
    return Decisions(*(column[kept] for column in Decisions.join(parts)))


def fit_decisions(network: MergeNetwork, decisions: Decisions, steps: int, lr: float, seed: int) -> None:
    generator = torch.Generator().manual_seed(seed)
    schedule = Schedule(epochs=1, steps_per_epoch=max(steps, 1), lr=lr, weight_decay=0.05)
    optimiser = Optimiser(network.requires_grad_().parameters(), schedule)
    for step in range(steps if len(decisions.pairs) else 0):
        rows = torch.randint(len(decisions.pairs), (_BATCH,), generator=generator)
        regions, pairs, together, wholeness = (
            column.index_select(0, rows).to(network.device, torch.float32) for column in decisions
        )
        learned = regions[..., SHAPE_WIDTH:]
        learned += (torch.rand(learned.shape, generator=generator).to(learned.device) - 0.5) * (
            NOISE * 12**0.5
        )
        with torch.enable_grad():
            logits = network(network.summarise(regions[:, 0]), network.summarise(regions[:, 1]), pairs)
            loss = functional.binary_cross_entropy_with_logits(logits, together)
            rated = network.wholeness(regions.flatten(0, 1))
            (loss + functional.binary_cross_entropy_with_logits(rated, wholeness.flatten())).backward()
        optimiser.step(lr * min((step + 1) / 20, 1 - step / steps))
    network.requires_grad_(False)


def _simulated_claims(scene: LabelledRegions, rng: np.random.Generator) -> Claims | None:
    """Clicks on none, a few, many or all of the objects: at their middles, anywhere, or both."""
    regions, truth = scene.regions, scene.truth + 1
    sizes = np.bincount(truth, regions.sizes)
    share = rng.choice([0, 3 / len(sizes), rng.random() ** 2, 1], p=[0.3, 0.15, 0.2, 0.35])
    chosen = (rng.random(len(sizes)) < share) & (sizes > rng.uniform(0, 25))
    middles = totals(truth, len(sizes), regions.centroids * regions.sizes[:, None]) / sizes.clip(1)[:, None]
    off = np.linalg.norm(regions.centroids - middles[truth], axis=1)
    chance = rng.exponential(size=len(truth)) / regions.sizes
    count = rng.choice([1, 1, 1, 3, 5])
    order = np.lexsort((off * chance ** rng.choice([0, 0.5, 4] if count == 1 else [1, 4]), truth))
    clicked = order[np.arange(len(order)) - np.searchsorted(truth[order], truth[order]) < count]
    ids = np.zeros(len(truth), np.int64)
    ids[clicked] = (truth * chosen[truth])[clicked]
    return Claims(regions, ids) if ids.any() else None
