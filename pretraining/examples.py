"""Simulated scans as the encoder reads them, with the truth at some of their points."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from fewpoint.data.measuring import COARSEST, FINEST
from fewpoint.geometry.features import LEVELS, Pyramid
from fewpoint.geometry.grid import View
from fewpoint.geometry.voxel_graph import asked_nodes
from fewpoint.io import atomic
from fewpoint.networks.encoder import POINT_WIDTH, graph_of
from fewpoint.networks.mixing import LevelInput
from pretraining.randomness import log_uniform
from pretraining.scanning.processing import spacing_of, thinned
from pretraining.scans import simulate
from pretraining.scene import Scan

POINTS = 3072
NODES = 16_000
"""About the most voxels on a graph's first level, which sets the cost of a step. Larger scans are cropped."""


class Example(NamedTuple):
    """A graph, and for `POINTS` points: their nodes, rows and kinds, and heights as in the embedding."""

    graph: list[LevelInput]
    nodes: Tensor
    rows: Tensor
    kind: Tensor
    height: Tensor


def cached_example(folder: Path, seed: int) -> Example:
    """The example of this seed, mapped from its file in `folder`, which is made if it is not there yet."""
    path = folder / f"{seed}.pt"
    if not path.exists():
        with atomic(path) as temporary:
            torch.save(example_of(simulate(seed), np.random.default_rng([seed, 1])), temporary)
    torch.serialization.add_safe_globals([Example, LevelInput])
    return torch.load(path, mmap=True)


def example_of(scan: Scan, rng: np.random.Generator) -> Example:
    """With a voxel near the one that a plan would choose, on a grid laid at random."""
    if rng.random() < 0.1:
        scan = scan.subset(rng.random(len(scan.xyz)) < rng.uniform(0.25, 1))
    spacing = spacing_of(scan)
    voxel = np.clip(np.quantile(scan.height, 0.95) / 2**LEVELS, FINEST * spacing, COARSEST * spacing)
    voxel *= log_uniform(rng, 0.8, 1.35)
    nodes = thinned(scan, 2 * voxel, rng).xyz
    if len(nodes) > NODES:
        middle = (rng.choice(scan.xyz) + np.median(scan.xyz, axis=0)) / 2
        radius = np.partition(np.hypot(*(nodes - middle)[:, :2].T), NODES)[NODES]
        scan = scan.subset(np.hypot(*(scan.xyz - middle)[:, :2].T) < radius)
    chances = (np.bincount(scan.kind)[scan.kind] + 100) ** -0.5  # rare kinds come up more often
    asked, view = np.sort(rng.choice(len(chances), POINTS, p=chances / chances.sum())), View.random(rng)
    pyramid = Pyramid(scan.xyz, np.zeros((len(chances), 0), np.float32), asked, voxel, LEVELS, view)
    height = np.arcsinh(4 * scan.height[asked] * view.scale / voxel).astype(np.float32)
    columns = asked_nodes(pyramid), pyramid.rows()[:, :POINT_WIDTH].copy(), scan.kind[asked], height
    return Example(graph_of(pyramid), *map(torch.from_numpy, columns))
