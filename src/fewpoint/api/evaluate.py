"""`evaluate`: score predicted scans against true ones, chunk by chunk."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from math import isnan
from typing import Any

import numpy as np

from fewpoint.core.errors import FewpointError
from fewpoint.core.metrics import Calibration, Confusion, ObjectScores, Overlaps, object_scores
from fewpoint.core.progress import report
from fewpoint.io.fields import match_field
from fewpoint.io.labels.field import class_values
from fewpoint.io.labels.ids import FieldIds
from fewpoint.io.pairing import Classified, Side, point_pairs, scan_pairs

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Scores:
    """Scores in percent, pooled over the scans. ``scores["mIoU"]`` looks one up in `overall`.

    Attributes:
        overall: mIoU, mAcc and oAcc; ECE if the prediction has confidence; and mCov, mWCov, mPrec and
            mRec if both sides have objects.
        classes: For each class code in the truth: IoU, precision (NaN if never predicted), recall and
            its number of points; and Cov, WCov, Prec and Rec if it has objects.
        points: The number of points scored.
    """

    overall: dict[str, float]
    classes: dict[int, dict[str, float]]
    points: int

    def __getitem__(self, name: str) -> float:
        return self.overall[name]

    def as_dict(self) -> dict[str, Any]:
        """Plain values for JSON, with None for a score that is not defined."""
        classes = {
            str(code): {name: None if isnan(value) else value for name, value in row.items()}
            for code, row in self.classes.items()
        }
        return {**self.overall, "points": self.points, "classes": classes}


def evaluate(
    predicted: Classified | Sequence[Classified],
    truth: Classified | Sequence[Classified],
    *,
    label_field: str = "classification",
    instance_field: str | None = None,
    unlabelled: float | Collection[float] | None = None,
) -> Scores:
    """Score `predicted` against `truth`, each a file, folder, Cloud, Prediction, (N,) array or list of those.

    Args:
        label_field: The truth's field of classes.
        instance_field: The truth's field of object ids; by default ``instance``, if it has one.
        unlabelled: The true value or values to leave out, besides NaN and negative ones. By default that
            is 0, unless negative values occur, which makes 0 a class.
    """
    pairs = scan_pairs(predicted, truth)
    many = len(pairs) > 1
    sides = [(Side(a, "prediction", many=many), Side(b, "truth", many=many)) for a, b in pairs]
    true_classes, true_ids = {}, {}
    for guess, true in sides:
        _field(guess, "classification", "Give the result of segment or predict first, then the truth.")
        true_classes[true] = _field(true, label_field, "Name the field of true classes with --label-field.")
        if instance_field or "instance" in true.fields:
            remedy = "Name the field of true object ids with --instance-field."
            true_ids[true] = _field(true, instance_field or "instance", remedy)
    with_objects = any("instance" in guess.fields and true in true_ids for guess, true in sides)
    with_confidence = all("confidence" in guess.fields for guess, _ in sides)
    if unlabelled is None:
        unlabelled = -1 if any(_has_negatives(*each) for each in true_classes.items()) else 0
    skipped = np.ravel(np.array(unlabelled, float))

    confusion, calibration, overlaps = Confusion(), Calibration(), []
    done, total = 0, sum(true.count for _, true in sides)
    for guess, true in sides:
        overlaps.append(Overlaps())
        guess_fields = [name for name in ("classification", "confidence", "instance") if name in guess.fields]
        true_fields = [names[true] for names in (true_classes, true_ids) if true in names]
        our_ids, their_ids = _ids(guess, "instance"), _ids(true, true_ids.get(true, "instance"))
        for ours, theirs in point_pairs(guess, guess_fields, true, true_fields):
            right = _whole(theirs[true_classes[true]], true, true_classes[true])
            known = (right >= 0) & ~np.isin(right, skipped)
            right, classes = right[known], _whole(ours["classification"], guess, "classification")[known]
            confusion.add(right, classes)
            if with_confidence:
                calibration.add(right == classes, np.nan_to_num(np.ma.filled(ours["confidence"][known], 0)))
            if with_objects and true in true_ids:
                ids = our_ids(ours.get("instance", np.zeros(len(known)))[known])
                overlaps[-1].add(right, their_ids(theirs[true_ids[true]][known]), classes, ids)
            done += len(known)
            report("Scoring", done, total)

    points = confusion.true.total()
    if not points:
        raise FewpointError(
            f"No point of {sides[0][1].name if sides else 'the truth'} has a true class in '{label_field}'. "
            "Name the field that holds them with --label-field or, if 0 is a class, pass --unlabelled -1."
        )
    if points < total:
        values = ", ".join(f"{value:g}" for value in skipped)
        log.info(f"Left out {total - points:,} of {total:,} points, whose truth is {values} or missing.")
    return _scores(confusion, calibration if with_confidence else None, object_scores(overlaps))


def _field(side: Side, wanted: str, remedy: str) -> str:
    if (name := match_field(side.fields, wanted)) is None:
        raise FewpointError(
            f"{side.name} has no field '{wanted}' (it has: {', '.join(side.fields) or 'none'}). {remedy}"
        )
    return name


def _ids(side: Side, field: str) -> FieldIds:
    return FieldIds(lambda: (chunk[field] for chunk in side.chunks([field])))


def _has_negatives(side: Side, field: str) -> bool:
    for chunk in side.chunks([field]):
        if (values := class_values(chunk[field])).dtype.kind not in "if":
            return False
        if (values < 0).any():
            return True
    return False


def _whole(values: np.ndarray, side: Side, field: str) -> np.ndarray:
    """As int64, with -1 for a missing value."""
    values = class_values(values)
    if values.dtype.kind == "f":
        values = np.where(np.isfinite(values), values, -1)
    if values.dtype.kind not in "biuf" or (values.dtype.kind == "f" and (values % 1).any()):
        raise FewpointError(f"In {side.name}, '{field}' does not hold whole numbers. Give a field of codes.")
    return values.astype(np.int64)


def _scores(
    confusion: Confusion, calibration: Calibration | None, objects: dict[int, ObjectScores]
) -> Scores:
    def named(scores: ObjectScores, prefix: str = "") -> dict[str, float]:
        values = scores.coverage, scores.weighted_coverage, scores.precision, scores.recall
        return {
            prefix + name: value for name, value in zip(("Cov", "WCov", "Prec", "Rec"), values, strict=True)
        }

    overall = {
        "mIoU": confusion.mean_iou(),
        "mAcc": confusion.mean_accuracy(),
        "oAcc": confusion.overall_accuracy(),
    }
    if calibration:
        overall["ECE"] = calibration.error()
    if objects:
        overall |= named(ObjectScores.mean(objects.values()), "m")
    classes = {
        code: {
            "points": count,
            "IoU": confusion.iou(code),
            "precision": confusion.precision(code),
            "recall": confusion.recall(code),
            **(named(objects[code]) if code in objects else {}),
        }
        for code, count in sorted(confusion.true.items())
    }
    return Scores(overall, classes, confusion.true.total())
