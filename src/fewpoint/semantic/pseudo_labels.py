"""Pseudo-labels: a guess, spread over the surface and sharpened, with its priors kept."""

import numpy as np
import torch

from fewpoint.geometry.neighbours import PointTree
from fewpoint.methods.priors import align

NEIGHBOURS = 12
LIKENESS = 0.3
"""Neighbours whose features differ by about this much, squared, stop sharing their classes."""
CLICK_WEIGHT, SPREAD, ROUNDS = 5.0, 0.9, 5


class PseudoLabeller:
    """A graph that joins each unlabelled point to the points nearby, labelled or not, that look like it.

    Args:
        cells: (U + M, 3) positions of the unlabelled points and then the labelled ones.
        features: (U + M, F) their rows, scaled by how much each feature matters.
        known: (M, C) one-hot classes.
        trust: (M,) from 0 to 1, the chance that each of those is right.
    """

    def __init__(self, cells: np.ndarray, features: np.ndarray, known: np.ndarray, trust: np.ndarray) -> None:
        count = len(cells) - len(known)
        near = PointTree(cells).nearest(cells[:count], NEIGHBOURS)[0].astype(np.int64)
        near[:, 0] = np.arange(count)
        squares = np.einsum("ij,ij->i", features, features)
        dots = np.stack([np.einsum("ij,ij->i", features[:count], features.take(j, 0)) for j in near.T], 1)
        distance = np.maximum(squares[:count, None] + squares[near] - 2 * dots, 0)
        distance[:, 0] = 0
        weights = np.exp(-distance / LIKENESS) * np.r_[np.ones(count), CLICK_WEIGHT * trust][near]
        self._weights = torch.from_numpy(
            (SPREAD * weights / weights.sum(1, keepdims=True)).astype(np.float32)
        )
        self._near, self._known = torch.from_numpy(near), torch.from_numpy(known)

    def label(self, guess: np.ndarray) -> np.ndarray:
        """(U, C) targets from (U, C) probabilities. Classes keep their shares, or small ones would erode."""
        spread = own = torch.from_numpy(guess)
        for _ in range(ROUNDS):
            around = torch.nn.functional.embedding_bag(
                self._near, torch.cat([spread, self._known]), mode="sum", per_sample_weights=self._weights
            )
            spread = around.add_(own, alpha=1 - SPREAD)
        return align(spread.numpy() ** 2 + np.float32(1e-12), guess.mean(0))
