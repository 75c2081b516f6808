"""Pseudo-labels: a guess, spread over the surface and sharpened, with its priors kept."""

import numpy as np
import torch

from fewpoint.geometry.neighbours import PointTree
from fewpoint.methods.priors import align

NEIGHBOURS = 12
LIKENESS = 0.15
"""Neighbours whose embeddings differ by about this much, squared, stop sharing their classes."""
SPREAD, ROUNDS, SHARPENING = 0.8, 4, 1.6


class PseudoLabeller:
    """A graph that joins each of some points to those nearby that look like it."""

    def __init__(self, embeddings: torch.Tensor, positions: torch.Tensor) -> None:
        local = (positions - positions.median(0).values).numpy()
        self._near = torch.from_numpy(PointTree(local).nearest(local, NEIGHBOURS)[0].astype(np.int64))
        self._near[:, 0] = torch.arange(len(local))
        self._unlikeness = (embeddings[:, None] - embeddings[self._near]).square().sum(2)

    def label(self, guess: np.ndarray) -> np.ndarray:
        """(U, C) targets from (U, C) probabilities. Classes keep their shares, or small ones would erode."""
        spread = self.spread(guess, SPREAD, ROUNDS, LIKENESS)
        return align(spread**SHARPENING + np.float32(1e-12), guess.mean(0), rounds=8)

    def spread(self, values: np.ndarray, share: float, rounds: int, likeness: float) -> np.ndarray:
        """Label propagation of (U, C) float32 values, which take this `share` from their neighbours."""
        weights = (self._unlikeness / -likeness).exp()
        weights = share * weights / weights.sum(1, keepdim=True)
        spread = own = torch.from_numpy(values)
        for _ in range(rounds):
            around = torch.nn.functional.embedding_bag(
                self._near, spread, mode="sum", per_sample_weights=weights
            )
            spread = around.add_(own, alpha=1 - share)
        return spread.numpy()
