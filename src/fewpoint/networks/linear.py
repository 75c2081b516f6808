"""A linear layer that predicts as fast as the CPU can.

On a CPU, torch multiplies with MKL, which leaves the widest instructions of AMD processors unused. The same
product as a 1 × 1 convolution goes to oneDNN, which uses them on any make: up to twice as fast.
"""

import torch
from torch import Tensor, nn

_FEWEST_ROWS = 2048  # for fewer, compiling a kernel for the shape costs more than it saves


def linear(rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """As `torch.nn.functional.linear`."""
    suits = rows.is_cpu and rows.dtype == torch.float32 and rows.ndim == 2 and len(rows) >= _FEWEST_ROWS
    if torch.is_grad_enabled() or not suits or not torch.backends.mkldnn.is_available():
        return nn.functional.linear(rows, weight, bias)
    image = rows.contiguous().view(1, len(rows), 1, -1).permute(0, 3, 1, 2)  # channels last, with no copy
    image = torch.mkldnn_convolution(image, weight[..., None, None], bias, (0, 0), (1, 1), (1, 1), 1)
    return image[0, :, :, 0].T


class Linear(nn.Linear):
    def forward(self, rows: Tensor) -> Tensor:
        return linear(rows, self.weight, self.bias)
