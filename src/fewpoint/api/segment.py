"""`segment`: train on a scan and predict it, with one reading."""

import os
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from fewpoint.core.cloud import Prediction
from fewpoint.io import LabelsLike, ScanLike, check_output, label_paths, open_scan, read_labels
from fewpoint.model import Model
from fewpoint.session import Session


class Segmentation(NamedTuple):
    model: Model
    prediction: Prediction


def segment(
    scan: ScanLike,
    labels: LabelsLike | None = None,
    output: str | os.PathLike | None = None,
    *,
    label_field: str | None = None,
    instance_field: str | np.ndarray | None = None,
    unlabelled: float | Collection[float] | None = None,
    keep_classes: Collection[int | str] = (),
    min_confidence: float = 0.0,
    up: str | None = None,
    overwrite: bool = False,
    **settings: Any,
) -> Segmentation:
    """Train on a scan and predict it, or with no labels give it the built-in classes.

    The arguments are those of `train` and `Model.predict`.
    """
    opened = open_scan(scan, up=up)
    check_output(output, label_paths(labels), opened, overwrite=overwrite)
    found = read_labels(
        opened,
        labels,
        label_field=label_field,
        instance_field=instance_field,
        unlabelled=unlabelled,
        for_training=labels is not None or label_field is not None,
    )
    session = Session(opened, found, **settings)
    stored = session.save(
        output, keep_classes=keep_classes, min_confidence=min_confidence, overwrite=overwrite
    )
    return Segmentation(session.model, stored.whole())
