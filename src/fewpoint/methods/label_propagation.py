"""Label propagation over a complete graph, in closed form (Zhou et al. 2004)."""

import math
from typing import Any

import torch
from torch import Tensor

from fewpoint.core.errors import FewpointError
from fewpoint.core.settings import require


def propagate(embeddings: Tensor, seeds: Tensor, alpha: float = 0.99, sigma: float = 1.0) -> Tensor:
    """Spread `seeds` over the graph of `embeddings`: (I - αL)⁻¹ seeds.

    L = D^-½ W D^-½, where Wᵢⱼ = exp(-‖fᵢ - fⱼ‖ / 2σ²) and D holds W's row sums. The result is the limit of
    Y ← αLY + (1 - α) seeds, divided by 1 - α. It is differentiable once in both tensors, also where points
    coincide. Half precision is computed, and returned, as float32.

    Args:
        embeddings: (..., N, H).
        seeds: (..., N, C), usually one-hot rows for labelled points and zeros for the others.
        alpha: How far labels spread, from 0 up to but not including 1.
        sigma: The width of the kernel.

    Returns:
        (..., N, C) scores.
    """
    require(0 <= alpha < 1, "alpha", alpha, "at least 0 and below 1")
    require(sigma > 0, "sigma", sigma, "above 0")
    if embeddings.ndim < 2 or embeddings.shape[:-1] != seeds.shape[:-1]:
        raise FewpointError(
            "propagate needs embeddings (..., N, H) and seeds (..., N, C), "
            f"not {tuple(embeddings.shape)} and {tuple(seeds.shape)}."
        )
    dtype = torch.promote_types(embeddings.dtype, torch.float32)
    graphs, points = math.prod(seeds.shape[:-2]), seeds.shape[-2]
    with torch.autocast(embeddings.device.type, enabled=False):
        scores = _Propagate.apply(
            embeddings.to(dtype).reshape(graphs, points, embeddings.shape[-1]),
            seeds.to(dtype).reshape(graphs, points, seeds.shape[-1]),
            alpha,
            0.5 / sigma**2,
        )
    return scores.reshape(seeds.shape)


def _distances(centred: Tensor) -> Tensor:
    """(B, N, N) distances by one matrix product. Those within its rounding error of zero are exactly zero."""
    norms = centred.square().sum(-1, keepdim=True) * (1 - 8 * torch.finfo(centred.dtype).eps)
    ones = torch.ones_like(norms)
    squares = torch.cat([centred, norms, ones], -1) @ torch.cat([-2 * centred, ones, norms], -1).mT
    squares.diagonal(dim1=-2, dim2=-1).zero_()
    return squares.clamp_(min=0).sqrt_()


def _solve(factor: Tensor, root: Tensor, right: Tensor) -> Tensor:
    """(I - αL)⁻¹ right, from the Cholesky factor of D - αW and the root of D."""
    half = torch.linalg.solve_triangular(factor, root * right, upper=False)
    return root * torch.linalg.solve_triangular(factor.mT, half, upper=True)


class _Propagate(torch.autograd.Function):
    """I - αL is symmetric positive definite, so one Cholesky factor serves the forward and backward pass."""

    @staticmethod
    def forward(ctx: Any, embeddings: Tensor, seeds: Tensor, alpha: float, rate: float) -> Tensor:
        centred = embeddings - embeddings.mean(-2, keepdim=True)
        distances = _distances(centred)
        # Weights below ε² change nothing, but would fill the factor with slow subnormal numbers.
        floor = 2 * math.log(torch.finfo(centred.dtype).eps)
        weights = distances.mul(-rate).clamp_(min=floor).exp_()
        degree = weights.sum(-1, keepdim=True)
        slopes = torch.div(weights, distances, out=distances).nan_to_num_(nan=math.nan, posinf=0.0)
        system = weights.mul_(-alpha)
        system.diagonal(dim1=-2, dim2=-1).add_(degree.squeeze(-1))
        # The transpose is the same matrix in LAPACK's order, so it is factored where it lies.
        info = torch.empty(len(system), dtype=torch.int32, device=system.device)
        factor, _ = torch.linalg.cholesky_ex(system.mT, out=(system.mT, info))
        scores = _solve(factor, degree.sqrt(), seeds)
        ctx.save_for_backward(centred, seeds, slopes, degree, factor, scores)
        ctx.alpha, ctx.rate = alpha, rate
        return scores

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor, None, None]:
        centred, seeds, slopes, degree, factor, scores = ctx.saved_tensors
        with torch.autocast(centred.device.type, enabled=False):
            root = degree.sqrt()
            of_seeds = _solve(factor, root, gradient)
            if not ctx.needs_input_grad[0]:
                return None, of_seeds, None, None
            # αL·scores = scores - seeds, and likewise for of_seeds, so D's gradient needs no N² work.
            through_l = of_seeds * (scores - seeds) + scores * (of_seeds - gradient)
            of_degree = through_l.sum(-1, keepdim=True) / (-2 * degree)
            a, b, ones = ctx.alpha * of_seeds / root, scores / root, torch.ones_like(degree)
            # W's gradient plus its transpose has rank 2C + 2.
            pulls = torch.cat([a, b, of_degree, ones], -1) @ torch.cat([b, a, ones, of_degree], -1).mT
            pulls.mul_(slopes)
            of_embeddings = ctx.rate * (pulls @ centred - pulls.sum(-1, keepdim=True) * centred)
        return of_embeddings, of_seeds, None, None
