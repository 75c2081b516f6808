"""A linear map of a point's row of moment features."""

import torch
from torch import Tensor, nn

from fewpoint.networks.linear import linear


class MomentBackbone(nn.Module):
    """Maps (..., features) rows to (..., width). The rows' normalisation is part of its state."""

    centre: Tensor
    gain: Tensor

    def __init__(self, features: int, width: int) -> None:
        super().__init__()
        self.width = width
        self.linear = nn.Linear(features, width)
        self.register_buffer("centre", torch.zeros(features))
        self.register_buffer("gain", torch.ones(features))

    def forward(self, rows: Tensor) -> Tensor:
        weight = self.linear.weight * self.gain  # normalising the weights spares a pass over the rows
        return linear(rows, weight, self.linear.bias - weight @ self.centre)


class Ensemble(nn.ModuleList):
    """Networks that were trained apart on the same rows. Its (..., classes) logits are the mean of theirs."""

    def forward(self, rows: Tensor) -> Tensor:
        first, *others = (network(rows).logits for network in self)
        return sum(others, first) / len(self) if others else first
