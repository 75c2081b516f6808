"""Batch norm for the point backbones."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class Norm(nn.BatchNorm1d):
    """Batch norm over rows, which also takes a single row, as the top level of a tiny sample is.

    Attributes:
        shared: Whether training takes its statistics over all processes of the group, so that a batch means
            the same on eight GPUs as on one. They must then all run the network, forward and backward.
    """

    shared = False
    running_mean: Tensor
    running_var: Tensor
    momentum: float

    def forward(self, values: Tensor) -> Tensor:
        if self.training and (self.shared or len(values) == 1):
            variance, mean = torch.var_mean(values.to(self.weight.dtype), 0, correction=0)
            scale, shift = self.coefficients(mean, variance, len(values))
            return torch.addcmul(shift, values, scale)
        return F.batch_norm(
            values, self.running_mean, self.running_var, self.weight, self.bias, self.training
        )

    def coefficients(self, mean: Tensor, variance: Tensor, count: int) -> tuple[Tensor, Tensor]:
        """The (C,) scale and shift for `count` rows with these statistics, which training also records."""
        if self.training:
            correction: Tensor | float = count / max(count - 1, 1)
            if self.shared:
                mean, variance, correction = _over_processes(mean, variance, count)
            with torch.no_grad():
                self.running_mean.lerp_(mean, self.momentum)
                self.running_var.lerp_(variance * correction, self.momentum)
        else:
            mean, variance = self.running_mean, self.running_var
        scale = self.weight * torch.rsqrt(variance + self.eps)
        return scale, self.bias - mean * scale


def share_norms(network: nn.Module) -> None:
    """Make every `Norm` in `network` shared."""
    for module in network.modules():
        if isinstance(module, Norm):
            module.shared = True


def _over_processes(mean: Tensor, variance: Tensor, count: int) -> tuple[Tensor, Tensor, Tensor]:
    """The pooled mean and variance, and the factor that makes the latter unbiased."""
    precise = mean.double()
    rows, total, square = _Sum.apply(
        count * torch.stack([torch.ones_like(precise), precise, variance + precise**2])
    )
    pooled = total / rows, (square / rows - (total / rows) ** 2).clamp(min=0), rows / (rows - 1)
    return pooled[0].to(mean.dtype), pooled[1].to(mean.dtype), pooled[2].to(mean.dtype)


class _Sum(torch.autograd.Function):
    """The sum over all processes, whose gradient is the sum of theirs."""

    @staticmethod
    def forward(ctx: Any, values: Tensor) -> Tensor:
        total = values.clone(memory_format=torch.contiguous_format)
        torch.distributed.all_reduce(total)
        return total

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        return _Sum.apply(gradient)
