"""Clicks that look mistaken: those whose class a model trained on the other clicks all but rules out."""

import numpy as np

from fewpoint.pipeline.cached import CachedRows

_FEWEST = 4  # of a class with fewer clicks, too little is left to judge by
_UNLIKELY = 0.03  # as a share of the chance that a blind guess would give


def doubtful_clicks(
    cached: CachedRows, clicks: np.ndarray, target: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Which of the (K,) `clicks` look mistaken, the worst first, and the classes that they look like."""
    counts = np.bincount(target)
    if np.count_nonzero(counts) < 2 or counts.max() < _FEWEST:
        return np.zeros(0, np.int64), np.zeros(0, np.int64)
    probabilities = cached.held_out(clicks, target)
    chance = probabilities[np.arange(len(target)), target] * len(counts)
    doubted = np.flatnonzero((chance < _UNLIKELY) & (counts[target] >= _FEWEST))
    doubted = doubted[np.argsort(chance[doubted], kind="stable")]
    return doubted, probabilities[doubted].argmax(1)
