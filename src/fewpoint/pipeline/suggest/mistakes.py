"""Clicks that look mistaken: those whose class a model trained on the other clicks all but rules out."""

import numpy as np

from fewpoint.pipeline.cached import CachedRows

_FOLDS = 4
_FEWEST = 4  # of a class with fewer clicks, too little is left to judge by
_UNLIKELY = 0.03  # as a share of the chance that a blind guess would give


def doubtful_clicks(
    cached: CachedRows, clicks: np.ndarray, target: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Which of the (K,) `clicks` look mistaken, the worst first, and the classes that they look like."""
    counts = np.bincount(target)
    if np.count_nonzero(counts) < 2 or counts.max() < _FEWEST:
        return np.zeros(0, np.int64), np.zeros(0, np.int64)
    fold = np.argsort(np.argsort(target, kind="stable")) % _FOLDS
    fold[counts[target] < _FEWEST] = -1
    chance, guess = np.ones(len(clicks)), target.copy()
    for held in (fold == number for number in range(_FOLDS)):
        probabilities = cached.learn(clicks[~held], target[~held], clicks[held])
        chance[held], guess[held] = (
            probabilities[np.arange(held.sum()), target[held]],
            probabilities.argmax(1),
        )
    worst = np.argsort(chance, kind="stable")[
        : np.count_nonzero(chance < _UNLIKELY / np.count_nonzero(counts))
    ]
    return worst, guess[worst]
