"""The prediction at the points that have been drawn, node by node."""

from collections.abc import Sequence

import numpy as np

from fewpoint.core.classes import MAX_CODE
from fewpoint.ui.class_list import LabelClass
from fewpoint.ui.labeller.points.scan_points import ScanPoints

GUESS = np.dtype([("number", "u2"), ("confidence", "u1"), ("described", "?"), ("model", "u4")])
"""A point's class number, or 0 until it has one; its confidence, out of 255; whether the session has its
features; and which of the learner's models gave it."""

NUMBERS = 1 << 16


def starting_number(code: int) -> int:
    """The number of a class of the built-in prediction or the given model."""
    return 1 + code


def own_number(label_class: LabelClass) -> int:
    """The number of one of the user's classes. Unlike its code, that does not change as others are added."""
    return 2 + MAX_CODE + label_class.id


class Guesses:
    """One thread puts and any may get.

    Attributes:
        version: Grows with each change.
        shares: For each class number that has been drawn, its share of the scan.
    """

    def __init__(self, points: ScanPoints) -> None:
        self._points, self.version = points, 0
        self._nodes: dict[int, np.ndarray] = {}
        self.shares: dict[int, float] = {}

    def get(self, nodes: Sequence[int]) -> np.ndarray:
        """The `GUESS`es of these nodes' points, end to end."""
        counts = self._points.nodes["count"]
        parts = (
            self._nodes[node] if node in self._nodes else np.zeros(counts[node], np.uint64) for node in nodes
        )
        return np.concatenate([np.zeros(0, np.uint64), *parts]).view(GUESS)

    def put(self, nodes: Sequence[int], guesses: np.ndarray, *, visible: bool = True) -> None:
        """Store what `get` gave, after changing it. The nodes include all of the coarsest level."""
        drawn = self._points.nodes[list(nodes)]
        parts = np.split(guesses.view(np.uint64), np.cumsum(drawn["count"])[:-1])
        self._nodes.update(zip(nodes, map(np.copy, parts), strict=True))
        if visible:
            present = np.flatnonzero(np.bincount(guesses["number"])).tolist()
            even = guesses["number"][np.repeat(drawn["level"] == 0, drawn["count"])]
            counts = np.bincount(even[even > 0], minlength=max(present) + 1)
            self.shares = {number: counts[number] / max(counts.sum(), 1) for number in present if number}
            self.version += 1
