"""A frozen set of clicks, drawn from fully labelled scans."""

import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from fewpoint.core.errors import FewpointError
from fewpoint.core.labels import ScanLabels
from fewpoint.core.settings import require
from fewpoint.io import Clicks, Scan, ScanLike, metric_frame, open_scans, read_labels
from fewpoint.recipes.sparse_labels import ClickRule, Pattern


def sample_labels(
    scans: ScanLike | Iterable[ScanLike],
    *,
    rate: float | None = None,
    count: int | None = None,
    pattern: Pattern = "uniform",
    label_field: str = "classification",
    instance_field: str | None = None,
    unlabelled: float | Collection[float] | None = None,
    seed: int = 0,
) -> Clicks:
    """Clicks to train on, as the papers simulate them.

    Args:
        scans: Scans whose points have their true classes.
        rate: The share of each scan's raw points to click.
        count: The number of clicks over all scans, instead. "per-object" needs neither.
        pattern: As in `ClickRule`.
        label_field: The field of true classes.
        instance_field: The field of object ids, which the clicks then carry. "per-object" takes "instance".
        unlabelled: The class or classes that mean "no label".
        seed: The same seed gives the same clicks.
    """
    rule = ClickRule(pattern=pattern, label_rate=rate, label_count=count)
    require(seed >= 0, "seed", seed, "0 or more")
    if pattern == "per-object":
        instance_field = instance_field or "instance"
    elif rate is None and count is None:
        raise FewpointError("Say how many clicks to draw: a rate, such as 0.01%, or a count.")
    opened, rng = open_scans(scans), np.random.default_rng(seed)
    labels = read_labels(
        opened, label_field=label_field, instance_field=instance_field, unlabelled=unlabelled
    )
    if count and count > len(labels):
        raise FewpointError(f"{count:,} clicks were asked for, but only {len(labels):,} points have a label.")

    rules: list[ClickRule | None] = [rule] * len(opened)
    if count:
        ends = np.cumsum([0, *map(len, labels.scans)]) * count // len(labels)
        rules = [replace(rule, label_count=share) if share else None for share in np.diff(ends).tolist()]
    parts = [
        (name, *_draw(scan, truth, each, rng))
        for name, scan, truth, each in zip(_names(opened), opened, labels.scans, rules, strict=True)
        if each and len(truth)
    ]
    names, xyz, codes, ids = zip(*parts, strict=True)
    return Clicks(
        np.concatenate(xyz),
        [labels.names[code] for code in np.concatenate(codes).tolist()],
        np.concatenate(ids).tolist() if instance_field else None,
        np.repeat(names, list(map(len, xyz))).tolist() if len(opened) > 1 else None,
    )


def _names(scans: Sequence[Scan]) -> list[str]:
    """What the `scan` column calls each. If any share a name, their folders tell them apart."""
    names = [scan.name for scan in scans]
    paths = [Path(os.path.abspath(scan.path)) for scan in scans if scan.path]  # noqa: PTH100
    if len(set(names)) == len(names) or len(paths) < len(scans):
        return names
    shared = os.path.commonpath([path.parent for path in paths])
    return [path.relative_to(shared).as_posix() for path in paths]


def _draw(scan: Scan, truth: ScanLabels, rule: ClickRule, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    xyz = scan.read(()).xyz
    scan.release()
    target, instance = np.full(len(xyz), -1, np.int16), np.zeros(len(xyz), np.int64)
    target[truth.index] = truth.classes
    instance[truth.index] = 0 if truth.instance is None else truth.instance
    clicks = rule.draw(metric_frame(scan).apply(xyz), target, instance, rng)
    return xyz[clicks], target[clicks], instance[clicks]
