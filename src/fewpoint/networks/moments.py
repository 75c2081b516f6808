"""The default backbone: one linear map of a point's row of moment features."""

import torch
from torch import Tensor, nn


class MomentBackbone(nn.Module):
    """Maps (..., features) rows to (..., width). It holds the rows' normalisation, so the model file does too."""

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
        return nn.functional.linear(rows, weight, self.linear.bias - weight @ self.centre)
