"""Running layers over a long table a few rows at a time."""

from collections.abc import Callable
from typing import cast

import numpy as np
import torch
from torch import Tensor

CPU_ROWS = 4096
"""About as many as stay in a core's cache."""


def rowwise(function: Callable[[slice], Tensor], table: Tensor) -> Tensor:
    """``function(slice(None))``, where `function` gives a row for each of the `table`'s rows in a slice.

    To predict on a CPU it is called for one part after another. What it makes on the way is then small and of
    one size, which is quicker, and does not riddle the heap with holes.
    """
    if torch.is_grad_enabled() or not table.is_cpu or len(table) <= CPU_ROWS:
        return function(cast(slice, ...))  # the gradient of a slice would be copied into zeros
    first = function(slice(CPU_ROWS))
    memory = np.empty((len(table), first[0].nbytes), np.uint8)  # unlike torch, numpy asks for huge pages
    out = torch.from_numpy(memory).view(first.dtype).view(len(table), *first.shape[1:])
    out[:CPU_ROWS] = first
    for start in range(CPU_ROWS, len(table), CPU_ROWS):
        part = slice(min(start, len(table) - CPU_ROWS), start + CPU_ROWS)
        out[part] = function(part)
    return out
