"""`suggest`: the points most worth labelling next, and the clicks that look mistaken."""

import os
from collections.abc import Collection
from pathlib import Path

from fewpoint.io import LabelsLike, ScanLike, check_output, label_paths, open_scan, read_labels
from fewpoint.model import Model, load
from fewpoint.semantic.suggestions import Suggestions
from fewpoint.session import Session


def suggest(
    model: Model | str | os.PathLike | None,
    scan: ScanLike,
    labels: LabelsLike | None = None,
    output: str | os.PathLike | None = None,
    *,
    label_field: str | None = None,
    unlabelled: float | Collection[float] | None = None,
    count: int | None = None,
    audit: bool = False,
    seed: int = 0,
    device: str = "auto",
    up: str | None = None,
    overwrite: bool = False,
) -> Suggestions:
    """Choose `count` points of a scan to label next. Memory does not grow with the scan.

    Args:
        model: A model or its file. With None, one is learned from `labels` if they hold two classes;
            otherwise the points are a varied first set.
        scan: As for `Session`.
        labels: The labels so far, in any form that `train` takes.
        output: Where to write the suggestions too, as a clicks file to fill in.
        label_field, unlabelled: As for `train`.
        count: How many; None is 50, or 100 for an audit.
        audit: Whether to draw them at random, so that their answers measure the accuracy.
        up: As for `train`.
        overwrite: Whether to replace a file that is not fewpoint's own unedited output.
    """
    opened, model_path = open_scan(scan, up=up), Path(model) if isinstance(model, str | os.PathLike) else None
    check_output(output, [opened.path, model_path, *label_paths(labels)], "table", overwrite=overwrite)
    found = read_labels(opened, labels, label_field=label_field, unlabelled=unlabelled, for_training=False)
    if isinstance(model, str | os.PathLike):
        model = load(model, device=device)
    session = Session(opened, found, model=model, mend=False, backbone="moments", seed=seed, device=device)
    choose = session.audit_points if audit else session.suggest
    suggestions = choose() if count is None else choose(count)
    if output is not None:
        suggestions.write_checked(output, overwrite=overwrite)
    return suggestions
