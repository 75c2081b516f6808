"""PointNet (Qi et al., CVPR 2017), in its form for scenes, which has no transform networks."""

import numpy as np
from torch import Tensor, nn

from fewpoint.networks.points.graph import Graph
from fewpoint.networks.points.layers import WithSample, mlp, sample_max


class PointNet(nn.Module):
    """An MLP on each point, its maximum over the sample, and an MLP on the two together.

    It knows where a point lies only if positions are among its inputs.
    """

    def __init__(self, inputs: int, *, width: int = 64) -> None:
        super().__init__()
        self.width = 4 * width
        self.points = mlp([inputs, width, width, width, 2 * width, 16 * width])
        self.summary = nn.Sequential(  # without batch norm, which a batch of one or two samples would upset
            nn.Linear(16 * width, 4 * width), nn.ReLU(), nn.Linear(4 * width, 2 * width), nn.ReLU()
        )
        self.both = WithSample(16 * width, 2 * width, [8 * width, self.width])

    def connect(self, xyz: np.ndarray) -> Graph:
        return Graph.flat(xyz)

    def forward(self, features: Tensor, graph: Graph) -> Tensor:
        features = self.points(features)
        return self.both(features, self.summary(sample_max(features, graph.sizes)), graph.sizes)
