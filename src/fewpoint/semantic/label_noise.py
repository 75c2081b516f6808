"""Telling a mistaken click from a correction, by how each label looks to a smooth fit that leaves it out.

A correction names a class that the others make plausible, though they favour another. A wrong click names
any class at all. A mixture of the two is fitted to the labels, so that careful ones are all trusted.
"""

from dataclasses import dataclass

import numpy as np
import torch

FEWEST = 4
"""Of a class with fewer labels, too little is left to tell a user that one looks mistaken."""
MOST_NOISE = 0.1
_SHARPEST = 14
_UNLIKELY = 0.03  # as a share of the chance that a blind guess would give


@dataclass(frozen=True, eq=False)
class LabelCheck:
    """What the other labels make of each.

    Attributes:
        probabilities: (M, classes).
        trust: (M,) the chance that it is right.
    """

    probabilities: np.ndarray
    trust: np.ndarray

    def doubtful(self, target: np.ndarray) -> np.ndarray:
        """The rows whose class is all but ruled out, the worst first."""
        chance = self.probabilities[np.arange(len(target)), target] * self.probabilities.shape[1]
        rows = np.flatnonzero((chance < _UNLIKELY) & (np.bincount(target)[target] >= FEWEST))
        return rows[np.argsort(chance[rows], kind="stable")]


def check_labels(scores: torch.Tensor, target: np.ndarray, testable: np.ndarray) -> LabelCheck:
    """Fit the rate of wrong labels, and the sharpness of the (M, classes) left-out `scores`, by EM.

    A label and a half is taken off the rate. So a lone surprise is believed, and only several are noise.
    """
    tempered = (torch.arange(1.0, _SHARPEST + 1)[:, None, None] * scores.T).softmax(1).numpy()
    given = tempered[:, target, np.arange(len(target))][:, testable].astype(np.float64)
    other, rate, count = (1 - given) / (scores.shape[1] - 1), 0.05, max(1, given.shape[1])
    for _ in range(8):
        likelihood = (1 - rate) * given + rate * other
        best = int(np.log(likelihood).sum(1).argmax())
        wrong = float((rate * other[best] / likelihood[best]).sum())
        rate = min(max(wrong / count, 1e-3), MOST_NOISE)
    rate, trust = min(max((wrong - 1.5) / count, 0), MOST_NOISE), np.ones(len(target))
    trust[testable] -= rate * other[best] / ((1 - rate) * given[best] + rate * other[best] + 1e-300)
    return LabelCheck(tempered[best].T, trust)
