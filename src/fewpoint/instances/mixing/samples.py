"""Training samples for the mixing network: crops drawn by LaDS, each shown in several poses."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from fewpoint.data.plan import Plan
from fewpoint.data.scene import Scene
from fewpoint.geometry.grid import View
from fewpoint.geometry.hierarchy import node_pairs, pair_geometry
from fewpoint.geometry.kernels import thread_map
from fewpoint.instances.copy_paste import CopyPaste
from fewpoint.instances.masks import Masks
from fewpoint.instances.mixing.nodes import NodeInputs, Nodes, make_nodes
from fewpoint.methods.lads import LabelAwareSampler

CROP_NODES = 4096
_CANDIDATES = 6
_PASTED = 0.5  # the share of draws
_POINTS_PER_DRAW = 800_000
_PAIRS = 6144
_APART_BOOST = 3.0
_STRETCH, _LEAN = 0.2, 0.08


class Sample(NamedTuple):
    """One step's input, the nodes' `Masks`, and pairs of nodes with whether each lies on one object."""

    inputs: NodeInputs
    target: Tensor
    instance: Tensor
    weight: Tensor
    pairs: Tensor
    cues: Tensor
    together: Tensor
    seed: int


@dataclass(frozen=True, eq=False)
class Crop:
    """Nodes with their labels, and the (E, 2) pairs that can be learned from, with their cumulative odds."""

    nodes: Nodes
    masks: Masks
    pairs: np.ndarray
    odds: np.ndarray

    @classmethod
    def label(cls, nodes: Nodes, masks: Masks) -> "Crop":
        pairs, level = node_pairs(nodes.hierarchy)
        a, b = masks.instance[pairs.T]
        known = (np.minimum(a, b) >= 0) & (np.maximum(a, b) > 0)
        _, owner, sizes = np.unique(masks.instance, return_inverse=True, return_counts=True)
        rarity = (masks.instance > 0) / np.sqrt(
            sizes[owner] + 20
        )  # small objects count as much as large ones
        odds = (
            rarity[pairs].max(1)
            * masks.weight.clip(max=1)[pairs].prod(1)
            * 2.0**level
            * np.where(a == b, 1, _APART_BOOST)
        )
        return cls(nodes, masks, pairs[known], np.cumsum(odds[known]))

    def pose(self, plan: Plan, rng: np.random.Generator) -> Sample:
        """The crop turned, mirrored, stretched and leaned at random."""
        turn = np.eye(3)
        turn[:2, :2] = np.linalg.qr(rng.normal(size=(2, 2)))[0] * rng.choice([-1, 1], 2)
        matrix = np.diag(np.exp(rng.uniform(-_STRETCH, _STRETCH, 3))) + rng.normal(0, _LEAN, (3, 3)) * (
            1 - np.eye(3)
        )
        hierarchy = [level.moved(matrix @ turn) for level in self.nodes.hierarchy]
        inputs = replace(self.nodes, hierarchy=hierarchy).inputs(plan)
        pairs = self.pairs
        if len(pairs):
            count = min(_PAIRS, len(pairs))
            pairs = pairs[
                np.searchsorted(self.odds, (np.arange(count) + rng.random(count)) * self.odds[-1] / count)
            ]
        cues = pair_geometry(
            hierarchy[0].position, inputs.levels[0].shape.numpy(), self.nodes.channels, pairs
        )
        together = np.equal(*self.masks.instance[pairs.T]).astype(np.float32)
        arrays = self.masks.target, self.masks.instance, self.masks.weight, pairs, cues, together
        target, instance, weight, ends, geometry, truth = map(torch.from_numpy, arrays)
        return Sample(inputs, target, instance, weight, ends, geometry, truth, int(rng.integers(2**63)))


class CropDrawer:
    """Draws crops from scenes in proportion to their objects, and pastes objects into some of them."""

    def __init__(self, scenes: Sequence[Scene], masks: Sequence[Masks], plan: Plan, *, lads: bool) -> None:
        self._scenes, self._masks, self._plan, self._lads = scenes, masks, plan, lads
        self._copy_paste = CopyPaste(scenes, masks, plan)
        self._odds = np.cumsum([_worth(mask) for mask in masks])
        self._scenes_per_draw = max(2, _POINTS_PER_DRAW * len(scenes) // sum(len(s.xyz) for s in scenes))

    def draw(self, count: int, rng: np.random.Generator) -> list[Crop]:
        """`count` crops in random order. Large scenes are dear to describe, so their crops share a view."""
        jobs = min(count, self._scenes_per_draw)
        places = (np.arange(jobs) + rng.random(jobs)) / jobs * self._odds[-1]
        chosen = np.searchsorted(self._odds, places, side="right")
        shares = np.bincount(np.arange(count) % jobs)
        drawn = thread_map(
            lambda job: self._from_scene(*job), zip(chosen, shares, rng.spawn(jobs), strict=True)
        )
        crops = [crop for part in drawn for crop in part]
        return [crops[i] for i in rng.permutation(count)]

    def _from_scene(self, number: int, count: int, rng: np.random.Generator) -> list[Crop]:
        scene, masks, view = self._scenes[number], self._masks[number], View.random(rng)
        if rng.random() < _PASTED:
            scene, masks = self._copy_paste.apply(number, rng)
        position = view.place(scene.xyz, self._plan.node_voxel, 1)
        sampler = LabelAwareSampler(position, scene.target >= 0, 1.0)
        groups = [_draw_points(sampler, masks, rng, lads=self._lads) for _ in range(count)]
        nodes = make_nodes(scene.xyz, scene.channels, groups, self._plan, view)
        return [Crop.label(part, masks[group]) for part, group in zip(nodes, groups, strict=True)]


def _draw_points(
    sampler: LabelAwareSampler, masks: Masks, rng: np.random.Generator, *, lads: bool
) -> np.ndarray:
    """One of a few crops, favouring those with many objects. Half are uniform, and half centred on labels."""
    crops = [
        sampler.draw(CROP_NODES, rng, label_aware=lads, labelled_centre=number % 2 == 0)
        for number in range(_CANDIDATES)
    ]
    odds = np.array([_worth(masks[crop]) for crop in crops]) ** 2 + 1e-9
    return crops[rng.choice(_CANDIDATES, p=odds / odds.sum())]


def _worth(masks: Masks) -> int:
    """The labelled objects, and each class that has labelled points outside them."""
    known = masks[masks.target >= 0]
    return len(np.unique(np.where(known.instance > 0, known.instance, -known.target)))
