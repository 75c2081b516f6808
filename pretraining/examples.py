"""Simulated scans as the encoder reads them, with the truth at some of their points."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from scipy.spatial import cKDTree
from torch import Tensor

from fewpoint.data.measuring import FINEST
from fewpoint.data.spacing import NEIGHBOUR
from fewpoint.geometry.features import LEVELS, Pyramid
from fewpoint.geometry.grid import View
from fewpoint.geometry.voxel_graph import asked_nodes
from fewpoint.networks.encoder import POINT_WIDTH, graph_of
from fewpoint.networks.mixing import LevelInput
from pretraining.district import District
from pretraining.echoes import Echoes
from pretraining.kinds import Kind
from pretraining.noise import log_uniform
from pretraining.scanners import drive, flight, sweep

POINTS = 3072
_FEWEST = 8000

Scanner = Callable[[District, np.random.Generator], Echoes]


class Example(NamedTuple):
    """A graph, and for `POINTS` points: their nodes, rows and kinds, and heights as in the embedding."""

    graph: list[LevelInput]
    nodes: Tensor
    rows: Tensor
    kind: Tensor
    height: Tensor


def examples(seed: int) -> Iterator[Example]:
    """Up to four scans of one district. A quarter of the districts may be steep, and are only flown over."""
    rng, turn = np.random.default_rng(seed), seed % 4
    district = District(log_uniform(rng, 0.003, 0.03) if turn else log_uniform(rng, 0.01, 0.2), rng)
    scanners: list[Scanner] = (
        [sweep, sweep, sweep, (drive, flight, sweep)[turn - 1]] if turn else [flight] * 4
    )
    for scanner in scanners:
        echoes = scanner(district, rng)
        blocked = np.mean(echoes.kind == Kind.VEHICLE) > 0.25 or np.mean(echoes.kind <= Kind.EARTH) < 0.2
        if len(echoes.xyz) < 2 * _FEWEST or (blocked and scanner is not flight):
            continue
        if rng.random() < 0.1:
            echoes = _some(echoes, rng.random(len(echoes.xyz)) < rng.uniform(0.25, 1))
        tree = cKDTree(echoes.xyz, balanced_tree=False, compact_nodes=False)
        spacing = np.median(tree.query(rng.choice(echoes.xyz, 200), NEIGHBOUR + 1)[0][:, -1])
        voxel = FINEST * spacing * log_uniform(rng, 0.8, 1.35)
        if scanner is not flight:  # a little over half of a street is as good a lesson, and quicker
            voxel = np.clip(max(voxel, np.quantile(echoes.height, 0.95) / 2**LEVELS), 0.07, 0.25)
            x, y, _ = (echoes.xyz - np.median(echoes.xyz, axis=0)).T
            echoes = _some(echoes, (x > -rng.uniform(0, 8)) & (np.hypot(x, y) < rng.uniform(30, 60)))
        if len(echoes.xyz) >= _FEWEST:
            yield _example(echoes, voxel, rng)


def _some(echoes: Echoes, kept: np.ndarray) -> Echoes:
    return Echoes(*(column[kept] for column in echoes))


def _example(echoes: Echoes, voxel: float, rng: np.random.Generator) -> Example:
    chances = (np.bincount(echoes.kind)[echoes.kind] + 100) ** -0.5  # rare kinds come up more often
    asked, view = np.sort(rng.choice(len(chances), POINTS, p=chances / chances.sum())), View.random(rng)
    pyramid = Pyramid(echoes.xyz, np.zeros((len(chances), 0), np.float32), asked, voxel, LEVELS, view)
    height = np.arcsinh(4 * echoes.height[asked] * view.scale / voxel).astype(np.float32)
    return Example(
        graph_of(pyramid),
        *map(
            torch.from_numpy,
            (asked_nodes(pyramid), pyramid.rows()[:, :POINT_WIDTH].copy(), echoes.kind[asked], height),
        ),
    )
