"""The objects of a whole scan, as the session separated them."""

from collections.abc import Callable, Collection
from functools import cached_property

import numpy as np

from fewpoint.core.cloud import Prediction

_FEWEST_POINTS = 10  # of an object that is worth a look


class ObjectMap:
    """An object is known by any point of it, since its id changes with the labels.

    Args:
        whole: None if no class is split into objects.
        numbers: Gives the class numbers of some codes.
        serial: Which of the predictor's models this is.
    """

    def __init__(
        self, whole: Prediction | None, numbers: Callable[[np.ndarray], np.ndarray], serial: int
    ) -> None:
        self.serial, self._whole = serial, whole
        self._ids = None if whole is None else whole.instance
        self._sizes = np.zeros(1, np.int64) if self._ids is None else np.bincount(self._ids)
        self._numbers: dict[int, int] = {}
        if whole is not None and self._ids is not None:
            codes = np.unique(whole.classes[self._ids > 0])
            self._numbers = dict(zip(codes.tolist(), numbers(codes).tolist(), strict=True))

    @property
    def count(self) -> int:
        return int(np.count_nonzero(self._sizes[1:]))

    def ids(self, index: np.ndarray) -> np.ndarray:
        """The object of each of these points, with 0 for none."""
        return np.zeros(len(index), np.uint32) if self._ids is None else self._ids[index]

    @cached_property
    def shades(self) -> np.ndarray:
        """By id, a number to colour with, or 0. It goes by the first point, and so outlasts an edit."""
        first = np.full(len(self._sizes), 2**32 - 2, np.uint32)
        if self._ids is not None:
            np.minimum.at(first, self._ids, np.arange(len(self._ids), dtype=np.uint32))
        return np.r_[0, first[1:] + 1]

    def id_at(self, point: int) -> int:
        return 0 if self._ids is None else int(self._ids[point])

    def members(self, point: int) -> np.ndarray:
        """The points of the object that this one is on, if it is on one."""
        return np.flatnonzero(self._ids == self.id_at(point)) if self.id_at(point) else np.zeros(0, np.int64)

    def class_number(self, point: int) -> int:
        assert self._whole is not None
        return self._numbers[int(self._whole.classes[point])]

    def outline_confidence(self, point: int) -> float | None:
        known = None if self._whole is None else self._whole.instance_confidence
        return None if known is None else float(known[point])

    def most_doubtful(self, seen: Collection[int]) -> np.ndarray:
        """The points of the least sure object that has none of the `seen` points; none if all have.

        Where the model does not rate outlines, it goes by the confidence in the points' class.
        """
        if self._whole is None or self._ids is None:
            return np.zeros(0, np.int64)
        outline = self._whole.instance_confidence
        totals = np.bincount(self._ids, self._whole.confidence if outline is None else outline)
        sure = np.where(self._sizes >= _FEWEST_POINTS, totals / self._sizes.clip(1), np.inf)
        sure[[0, *map(self.id_at, seen)]] = np.inf
        return (
            np.flatnonzero(self._ids == sure.argmin()) if np.isfinite(sure.min()) else np.zeros(0, np.int64)
        )
