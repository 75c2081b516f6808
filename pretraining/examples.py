"""Simulated scans as the encoder reads them, with the truth at some of their points."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from fewpoint.core.kinds import BUILT_IN
from fewpoint.data.measuring import COARSEST, FINEST
from fewpoint.geometry.features import LEVELS
from fewpoint.geometry.grid import View
from fewpoint.geometry.voxels import one_of_each_voxel
from fewpoint.instances.examples import Truth, asked_points, crop_of, pyramid_of
from fewpoint.io import atomic
from fewpoint.networks.encoder import POINT_WIDTH, graph_of
from fewpoint.networks.mixing import LevelInput
from pretraining.randomness import log_uniform
from pretraining.scanning.processing import spacing_of
from pretraining.scans import simulate
from pretraining.scene import Scan

CROPS = 2
"""The examples that are made of each scan."""
NODES = 11_000
"""About the most voxels on a graph's level 1, which sets the cost of a step. Larger scans are cropped."""
RARITY = 0.4
"""A kind's share of the points is divided by this power of itself."""


class Example(NamedTuple):
    """A graph, and the truth at some of its points.

    Attributes:
        kind: That of each of those. Their `target` is its built-in class.
        height: Theirs, as in the embedding.
        node_kind: The kind of a point in each voxel of level 1.
    """

    graph: list[LevelInput]
    truth: Truth
    kind: Tensor
    height: Tensor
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
    """On a grid laid at random."""
    if rng.random() < 0.1:
        scan = scan.subset(rng.random(len(scan.xyz)) < rng.uniform(0.25, 1))
    voxel = voxel_for(scan, rng)
    view, inside = View.random(rng), cropped(scan, voxel, NODES, rng)
    crop = scan.subset(inside)
    spread = one_of_each_voxel(crop.xyz, voxel, rng)
    xyz, kind, _, instance = crop.subset(spread)
    asked, pairs = asked_points(xyz, (np.bincount(kind)[kind] + 30) ** -RARITY, BUILT_IN[kind], instance, rng)
    asked = spread[asked]
    pyramid = pyramid_of(crop.xyz, asked, voxel, view)
    truth = Truth.of(pyramid, BUILT_IN[crop.kind], crop.instance, pairs)
    if not inside.all() and rng.random() < 0.7:  # a point's own features see farther than the graph does
        around = pyramid_of(scan.xyz, np.flatnonzero(inside)[asked], voxel, view)
        truth = truth._replace(features=torch.from_numpy(around.rows()[:, :POINT_WIDTH].copy()))
    height = np.arcsinh(4 * crop.height[asked] * view.scale / voxel).astype(np.float32)
    node_kind, order = np.empty(len(pyramid.voxels[1]), np.int32), rng.permutation(len(crop.xyz))
    node_kind[pyramid.voxels[1].of[pyramid.voxels[0].of[order]]] = crop.kind[order]
    columns = crop.kind[asked].astype(np.int32), height, node_kind
    return Example(graph_of(pyramid), truth, *map(torch.from_numpy, columns))


def voxel_for(scan: Scan, rng: np.random.Generator) -> float:
    """Near the one that a plan would choose."""
    spacing = spacing_of(scan)
    voxel = np.clip(np.quantile(scan.height, 0.95) / 2**LEVELS, FINEST * spacing, COARSEST * spacing)
    return voxel * log_uniform(rng, 0.8, 1.35)


def cropped(scan: Scan, voxel: float, count: int, rng: np.random.Generator) -> np.ndarray:
    """`crop_of`, about a place at random that is seldom near the edge."""
    middle = np.median(scan.xyz, axis=0)
    return crop_of(
        scan.xyz, middle + rng.uniform(0.3, 1) * (rng.choice(scan.xyz) - middle), voxel, count, rng
    )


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
