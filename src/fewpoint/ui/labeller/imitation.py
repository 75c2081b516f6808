"""Choosing a few clicks from which the learner gives nearly a given prediction."""

from collections.abc import Callable

import numpy as np

_LEAST_SHARE, _UNSURE_SHARE = 0.003, 0.1
_FIRST_CLICKS, _ROUNDS, _CORRECTIONS = 5, 8, 6


def imitating_clicks(
    classes: np.ndarray,
    confidence: np.ndarray,
    learn: Callable[[np.ndarray], np.ndarray],
    rng: np.random.Generator,
) -> np.ndarray:
    """Click as a person would: a few points of each class, and then on what comes out wrong.

    Rare classes and the least sure points of each are left alone.

    Args:
        classes, confidence: (N,) the prediction at an even sample of the scan.
        learn: Gives the (N,) classes that follow from clicks on some of those rows.
    """
    sure, firsts = np.zeros(len(classes), bool), []
    for each in np.unique(classes):
        if (own := classes == each).mean() >= _LEAST_SHARE:
            own &= confidence >= np.quantile(confidence[own], _UNSURE_SHARE)
            sure |= own
            firsts.append(rng.permutation(np.flatnonzero(own))[:_FIRST_CLICKS])
    rows = np.concatenate(firsts)
    for _ in range(_ROUNDS if len(firsts) > 1 else 0):
        wrong = np.setdiff1d(np.flatnonzero(sure & (learn(rows) != classes)), rows)
        rows = np.r_[rows, rng.permutation(wrong)[:_CORRECTIONS]]
    return rows
