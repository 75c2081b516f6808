"""Who neighbours whom in a sample, at each level of a network, and how samples are laid end to end."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Self

import numpy as np
import torch
from torch import Tensor

from fewpoint.geometry.neighbours import PointTree

STRIDE = 4


@dataclass(frozen=True, eq=False)
class SampledLevel:
    """M points sampled from the N of the level below.

    Attributes:
        xyz: (M, 3).
        below: (M, K) each point's ball among the N.
        around: (M, K) its ball of twice the radius among the M; K is 0 where no block needs it.
        sources: (N, 3) the nearest of the M to each of the N.
        weights: (N, 3) their shares in the interpolation.
    """

    xyz: Tensor
    below: Tensor
    around: Tensor
    sources: Tensor
    weights: Tensor


@dataclass(frozen=True, eq=False)
class Graph:
    """The geometry of one or more samples. No edge joins two samples, and none is padded.

    Attributes:
        xyz: (N, 3) float32, near the origin.
        sizes: The number of points in each sample.
        nearest: (N, K) each point's nearest neighbours; K is 0 where the backbone needs none.
        levels: From fine to coarse.
    """

    xyz: Tensor
    sizes: tuple[int, ...]
    nearest: Tensor
    levels: tuple[SampledLevel, ...] = ()

    @classmethod
    def flat(cls, xyz: np.ndarray, neighbours: int = 0) -> Self:
        """One sample with no coarser level."""
        xyz = np.ascontiguousarray(xyz, np.float32)
        nearest = PointTree(xyz).nearest(xyz, neighbours)[0] if neighbours else _no_edges(len(xyz))
        return cls(torch.from_numpy(xyz), (len(xyz),), torch.from_numpy(nearest))

    @classmethod
    def pyramid(cls, xyz: np.ndarray, radius: float, neighbours: int, mixes: Sequence[bool]) -> Self:
        """One sample with a level for each of `mixes`, which says whether that level needs `around`.

        A full ball keeps its lowest-numbered points, so `xyz` should come in random order.
        """
        base = cls.flat(xyz)
        fine = base.xyz.numpy()
        tree, levels = PointTree(fine), []
        spread = fine[tree.farthest(-(-len(fine) // STRIDE))]
        for mixing in mixes:
            coarse = spread[: -(-len(fine) // STRIDE)]
            below = tree.within(coarse, radius, neighbours)
            tree, radius = PointTree(coarse), 2 * radius
            around = tree.within(coarse, radius, neighbours) if mixing else _no_edges(len(coarse))
            sources, squares = tree.nearest(fine, 3)
            weights = 1 / (np.sqrt(squares, dtype=np.float32) / np.float32(radius) + 1e-7)
            weights /= weights.sum(1, keepdims=True)
            levels.append(SampledLevel(*map(torch.from_numpy, (coarse, below, around, sources, weights))))
            fine = coarse
        return cls(base.xyz, base.sizes, base.nearest, tuple(levels))

    @classmethod
    def join(cls, graphs: Sequence[Self]) -> Self:
        finer = points = [graph.xyz for graph in graphs]
        levels = []
        for parts in zip(*(graph.levels for graph in graphs), strict=True):
            own = [part.xyz for part in parts]
            levels.append(
                SampledLevel(
                    xyz=torch.cat(own),
                    below=_renumbered([part.below for part in parts], finer),
                    around=_renumbered([part.around for part in parts], own),
                    sources=_renumbered([part.sources for part in parts], own),
                    weights=torch.cat([part.weights for part in parts]),
                )
            )
            finer = own
        sizes = tuple(size for graph in graphs for size in graph.sizes)
        return cls(torch.cat(points), sizes, _renumbered([g.nearest for g in graphs], points), tuple(levels))


def _no_edges(count: int) -> np.ndarray:
    return np.zeros((count, 0), np.int32)


def _renumbered(edges: Sequence[Tensor], targets: Sequence[Tensor]) -> Tensor:
    starts = accumulate(map(len, targets), initial=0)
    return torch.cat([part + start for part, start in zip(edges, starts, strict=False)])
