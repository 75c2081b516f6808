"""The maximum over each point's neighbours, without ever holding the (points, neighbours, width) tensor."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from fewpoint.geometry.kernels import kernel, run_split


def gather_max(values: Tensor, neighbours: Tensor) -> Tensor:
    """``values[neighbours].amax(1)``, whose gradient goes to the first neighbour that holds each maximum.

    Args:
        values: (N, C).
        neighbours: (M, K) int32 or int64 rows of `values`.
    """
    if values.device.type == "cpu" and values.dtype == torch.float32:
        return _GatherMax.apply(values, neighbours)
    with torch.no_grad():
        best, winners = values[neighbours[:, 0]], neighbours[:, :1].expand(-1, values.shape[1])
        for column in neighbours.T[1:]:
            rival = values[column]
            best, winners = torch.maximum(best, rival), torch.where(rival > best, column[:, None], winners)
    return values.gather(0, winners.long())


class _GatherMax(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor, neighbours: Tensor) -> Tensor:
        table = neighbours.contiguous().numpy()
        if table.size and not (table.min() >= 0 and table.max() < len(values)):
            raise IndexError(f"neighbours must be rows of the {len(values)} values")
        best = values.new_empty(len(table), values.shape[1])
        ctx.winners = np.empty(best.shape, np.uint32) if ctx.needs_input_grad[0] else None
        ctx.rows = len(values)
        arrays = values.detach().contiguous().numpy(), table, best.numpy(), ctx.winners
        run_split(_gather, len(table), *arrays, grain=16384)
        return best

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        of_values = gradient.new_zeros(ctx.rows, gradient.shape[1])
        _scatter(gradient.contiguous().numpy(), ctx.winners, of_values.numpy())
        return of_values, None


@kernel
def _gather(
    start: int, stop: int, values: np.ndarray, table: np.ndarray, best: np.ndarray, winners: np.ndarray | None
) -> None:
    for i in range(start, stop):
        row = np.uint32(table[i, 0])
        for c in range(values.shape[1]):
            best[i, c] = values[row, c]
            if winners is not None:
                winners[i, c] = row
        for k in range(1, table.shape[1]):
            row = np.uint32(table[i, k])
            if row == table[i, 0]:  # short rows are padded with their first
                continue
            for c in range(values.shape[1]):
                rival, leader = values[row, c], best[i, c]
                best[i, c] = rival if rival > leader else leader
                if winners is not None:
                    winner = winners[i, c]
                    winners[i, c] = row if rival > leader else winner


@kernel
def _scatter(gradient: np.ndarray, winners: np.ndarray, of_values: np.ndarray) -> None:
    for i in range(len(gradient)):
        for c in range(gradient.shape[1]):
            of_values[winners[i, c], c] += gradient[i, c]
