"""PointNeXt (Qian et al., NeurIPS 2022): PointNet++ with a stem and inverted residual blocks."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from fewpoint.networks.points.graph import Graph, SampledLevel
from fewpoint.networks.points.layers import BallLayer, Upsample, mlp

EXPANSION = 4


class PointNeXt(nn.Module):
    """The defaults make PointNeXt-L. `blocks` counts the stem, then each level's blocks."""

    def __init__(
        self,
        inputs: int,
        *,
        width: int = 32,
        blocks: Sequence[int] = (1, 3, 5, 3, 3),
        neighbours: int = 32,
        radius: float = 0.1,
    ) -> None:
        super().__init__()
        self.width, self.neighbours, self.radius = width, neighbours, radius
        self.mixes = [count > 1 for count in blocks[1:]]
        self.stem = nn.Linear(inputs, width)
        self.stages = nn.ModuleList(_Stage(width << i, n, radius * 2**i) for i, n in enumerate(blocks[1:]))

    def connect(self, xyz: np.ndarray) -> Graph:
        return Graph.pyramid(xyz, self.radius, self.neighbours, self.mixes)

    def forward(self, features: Tensor, graph: Graph) -> Tensor:
        return self.stages[0](self.stem(features), graph.xyz, graph.levels, list(self.stages)[1:])


class _Stage(nn.Module):
    """One level of the U: down to twice the width, residual blocks, the stages beneath, and back up."""

    def __init__(self, width: int, blocks: int, radius: float) -> None:
        super().__init__()
        self.down = BallLayer(width, [2 * width], radius)
        self.blocks = nn.ModuleList(_InvertedResidual(2 * width, 2 * radius) for _ in range(blocks - 1))
        self.up = Upsample(width, 2 * width, [width, width])

    def forward(
        self, fine: Tensor, xyz: Tensor, levels: Sequence[SampledLevel], deeper: Sequence[nn.Module]
    ) -> Tensor:
        level = levels[0]
        coarse = self.down(fine, xyz, level.xyz, level.below)
        for block in self.blocks:
            coarse = block(coarse, level)
        if deeper:
            coarse = deeper[0](coarse, level.xyz, levels[1:], deeper[1:])
        return self.up(fine, coarse, level)


class _InvertedResidual(nn.Module):
    def __init__(self, width: int, radius: float) -> None:
        super().__init__()
        self.gather = BallLayer(width, [width], radius)
        self.mlp = mlp([width, EXPANSION * width, width], last_activation=False)

    def forward(self, features: Tensor, level: SampledLevel) -> Tensor:
        return torch.relu_(features + self.mlp(self.gather(features, level.xyz, level.xyz, level.around)))
