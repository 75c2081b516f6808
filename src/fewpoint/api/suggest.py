"""`suggest`: the points most worth labelling next, and the clicks that look mistaken."""

import os
from pathlib import Path

import numpy as np

from fewpoint.core.errors import FewpointError
from fewpoint.core.labels import ScanLabels
from fewpoint.io import (
    LabelsLike,
    Scan,
    ScanLike,
    check_output,
    label_paths,
    open_scan,
    read_clicks,
    read_labels,
)
from fewpoint.model import Model, load
from fewpoint.semantic.suggestions import Suggestions
from fewpoint.session import Session


def suggest(
    model: Model | str | os.PathLike | None,
    scan: ScanLike,
    labels: LabelsLike | None = None,
    output: str | os.PathLike | None = None,
    *,
    count: int = 50,
    seed: int = 0,
    device: str = "auto",
) -> Suggestions:
    """Choose `count` points of a scan to label next. Memory does not grow with the scan.

    Args:
        model: A model or its file. With None, one is learned from `labels` if they hold two classes;
            otherwise the points are a varied first set.
        scan: A file, a `Cloud` or an (N, 3) array.
        labels: The labels so far, in any form that `train` takes.
        output: Where to write the suggestions too, as a clicks file to fill in.
    """
    opened = open_scan(scan)
    found = read_labels(opened, labels, for_training=False)
    if output is not None:
        model_path = Path(model) if isinstance(model, str | os.PathLike) else None
        check_output(output, [opened.path, model_path, *label_paths(labels)])
        _protect_answers(Path(output), opened, found.scans[0])
    if isinstance(model, str | os.PathLike):
        model = load(model, device=device)
    suggestions = Session(opened, found, model=model, backbone="moments", seed=seed, device=device).suggest(
        count
    )
    if output is not None:
        suggestions.write(output)
    return suggestions


def _protect_answers(path: Path, scan: Scan, known: ScanLabels) -> None:
    """Refuse to write over suggestions that someone filled in and has not yet copied to the labels."""
    if not path.is_file():
        return
    try:
        answered = any(read_clicks(path).classes)
        answers = read_labels(scan, path if answered else None, for_training=False).scans[0]
    except FewpointError as error:
        raise FewpointError(
            f"{path} may hold answers, so it is not replaced. Choose another name for the output. "
            f"Reading it failed: {error}"
        ) from error
    if not np.isin(answers.index, known.index).all():
        raise FewpointError(
            f"{path} holds answers that are not among the labels, and they would be lost. "
            f"Add --labels {path}, and choose another name for the output."
        )
