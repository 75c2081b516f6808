"""Scoring a benchmark by its own rules."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from fewpoint.core.metrics import Confusion, ObjectScores, Overlaps, object_scores
from fewpoint.data.scene import Scene
from fewpoint.recipes.datasets.benchmark import Benchmark, Entry


@dataclass(frozen=True)
class Tally:
    """The counts of one test scene: small enough to send between processes."""

    points: int
    confusion: Confusion
    overlaps: Overlaps | None
    category: str | None
    parts: range | None

    @classmethod
    def of(cls, entry: Entry, truth: Scene, classes: np.ndarray, objects: np.ndarray | None) -> "Tally":
        known = truth.target >= 0
        target, guess, overlaps = truth.target[known], classes[known], None
        if objects is not None and truth.instance is not None:
            overlaps = Overlaps().add(target, truth.instance[known], guess, objects[known])
        return cls(len(classes), Confusion().add(target, guess), overlaps, entry.category, entry.parts)


def score(benchmark: Benchmark, tallies: Sequence[Tally]) -> tuple[dict[str, float], dict[str, float | None]]:
    """The benchmark's scores in percent, and the IoU of each class or, for shapes, of each category."""
    pooled = Confusion()
    for tally in tallies:
        pooled.true += tally.confusion.true
        pooled.predicted += tally.confusion.predicted
        pooled.right += tally.confusion.right
    if not pooled.true:
        return {}, {}

    shapes = defaultdict(list)
    for tally in tallies:
        if tally.category:
            shapes[tally.category].append(tally.confusion.mean_iou(tally.parts, absent=100))
    if shapes:
        ious = {category: fmean(shapes[category]) for category in sorted(shapes)}
        scores = {
            "pIoU": fmean(iou for group in shapes.values() for iou in group),
            "mpIoU": fmean(ious.values()),
        }
    else:
        numbers = range(len(benchmark.classes))
        ious = {benchmark.classes[c]: pooled.mean_iou([c], absent=benchmark.absent) for c in numbers}
        scores = {"mIoU": pooled.mean_iou(numbers, absent=benchmark.absent), "mAcc": pooled.mean_accuracy()}
    scores["oAcc"] = pooled.overall_accuracy()

    if by_class := object_scores([tally.overlaps for tally in tallies if tally.overlaps], rule="asis"):
        mean = ObjectScores.mean(by_class.values())
        scores |= {
            "mCov": mean.coverage,
            "mWCov": mean.weighted_coverage,
            "mPrec": mean.precision,
            "mRec": mean.recall,
        }
    return scores, {name: None if math.isnan(iou) else iou for name, iou in ious.items()}
