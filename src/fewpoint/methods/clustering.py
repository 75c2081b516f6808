"""Flat-kernel mean shift by matrix products over slabs of the points, with seeds that merge as they meet."""

from functools import reduce

import torch
from torch import Tensor

from fewpoint.core.errors import FewpointError
from fewpoint.core.settings import require

_SEEDS_AT_ONCE, _POINTS_AT_ONCE = 128, 8192
_MOST_SEEDS = 4096
_COVER_RADIUS, _MET, _TOLERANCE = 0.75, 0.02, 1e-3  # in bandwidths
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
        points = points @ torch.linalg.eigh(points.T @ points)[1].flip(1)  # the widest axis first
        lifted = _lift(points)
        modes, density = _shift(_seeds(lifted), lifted[points[:, 0].argsort()])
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


def _seeds(lifted: Tensor) -> Tensor:
    """Every point or, of very many, an even sample and enough others that each point has a seed nearby."""
    kept: list[Tensor] = []
    while len(lifted):
        stride = -(-len(lifted) // (_SEEDS_AT_ONCE if kept else _MOST_SEEDS))
        kept.append(lifted[::stride, :-2].clone())
        if stride == 1:
            break
        uncovered = _nearest(lifted, kept[-1])[0] > _COVER_RADIUS**2
        uncovered[::stride] = False
        lifted = lifted[uncovered]
    return torch.cat(kept)


def _shift(seeds: Tensor, lifted: Tensor) -> tuple[Tensor, Tensor]:
    """Move each seed to the mean of its window until it rests. Returns the modes and their counts.

    `lifted` ascends in its first column, so neighbouring seeds need only a slab of it.
    """
    along, modes, density = lifted[:, 0].contiguous(), [], []
    for step in range(_MAX_SHIFTS):
        seeds, sums = seeds[seeds[:, 0].argsort()], []
        for some in seeds.split(_SEEDS_AT_ONCE):
            low, high = torch.searchsorted(
                along, torch.stack([some[0, 0] - 1.01, some[-1, 0] + 1.01])
            ).tolist()
            parts = lifted[low:high].split(_POINTS_AT_ONCE)
            sums.append(reduce(torch.add, (_squares(part, some).le_(1).T @ part for part in parts)))
        totals = torch.cat(sums)
        counts = totals[:, -2:-1]
        after = torch.where(counts > 0, totals[:, :-2] / counts, seeds)
        moving = ((after - seeds).norm(dim=1) > _TOLERANCE) & (step + 1 < _MAX_SHIFTS)
        modes.append(after[~moving])
        density.append(counts[~moving, 0])
        seeds = after[moving]
        if not len(seeds):
            break
        seeds = _thin(seeds)
    return torch.cat(modes), torch.cat(density)


def _thin(seeds: Tensor) -> Tensor:
    """Drop seeds that have all but met an earlier one, since they would go the same way."""
    parts = seeds.split(_SEEDS_AT_ONCE)
    return torch.cat([part[~(_squares(_lift(part), part) < _MET**2).tril_(-1).any(1)] for part in parts])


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
