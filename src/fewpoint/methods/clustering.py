"""Flat-kernel mean shift, seeded from a cover of the points and shifted with matrix products."""

import torch
from torch import Tensor

from fewpoint.core.errors import FewpointError
from fewpoint.core.settings import require

_SEEDS_AT_ONCE = 256
_POINTS_AT_ONCE = 8192
_COVER_BATCH = 32
_COVER_RADIUS = 0.75  # in bandwidths
_TOLERANCE = 1e-3  # in bandwidths
_MAX_SHIFTS = 300


@torch.no_grad()
def mean_shift(embeddings: Tensor, bandwidth: float) -> Tensor:
    """Cluster points by the mode of their density that lies nearest.

    The rules are scikit-learn's: of two modes within one bandwidth the denser is kept, and every point joins
    a cluster. Beyond a few copies of the input, memory does not grow with the number of points.

    Args:
        embeddings: (N, H), finite.
        bandwidth: The radius of the kernel.

    Returns:
        (N,) int64 ids from 0, on the input's device, with the densest cluster first.
    """
    require(bandwidth > 0, "bandwidth", bandwidth, "above 0")
    if embeddings.ndim != 2:
        raise FewpointError(f"mean_shift needs embeddings of shape (N, H), not {tuple(embeddings.shape)}.")
    if not len(embeddings):
        return embeddings.new_zeros(0, dtype=torch.int64)
    points = embeddings.to(torch.promote_types(embeddings.dtype, torch.float32))
    points = (points - points.mean(0)) / bandwidth
    largest = points.abs().max()
    if not largest.isfinite():
        raise FewpointError("mean_shift needs finite embeddings, but some are NaN or infinite.")
    if largest > 100:  # distances by matrix product would be too coarse in single precision
        points = points.double()
    with torch.autocast(points.device.type, enabled=False):
        lifted = _lift(points)
        shifted = [_shift(seeds, lifted) for seeds in _cover(lifted).split(_SEEDS_AT_ONCE)]
        modes, density = (torch.cat(parts) for parts in zip(*shifted, strict=True))
        modes = _distinct(modes[density.argsort(descending=True, stable=True)])
        return _nearest(lifted, modes)[1].unique(return_inverse=True)[1]


def _lift(points: Tensor) -> Tensor:
    """Rows (x, 1, ‖x‖²), so that squared distances and sums of points are each one matrix product."""
    norms = points.square().sum(1, keepdim=True)
    return torch.cat([points, torch.ones_like(norms), norms], 1)


def _squares(lifted: Tensor, others: Tensor) -> Tensor:
    """(N, K) squared distances from lifted points to plain ones."""
    norms = others.square().sum(1, keepdim=True)
    return lifted @ torch.cat([-2 * others, norms, torch.ones_like(norms)], 1).T


def _nearest(lifted: Tensor, others: Tensor) -> tuple[Tensor, Tensor]:
    """Each point's squared distance to the nearest of `others`, and which that is."""
    best = lifted.new_full((len(lifted),), torch.inf)
    which = torch.zeros_like(best, dtype=torch.int64)
    for start in range(0, len(lifted), _POINTS_AT_ONCE):
        rows = slice(start, start + _POINTS_AT_ONCE)
        for first in range(0, len(others), _SEEDS_AT_ONCE):
            squares, column = _squares(lifted[rows], others[first : first + _SEEDS_AT_ONCE]).min(1)
            which[rows] = torch.where(squares < best[rows], column + first, which[rows])
            best[rows] = torch.minimum(squares, best[rows])
    return best, which


def _cover(lifted: Tensor) -> Tensor:
    """Some of the points, such that every point has one of them nearby."""
    seeds = []
    while len(lifted):
        stride = -(-len(lifted) // _COVER_BATCH)
        seeds.append(lifted[::stride, :-2].clone())
        uncovered = _nearest(lifted, seeds[-1])[0] > _COVER_RADIUS**2
        uncovered[::stride] = False
        lifted = lifted[uncovered]
    return torch.cat(seeds)


def _shift(seeds: Tensor, lifted: Tensor) -> tuple[Tensor, Tensor]:
    """Move each seed to the mean of its window until it rests. Returns the modes and their counts."""
    modes, density = seeds.clone(), seeds.new_zeros(len(seeds))
    moving = torch.arange(len(seeds), device=seeds.device)
    for _ in range(_MAX_SHIFTS):
        before = modes[moving]
        sums = before.new_zeros(len(before), lifted.shape[1])
        for part in lifted.split(_POINTS_AT_ONCE):
            sums.addmm_(_squares(part, before).le_(1).T, part)
        counts = sums[:, -2:-1]
        after = torch.where(counts > 0, sums[:, :-2] / counts, before)
        modes[moving], density[moving] = after, counts[:, 0]
        moving = moving[(after - before).norm(dim=1) > _TOLERANCE]
        if not len(moving):
            break
    return modes, density


def _distinct(modes: Tensor) -> Tensor:
    """The modes that have no earlier, kept mode within one bandwidth."""
    kept = modes[:0]
    for batch in modes.split(_SEEDS_AT_ONCE):
        lifted = _lift(batch)
        free = (_nearest(lifted, kept)[0] > 1).cpu().numpy()
        close = (_squares(lifted, batch) <= 1).cpu().numpy()
        for row in range(len(batch)):
            if free[row]:
                free[row + 1 :] &= ~close[row, row + 1 :]
        kept = torch.cat([kept, batch[torch.from_numpy(free).to(batch.device)]])
    return kept
