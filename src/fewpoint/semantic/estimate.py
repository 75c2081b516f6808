"""How accurate a model is on a scan's points, told from how many of them lie near a border between classes.

Held-out clicks cannot tell that: easy ones flatter a model, and corrections are chosen for being wrong.
"""

from dataclasses import dataclass
from math import exp, log, sqrt

import numpy as np

SLOPE, INTERCEPT = 1.23, -2.88
"""The log-odds of being right, from those of the mean confidence at twice the classifier's sharpness."""
SPREAD, SPREAD_OF_ONE = 0.6, 3.6
"""The interval's half width in log-odds is the first, plus the second over the root of the clicks."""
MOST_UNTESTED = 0.2
"""The largest share of a scan that may lie in classes with a single label."""
_Z = 1.96


@dataclass(frozen=True)
class Estimate:
    """The share of points that get the right class, with its 95% interval.

    `clicks` is what the labels behind it count for: those that lie together count for less.
    """

    accuracy: float
    clicks: int
    low: float
    high: float

    @classmethod
    def of_sample(cls, accuracy: float, clicks: int) -> "Estimate":
        """With Wilson's interval, for a share that was counted on this many points."""
        middle, half = (
            accuracy * clicks + _Z**2 / 2,
            _Z * sqrt(accuracy * (1 - accuracy) * clicks + _Z**2 / 4),
        )
        return cls(accuracy, clicks, (middle - half) / (clicks + _Z**2), (middle + half) / (clicks + _Z**2))


def estimate_accuracy(logits: np.ndarray, clicks: float) -> Estimate:
    """From the (U, classes) logits of points drawn evenly, and the labels' total weight."""
    odds = INTERCEPT + SLOPE * _log_odds(min(_confidence(2 * logits), 0.9985))
    odds, half = max(odds, _log_odds(1 / logits.shape[1])), SPREAD + SPREAD_OF_ONE / sqrt(clicks)
    accuracy, low, high = (1 / (1 + exp(-each)) for each in (odds, odds - half, odds + half))
    return Estimate(accuracy, max(1, round(clicks)), low, high)


def is_testable(logits: np.ndarray, labels: np.ndarray) -> bool:
    """Whether most points fall in classes with more than one label. `labels` counts each class's."""
    return bool(np.mean(labels[logits.argmax(1)] < 2) <= MOST_UNTESTED)


def calibration(logits: np.ndarray, accuracy: float) -> float:
    """The factor on the logits, from 0.1 to 2, at which the mean confidence is the accuracy."""
    factors = np.geomspace(0.1, 2, 14)
    return float(np.interp(accuracy, [_confidence(logits * factor) for factor in factors.tolist()], factors))


def _confidence(logits: np.ndarray) -> float:
    by_class = np.ascontiguousarray(logits.T)
    return float(np.mean(1 / np.exp(by_class - by_class.max(0)).sum(0), dtype=np.float64))


def _log_odds(chance: float) -> float:
    return log(chance / (1 - chance))
