"""The layers that the point backbones share. Each applies its first linear map before it gathers."""

from collections.abc import Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fewpoint.networks.points.edges import edge_values, pool_edges
from fewpoint.networks.points.graph import SampledLevel
from fewpoint.networks.points.norm import Norm


def mlp(widths: Sequence[int], *, leak: float = 0.0, last_activation: bool = True) -> nn.Sequential:
    """Linear map, batch norm and ReLU from each width to the next."""
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        layers += [nn.Linear(inputs, outputs, bias=False), Norm(outputs), _activation(leak)]
    return nn.Sequential(*(layers if last_activation else layers[:-1]))


def _activation(leak: float) -> nn.Module:
    return nn.LeakyReLU(leak, inplace=True) if leak else nn.ReLU(inplace=True)


def sample_max(features: Tensor, sizes: Sequence[int]) -> Tensor:
    """(samples, C): the maximum over each sample's rows of (N, C)."""
    return torch.stack([part.max(0).values for part in features.split(list(sizes))])


class WithSample(nn.Module):
    """An MLP on each point's features beside its sample's, mapping the latter once a sample."""

    def __init__(self, point: int, sample: int, widths: Sequence[int], *, leak: float = 0.0) -> None:
        super().__init__()
        self.sample = nn.Linear(sample, widths[0], bias=False)
        self.mlp = mlp([point, *widths], leak=leak, last_activation=False)

    def forward(self, points: Tensor, samples: Tensor, sizes: Sequence[int]) -> Tensor:
        parts = zip(self.mlp[0](points).split(list(sizes)), self.sample(samples), strict=True)
        return self.mlp[1:](torch.cat([part + row for part, row in parts]))


class EdgeMax(nn.Module):
    """An MLP on every edge, then the maximum over each point's edges.

    The caller has applied the first linear map, to `widths[0]`, in the form that `edge_values` takes.
    """

    def __init__(self, widths: Sequence[int], *, leak: float = 0.0) -> None:
        super().__init__()
        self.norm, self.activation = Norm(widths[0]), _activation(leak)
        self.rest = mlp(widths, leak=leak, last_activation=False)

    def forward(self, sent: Tensor, own: Tensor, edges: Tensor) -> Tensor:
        if not self.rest:
            return self.activation(self._one_layer(sent.to(own.dtype), own, edges))
        values = self.rest(self.activation(self.norm(edge_values(sent, own, edges).flatten(0, 1))))
        return self.activation(values.unflatten(0, edges.shape).max(1).values)

    def _one_layer(self, sent: Tensor, own: Tensor, edges: Tensor) -> Tensor:
        """Batch norm keeps or reverses the order of a channel's values, so the maximum can come first."""
        sign = torch.where(self.norm.weight < 0, -1.0, 1.0)
        most, mean, variance = pool_edges(sent * sign, own * sign, edges)
        scale, shift = self.norm.coefficients(mean * sign, variance, edges.numel())
        return torch.addcmul(shift, most, scale * sign)


class BallLayer(nn.Module):
    """PointNet++'s set abstraction: an MLP on each neighbour's offset and features, then the maximum."""

    def __init__(self, inputs: int, widths: Sequence[int], radius: float) -> None:
        super().__init__()
        self.radius = radius
        self.first = nn.Linear(3 + inputs, widths[0], bias=False)
        self.edge_max = EdgeMax(widths)

    def forward(self, features: Tensor, xyz: Tensor, centres: Tensor, edges: Tensor) -> Tensor:
        """(M, width) for (M, 3) `centres`, whose (M, K) `edges` lead to the rows of `features` and `xyz`."""
        sent = F.linear(features, self.first.weight[:, 3:])
        with torch.autocast(xyz.device.type, enabled=False):  # offsets are small differences of positions
            by_place = self.first.weight[:, :3].T / self.radius
            own = centres @ by_place
            sent = sent + (own if centres is xyz else xyz @ by_place)
        return self.edge_max(sent, own, edges)


class Upsample(nn.Module):
    """PointNet++'s feature propagation: an MLP on a point's features and those interpolated from above."""

    def __init__(self, fine: int, coarse: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.fine = fine
        self.mlp = mlp([fine + coarse, *widths])

    def forward(self, fine: Tensor, coarse: Tensor, level: SampledLevel) -> Tensor:
        weight = self.mlp.get_parameter("0.weight")
        coarse = F.linear(coarse, weight[:, self.fine :]).to(level.weights.dtype)
        spread = F.embedding_bag(level.sources, coarse, per_sample_weights=level.weights, mode="sum")
        return self.mlp[1:](F.linear(fine, weight[:, : self.fine]) + spread)
