"""Scores of a segmentation, in percent. Each is gathered piece by piece, so scans of any size can be pooled.

Leave points with no true class out before adding them.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import isnan, nan
from typing import Literal

import numpy as np

CALIBRATION_BINS = 15


def count_rows(*columns: np.ndarray) -> dict[tuple[int, ...], int]:
    """How often each combination of values occurs in (N,) integer columns: a sparse contingency table."""
    if not len(columns[0]):
        return {}
    values, digits = zip(*map(_numbered, columns), strict=True)
    shape = [len(v) for v in values]
    keys, counts = np.unique(np.ravel_multi_index(digits, shape), return_counts=True)
    rows = (v[digit].tolist() for v, digit in zip(values, np.unravel_index(keys, shape), strict=True))
    return dict(zip(zip(*rows, strict=True), counts.tolist(), strict=True))


def _numbered(column: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A table of values and each entry's place in it. Small values are their own place: no sort."""
    column = np.asarray(column, np.int64)
    if column.min() >= 0 and column.max() < 1 << 14:
        return np.arange(column.max() + 1), column
    return np.unique(column, return_inverse=True)


def _mean(values: Iterable[float]) -> float:
    defined = [value for value in values if not isnan(value)]
    return sum(defined) / len(defined) if defined else nan


def _percent(part: float, whole: float) -> float:
    return 100 * part / whole if whole else nan


class Confusion:
    """Points counted by class: `true`, `predicted`, and `right` where the two agree."""

    def __init__(self) -> None:
        self.true: Counter[int] = Counter()
        self.predicted: Counter[int] = Counter()
        self.right: Counter[int] = Counter()

    def add(self, truth: np.ndarray, predicted: np.ndarray) -> "Confusion":
        """Count (N,) true and predicted classes."""
        for (true, guess), count in count_rows(truth, predicted).items():
            self.true[true] += count
            self.predicted[guess] += count
            self.right[true] += count * (true == guess)
        return self

    def iou(self, code: int) -> float:
        """NaN for a class in neither truth nor prediction."""
        return _percent(self.right[code], self.true[code] + self.predicted[code] - self.right[code])

    def recall(self, code: int) -> float:
        return _percent(self.right[code], self.true[code])

    def precision(self, code: int) -> float:
        return _percent(self.right[code], self.predicted[code])

    def mean_iou(self, classes: Iterable[int] | None = None, *, absent: float = nan) -> float:
        """mIoU over `classes`, or over the classes in the truth.

        A class in neither truth nor prediction scores `absent`. NaN leaves it out; SemanticKITTI gives
        it 0 and ShapeNet-Part 100.
        """
        scores = map(self.iou, self.true if classes is None else classes)
        return _mean(absent if isnan(score) else score for score in scores)

    def mean_accuracy(self) -> float:
        """mAcc: the mean recall of the classes in the truth."""
        return _mean(map(self.recall, self.true))

    def overall_accuracy(self) -> float:
        return _percent(self.right.total(), self.true.total())


class Calibration:
    """How far confidence is from the share of right answers."""

    def __init__(self) -> None:
        self._gaps = np.zeros(CALIBRATION_BINS)
        self._count = 0

    def add(self, right: np.ndarray, confidence: np.ndarray) -> "Calibration":
        """Count (N,) booleans and the (N,) confidence, from 0 to 1, that each answer was given with."""
        confidence = np.asarray(confidence, np.float64)
        bins = (confidence * CALIBRATION_BINS).astype(np.int64).clip(0, CALIBRATION_BINS - 1)
        self._gaps += np.bincount(bins, right - confidence, CALIBRATION_BINS)
        self._count += len(bins)
        return self

    def error(self) -> float:
        """ECE, the expected calibration error over equal bins of confidence."""
        return _percent(float(np.abs(self._gaps).sum()), self._count)


@dataclass(frozen=True)
class Match:
    """An object, with its majority class and its best IoU (0 to 1) with an object of that class opposite."""

    code: int
    size: int
    iou: float


class Overlaps:
    """The points shared by the true and the found objects of one scan. Ids of 0 or less mean no object."""

    def __init__(self) -> None:
        self._counts: Counter[tuple[int, ...]] = Counter()

    def add(
        self, true_classes: np.ndarray, true_ids: np.ndarray, classes: np.ndarray, ids: np.ndarray
    ) -> "Overlaps":
        """Count the (N,) true classes and ids, and the (N,) predicted ones."""
        self._counts.update(count_rows(true_ids, true_classes, ids, classes))
        return self

    def matches(self) -> tuple[list[Match], list[Match]]:
        """The true objects, and the found ones."""
        true: defaultdict[int, Counter[int]] = defaultdict(Counter)
        found: defaultdict[int, Counter[int]] = defaultdict(Counter)
        shared: Counter[tuple[int, int]] = Counter()
        for (a, class_a, b, class_b), count in self._counts.items():
            true[a][class_a] += count
            found[b][class_b] += count
            if a > 0 and b > 0:
                shared[a, b] += count
        true_class, found_class = (
            {i: max(sorted(votes), key=votes.__getitem__) for i, votes in side.items() if i > 0}
            for side in (true, found)
        )
        cover, fit = dict.fromkeys(true_class, 0.0), dict.fromkeys(found_class, 0.0)
        for (a, b), count in shared.items():
            if true_class[a] == found_class[b]:
                iou = count / (true[a].total() + found[b].total() - count)
                cover[a], fit[b] = max(cover[a], iou), max(fit[b], iou)
        return (
            [Match(true_class[a], true[a].total(), iou) for a, iou in cover.items()],
            [Match(found_class[b], found[b].total(), iou) for b, iou in fit.items()],
        )


@dataclass(frozen=True)
class ObjectScores:
    """Cov, WCov, and precision and recall at IoU 0.5, of one class or averaged over classes."""

    coverage: float
    weighted_coverage: float
    precision: float
    recall: float

    @classmethod
    def mean(cls, scores: Iterable["ObjectScores"]) -> "ObjectScores":
        """mCov, mWCov, mPrec and mRec."""
        rows = [vars(score) for score in scores]
        return cls(**{name: _mean(row[name] for row in rows) for name in cls.__annotations__})


def object_scores(
    scans: Sequence[Overlaps], *, rule: Literal["pooled", "asis"] = "pooled"
) -> dict[int, ObjectScores]:
    """The scores of each class that has a true object.

    "pooled" puts the objects of all scans together, and a match needs an IoU above 0.5. "asis" averages
    coverage within each scan and then over the scans with that class, and an IoU of just 0.5 matches too.
    """
    true: defaultdict[int, defaultdict[int, list[Match]]] = defaultdict(lambda: defaultdict(list))
    hits: defaultdict[int, list[bool]] = defaultdict(list)
    for number, scan in enumerate(scans):
        true_objects, found_objects = scan.matches()
        for match in true_objects:
            true[match.code][number if rule == "asis" else 0].append(match)
        for match in found_objects:
            hits[match.code].append(match.iou >= 0.5 if rule == "asis" else match.iou > 0.5)
    scores = {}
    for code in sorted(true):
        groups, matched = true[code].values(), sum(hits[code])
        scores[code] = ObjectScores(
            coverage=_mean(_percent(sum(m.iou for m in g), len(g)) for g in groups),
            weighted_coverage=_mean(
                _percent(sum(m.iou * m.size for m in g), sum(m.size for m in g)) for g in groups
            ),
            precision=_percent(matched, max(len(hits[code]), 1)),
            recall=_percent(matched, sum(map(len, groups))),
        )
    return scores
