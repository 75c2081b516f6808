"""The maximum over each point's edges, with the statistics that batch norm needs, in one pass.

A linear map of an edge from point i to its neighbour j can be written ``sent[j] - own[i]``, where both
terms are computed per point. On a CPU, the (points, neighbours, width) tensor of edges is then never stored.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from fewpoint.geometry.kernels import kernel, run_split

_GRAIN = 32  # channels a thread. Threads split channels, so that their sums need no locks and no fixed order.


def edge_values(sent: Tensor, own: Tensor, edges: Tensor) -> Tensor:
    """(M, K, C) from (N, C) `sent`, (M, C) `own` and (M, K) `edges`."""
    return sent.index_select(0, edges.flatten()).unflatten(0, edges.shape) - own.unsqueeze(1)


def pool_edges(sent: Tensor, own: Tensor, edges: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Of `edge_values`: each point's (M, C) maximum, and the (C,) mean and variance over all edges."""
    if sent.device.type == "cpu":
        return _FusedPool.apply(sent.contiguous(), own.contiguous(), edges)
    return plain_pool_edges(sent, own, edges)


def plain_pool_edges(sent: Tensor, own: Tensor, edges: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """`pool_edges` for any device."""
    values = edge_values(sent, own, edges)
    variance, mean = torch.var_mean(values, (0, 1), correction=0)
    return values.max(1).values, mean, variance


class _FusedPool(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, sent: Tensor, own: Tensor, edges: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        most, winner = torch.empty_like(own), torch.empty_like(own, dtype=torch.int32)
        sums = torch.zeros(2, own.shape[1], dtype=torch.float64)
        run_split(_pool, own.shape[1], *_arrays(sent, own, edges, most, winner, sums), grain=_GRAIN)
        mean, square = sums / edges.numel()
        mean, variance = mean.to(own.dtype), (square - mean**2).clamp(min=0).to(own.dtype)
        ctx.save_for_backward(sent, own, edges, winner, mean)
        return most, mean, variance

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, d_most: Tensor, d_mean: Tensor, d_variance: Tensor) -> tuple[Tensor, Tensor, None]:
        sent, own, edges, winner, mean = ctx.saved_tensors
        slope = 2 * d_variance / edges.numel()  # an edge of value v gets slope · v + offset
        offset = d_mean / edges.numel() - slope * mean
        d_most = d_most.contiguous()
        d_sent, d_own = torch.zeros_like(sent), -d_most
        arrays = _arrays(sent, own, edges, winner, d_most, slope, offset, d_sent, d_own)
        run_split(_spread, own.shape[1], *arrays, grain=_GRAIN)
        return d_sent, d_own, None


def _arrays(*tensors: Tensor) -> list[np.ndarray]:
    return [tensor.detach().numpy() for tensor in tensors]


@kernel
def _pool(
    start: int, stop: int, sent: np.ndarray, own: np.ndarray, edges: np.ndarray,
    most: np.ndarray, winner: np.ndarray, sums: np.ndarray,
) -> None:  # fmt: skip
    channels = range(np.uint64(start), np.uint64(stop))  # unsigned indices let the loops vectorise
    total, square = np.zeros(own.shape[1], own.dtype), np.zeros(own.shape[1], own.dtype)
    for i in range(len(edges)):
        for c in channels:
            most[i, c], winner[i, c] = -np.inf, edges[i, 0]
        for k in range(edges.shape[1]):
            j = edges[i, k]
            for c in channels:
                value = sent[j, c] - own[i, c]
                total[c] += value
                square[c] += value * value
                winner[i, c] = j if value > most[i, c] else winner[i, c]
                most[i, c] = max(value, most[i, c])
        for c in channels:
            sums[0, c] += total[c]
            sums[1, c] += square[c]
            total[c] = square[c] = 0


@kernel
def _spread(
    start: int, stop: int, sent: np.ndarray, own: np.ndarray, edges: np.ndarray, winner: np.ndarray,
    d_most: np.ndarray, slope: np.ndarray, offset: np.ndarray, d_sent: np.ndarray, d_own: np.ndarray,
) -> None:  # fmt: skip
    channels = range(np.uint64(start), np.uint64(stop))
    for i in range(len(edges)):
        for k in range(edges.shape[1]):
            j = edges[i, k]
            for c in channels:
                gradient = slope[c] * (sent[j, c] - own[i, c]) + offset[c]
                d_sent[j, c] += gradient
                d_own[i, c] -= gradient
        for c in channels:
            d_sent[winner[i, c], c] += d_most[i, c]
