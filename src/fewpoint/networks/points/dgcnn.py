"""DGCNN (Wang et al., ACM TOG 2019), in its form for scenes."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fewpoint.networks.points.graph import Graph
from fewpoint.networks.points.layers import EdgeMax, WithSample, mlp, sample_max

_LEAK = 0.2
_MOST_PAIRS = 1 << 24  # distances held at once


class DGCNN(nn.Module):
    """Three edge convolutions: over neighbours in space, and then twice over neighbours in features.

    It knows where a point lies only if positions are among its inputs.
    """

    def __init__(self, inputs: int, *, width: int = 64, neighbours: int = 20) -> None:
        super().__init__()
        self.width, self.neighbours = 4 * width, neighbours
        shapes = [(inputs, [width, width]), (width, [width, width]), (width, [width])]
        self.convolutions = nn.ModuleList(EdgeConvolution(*shape) for shape in shapes)
        self.summary = mlp([3 * width, 16 * width], leak=_LEAK)
        self.both = WithSample(3 * width, 16 * width, [8 * width, self.width], leak=_LEAK)

    def connect(self, xyz: np.ndarray) -> Graph:
        return Graph.flat(xyz, self.neighbours)

    def forward(self, features: Tensor, graph: Graph) -> Tensor:
        outputs: list[Tensor] = []
        for convolution in self.convolutions:
            edges = feature_neighbours(features, graph.sizes, self.neighbours) if outputs else graph.nearest
            features = convolution(features, edges)
            outputs.append(features)
        features = torch.cat(outputs, 1)
        return self.both(features, sample_max(self.summary(features), graph.sizes), graph.sizes)


class EdgeConvolution(nn.Module):
    """An MLP on each edge's (neighbour - point, point), then the maximum over a point's edges."""

    def __init__(self, inputs: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.first = nn.Linear(2 * inputs, widths[0], bias=False)
        self.edge_max = EdgeMax(widths, leak=_LEAK)

    def forward(self, features: Tensor, edges: Tensor) -> Tensor:
        by_offset, by_point = self.first.weight.chunk(2, 1)
        with torch.autocast(features.device.type, enabled=False):  # neighbours differ only a little
            features = features.to(by_offset.dtype)
            sent, own = F.linear(features, by_offset), F.linear(features, by_offset - by_point)
        return self.edge_max(sent, own, edges)


@torch.no_grad()
def feature_neighbours(features: Tensor, sizes: Sequence[int], count: int) -> Tensor:
    """(N, count): the rows nearest to each row within its sample. Trees are no help in so many dimensions."""
    found, start = [], 0
    with torch.autocast(features.device.type, enabled=False):
        for sample in features.float().split(list(sizes)):
            sample = sample - sample.mean(0)
            squares, columns = sample.square().sum(1), torch.arange(count) % len(sample)
            for rows in sample.split(max(1, _MOST_PAIRS // len(sample))):
                distances = torch.addmm(squares, rows, sample.T, alpha=-2)
                nearest = distances.topk(min(count, len(sample)), largest=False, sorted=False).indices
                found.append(nearest[:, columns].int() + start)
            start += len(sample)
    return torch.cat(found)
