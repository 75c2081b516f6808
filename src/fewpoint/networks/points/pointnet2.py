"""PointNet++ (Qi et al., NeurIPS 2017) with single-scale grouping, in its form for scenes."""

import numpy as np
from torch import Tensor, nn

from fewpoint.networks.points.graph import Graph
from fewpoint.networks.points.layers import BallLayer, Upsample

_DOWN = ((1, 1, 2), (2, 2, 4), (4, 4, 8), (8, 8, 16))  # each level's MLP, in multiples of the width
_UP = ((4, 4, 4), (8, 4), (8, 8), (8, 8))


class PointNet2(nn.Module):
    """Four levels of set abstraction, and feature propagation back to every point."""

    def __init__(self, inputs: int, *, width: int = 32, neighbours: int = 32, radius: float = 0.1) -> None:
        super().__init__()
        down, up = ([[width * factor for factor in level] for level in table] for table in (_DOWN, _UP))
        self.width, self.neighbours, self.radius = up[0][-1], neighbours, radius
        fine = [inputs, *(widths[-1] for widths in down[:-1])]
        coarse = [widths[-1] for widths in [*up[1:], down[-1]]]
        self.down = nn.ModuleList(BallLayer(fine[i], down[i], radius * 2**i) for i in range(len(down)))
        self.up = nn.ModuleList(map(Upsample, fine, coarse, up))

    def connect(self, xyz: np.ndarray) -> Graph:
        return Graph.pyramid(xyz, self.radius, self.neighbours, [False] * len(self.down))

    def forward(self, features: Tensor, graph: Graph) -> Tensor:
        xyz, skips = graph.xyz, []
        for down, level in zip(self.down, graph.levels, strict=True):
            skips.append(features)
            features, xyz = down(features, xyz, level.xyz, level.below), level.xyz
        for up, level in zip(reversed(self.up), reversed(graph.levels), strict=True):
            features = up(skips.pop(), features, level)
        return features
