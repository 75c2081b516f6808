"""How accurate a model is likely to be, judged by labels that it was not trained on."""

from dataclasses import dataclass
from math import sqrt

_Z = 1.96


@dataclass(frozen=True)
class Estimate:
    """The share of held-out clicks that were predicted right, with its 95% Wilson interval.

    It describes points like the clicks. Clicks in easy places flatter a model, and clicks spread evenly over
    the classes count rare ones more than the scan does.

    `clicks` counts those of a class that lie together as one.
    """

    accuracy: float
    clicks: int

    @property
    def low(self) -> float:
        return self._bound(-1)

    @property
    def high(self) -> float:
        return self._bound(1)

    def _bound(self, side: int) -> float:
        p, n = self.accuracy, self.clicks
        return (p * n + _Z**2 / 2 + side * _Z * sqrt(p * (1 - p) * n + _Z**2 / 4)) / (n + _Z**2)
