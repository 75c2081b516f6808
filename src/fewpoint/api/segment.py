"""`segment`: train on a scan and predict it, with one reading."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fewpoint.core.cloud import Prediction
from fewpoint.io import LabelsLike, ScanLike, check_outputs, label_paths, open_scan, read_labels
from fewpoint.model import Model, load
from fewpoint.products.deliverables import Deliverables
from fewpoint.session import Session


class Segmentation(NamedTuple):
    model: Model
    prediction: Prediction

    def _repr_html_(self) -> str:
        return self.prediction._repr_html_()


def segment(
    scan: ScanLike,
    labels: LabelsLike | None = None,
    output: str | os.PathLike | None = None,
    *,
    label_field: str | None = None,
    instance_field: str | np.ndarray | None = None,
    unlabelled: float | Collection[float] | None = None,
    model: Model | str | os.PathLike | None = None,
    keep_classes: Collection[int | str] = (),
    change: Collection[int | str] | None = None,
    min_confidence: float = 0.0,
    up: str | None = None,
    overwrite: bool = False,
    **options: Any,
) -> Segmentation:
    """Train on a scan and predict it, or with no labels give it the built-in classes.

    `model` is one to start from, which the labels mend. The options are any of `Settings` and `Deliverables`.
    The other arguments are those of `train` and `Model.predict`.
    """
    opened, (wanted, settings) = open_scan(scan, up=up), Deliverables.split(options)
    model_path = Path(model) if isinstance(model, str | os.PathLike) else None
    check_outputs([(output, opened), *wanted.files], [model_path, *label_paths(labels)], overwrite=overwrite)
    found = read_labels(
        opened,
        labels,
        label_field=label_field,
        instance_field=instance_field,
        unlabelled=unlabelled,
        change=change,
        for_training=labels is not None or label_field is not None,
    )
    if isinstance(model, str | os.PathLike):
        model = load(model, device=settings.get("device", "auto"))
    session = Session(opened, found, model=model, change=change, **settings)
    stored = session.save(
        output, keep_classes=keep_classes, min_confidence=min_confidence, overwrite=overwrite, **vars(wanted)
    )
    return Segmentation(session.model, stored.whole())
