"""Simulated scans as the encoder reads them, with the truth at some of their points."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from fewpoint.core.kinds import BUILT_IN
from fewpoint.data.measuring import COARSEST, FINEST
from fewpoint.geometry.features import LEVELS, Pyramid
from fewpoint.geometry.grid import View
from fewpoint.geometry.neighbours import PointTree
from fewpoint.io import atomic
from fewpoint.networks.encoder import POINT_WIDTH, graph_of
from fewpoint.networks.mixing import LevelInput
from pretraining.randomness import log_uniform
from pretraining.scanning.processing import one_of_each_voxel, spacing_of
from pretraining.scans import simulate
from pretraining.scene import Scan

CROPS = 2
"""The examples that are made of each scan."""
NODES = 11_000
"""About the most voxels on a graph's level 1, which sets the cost of a step. Larger scans are cropped."""
SEEDS, COMPANIONS, AMONG = 1152, 2, 24
"""The truth is given at some points, each with companions from among its nearest, to make pairs."""
RARITY = 0.4
"""A kind's share of the points is divided by this power of itself."""


class Truth(NamedTuple):
    """At P points. Lengths are in voxels, and heights as in the embedding.

    Attributes:
        row: Each one's row of the finest level's neighbours.
        features: (P, POINT_WIDTH).
        instance: The id of its object, or 0 for stuff.
        offset: (P, 3) from its voxel to its object's centre.
        radius: Its object's root mean square distance from there.
    """

    row: Tensor
    features: Tensor
    kind: Tensor
    height: Tensor
    position: Tensor
    instance: Tensor
    offset: Tensor
    radius: Tensor


class Example(NamedTuple):
    """A graph, the truth at some points, (E, 2) pairs of them, and the kind of a point in each of level 1."""

    graph: list[LevelInput]
    truth: Truth
    pairs: Tensor
    node_kind: Tensor


def cached_example(folder: Path, number: int) -> Example:
    """An example from its file in `folder`, which is made if it is not there yet."""
    seed, path = number // CROPS, folder / f"{number}.pt"
    if not path.exists():
        scan = simulate(seed)
        for crop in range(CROPS):
            with atomic(folder / f"{seed * CROPS + crop}.pt") as temporary:
                example = example_of(scan, np.random.default_rng([seed, crop + 1]))
                torch.save(_converted(example, _packed), temporary)
    torch.serialization.add_safe_globals([Example, LevelInput, Truth])
    return _converted(torch.load(path), _unpacked)


def example_of(scan: Scan, rng: np.random.Generator) -> Example:
    """With a voxel near the one that a plan would choose, on a grid laid at random."""
    if rng.random() < 0.1:
        scan = scan.subset(rng.random(len(scan.xyz)) < rng.uniform(0.25, 1))
    spacing = spacing_of(scan)
    voxel = np.clip(np.quantile(scan.height, 0.95) / 2**LEVELS, FINEST * spacing, COARSEST * spacing)
    voxel *= log_uniform(rng, 0.8, 1.35)
    view, inside = View.random(rng), _crop(scan, voxel, rng)
    crop = scan.subset(inside)
    asked, pairs = _asked(crop, voxel, rng)
    pyramid = around = _pyramid(crop.xyz, asked, voxel, view)
    if not inside.all() and rng.random() < 0.7:  # a point's own features see farther than the graph does
        around = _pyramid(scan.xyz, np.flatnonzero(inside)[asked], voxel, view)
    owner = np.unique(crop.instance, return_inverse=True)[1]
    sizes = np.bincount(owner)
    centres = np.stack([np.bincount(owner, axis) / sizes for axis in pyramid.position.T], 1)
    offset = centres[owner] - pyramid.position
    radius = np.sqrt(np.bincount(owner, np.square(offset).sum(1)) / sizes)
    columns = (
        pyramid.ladder.first,
        around.rows()[:, :POINT_WIDTH].copy(),
        crop.kind[asked].astype(np.int32),
        np.arcsinh(4 * crop.height[asked] * view.scale / voxel).astype(np.float32),
        pyramid.position[asked].astype(np.float32),
        np.where(crop.instance > 0, owner + 1, 0)[asked].astype(np.int32),
        offset[asked].astype(np.float32),
        radius[owner[asked]].astype(np.float32),
    )
    node_kind, order = np.empty(len(pyramid.voxels[1]), np.int32), rng.permutation(len(crop.xyz))
    node_kind[pyramid.voxels[1].of[pyramid.voxels[0].of[order]]] = crop.kind[order]
    truth = Truth(*map(torch.from_numpy, columns))
    return Example(graph_of(pyramid), truth, torch.from_numpy(pairs), torch.from_numpy(node_kind))


def _pyramid(xyz: np.ndarray, asked: np.ndarray, voxel: float, view: View) -> Pyramid:
    return Pyramid(xyz, np.zeros((len(xyz), 0), np.float32), asked, voxel, LEVELS, view)


def _crop(scan: Scan, voxel: float, rng: np.random.Generator) -> np.ndarray:
    """(N,) bool, the points in an upright cylinder that holds about `NODES` voxels of level 1."""
    nodes = scan.xyz[one_of_each_voxel(scan.xyz, 2 * voxel, rng)]
    if len(nodes) <= NODES:
        return np.ones(len(scan.xyz), bool)
    middle = np.median(scan.xyz, axis=0)
    middle += rng.uniform(0.3, 1) * (rng.choice(nodes) - middle)
    radius = np.partition(np.hypot(*(nodes - middle)[:, :2].T), NODES)[NODES]
    return np.hypot(*(scan.xyz - middle)[:, :2].T) < radius


def _asked(scan: Scan, voxel: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Points, and pairs of them. Rare kinds come up more often, as do places where like objects meet."""
    spread = one_of_each_voxel(scan.xyz, voxel, rng)
    xyz, kind, _, instance = scan.subset(spread)
    chances = (np.bincount(kind)[kind] + 30) ** -RARITY
    seeds = rng.choice(len(xyz), 3 * SEEDS, p=chances / chances.sum())
    among = min(AMONG, len(xyz))
    near = PointTree(xyz).nearest(xyz[seeds], among)[0]
    near = np.take_along_axis(near, rng.integers(among, size=(len(seeds), COMPANIONS)), 1)
    groups = np.column_stack([seeds, near])
    alike = BUILT_IN[kind[near]] == BUILT_IN[kind[seeds]][:, None]
    meeting = (alike & (instance[near] != instance[seeds][:, None])).any(1)
    groups = groups[np.argsort(rng.random(len(seeds)) / (1 + 3 * meeting))[:SEEDS]]
    firsts = np.arange(SEEDS) * (1 + COMPANIONS)
    others = PointTree(xyz[groups[:, 0]]).nearest(xyz[groups[:, 0]], 5)[0][
        np.arange(SEEDS), rng.integers(1, 5, SEEDS)
    ]
    ends = np.column_stack([firsts[:, None] + 1 + np.arange(COMPANIONS), firsts[others]])
    pairs = np.column_stack([firsts.repeat(ends.shape[1]), ends.ravel()])
    return spread[groups.ravel()], pairs.astype(np.int32)


def _converted(value: Any, convert: Callable[[Tensor], Tensor]) -> Any:
    if isinstance(value, Tensor):
        return convert(value)
    items = [_converted(item, convert) for item in value]
    return items if isinstance(value, list) else type(value)(*items)


def _packed(table: Tensor) -> Tensor:
    """In half the bytes, so that all the files stay in memory. Positions keep their precision."""
    if table.is_floating_point():
        return table.half() if table.ndim == 2 and table.shape[1] > 3 else table
    return table.short() if table.numel() and table.max() < 2**15 else table


def _unpacked(table: Tensor) -> Tensor:
    return table.float() if table.is_floating_point() else table.int()
