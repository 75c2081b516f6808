"""Labels in every form that users bring, matched to the points of their scans."""

import logging
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fewpoint.core.classes import ClassKey
from fewpoint.core.errors import FewpointError
from fewpoint.core.labels import Labels
from fewpoint.io.fields import match_field
from fewpoint.io.labels.field import labels_of_columns
from fewpoint.io.labels.files import LabelFile, labels_of_files, split_class
from fewpoint.io.labels.held import classes_held, codes_to_change
from fewpoint.io.labels.marks import Clicks
from fewpoint.io.scan import Scan, ScanLike, open_scans

log = logging.getLogger(__name__)

_File = str | os.PathLike | Clicks
LabelsLike = Labels | _File | Sequence[_File] | Mapping[Any, Any] | np.ndarray | Sequence[np.ndarray]


def read_labels(
    scans: ScanLike | Iterable[ScanLike],
    labels: LabelsLike | None = None,
    *,
    label_field: str | None = None,
    instance_field: str | np.ndarray | Sequence[np.ndarray] | None = None,
    unlabelled: float | Collection[float] | None = None,
    change: Collection[ClassKey] | None = None,
    for_training: bool = True,
) -> Labels:
    """Read labels and match them to the scans.

    Args:
        labels: A file, `CLASS=FILE`, `Clicks`, a list of those, or a mapping from class to files. Or a
            class for every point, negative where there is none: an (N,) array for each scan.
        label_field: The scans' own field that holds classes. Where `labels` has one too, that wins.
        instance_field: With a class for every point, the field or the arrays that hold object ids.
        unlabelled: With a class for every point, the value or values that mean "no label".
        change: The classes of one scan that may change. Their points give no labels.
        for_training: Whether to insist on some labels.
    """
    opened = open_scans(scans)
    if isinstance(labels, Labels):  # read already
        return labels
    if isinstance(labels, list | tuple) and not labels:
        labels = None
    if labels is None and label_field is None and for_training:
        raise FewpointError("No labels were given. Add --labels clicks.csv, or --label-field NAME.")
    skipped = None if unlabelled is None else np.ravel(np.array(unlabelled, float)).tolist()
    is_classes = match_field(opened[0].field_names, label_field or "") == "classification"
    held = classes_held(opened[0], "--change") if change else {}
    if change and is_classes and labels is not None:
        log.info("With --change, the scan keeps its own classes, so only the clicks are learned from.")
        label_field = instance_field = skipped = None
    elif change and is_classes:
        skipped = [*(skipped or [0]), *codes_to_change(held, change, opened[0].name)]
    if label_field is None:
        found = _given(opened, labels, instance_field, skipped)
    else:
        found = _of_columns(opened, label_field, instance_field, skipped)
        if labels is not None:
            names = {**found.names, **(opened[0].source.class_names if is_classes else {})}
            found = found.beside(names).updated(_given(opened, labels, None, None))
    if for_training and not found.names:
        where = ", ".join(path.name for path in label_paths(labels)) or (
            f"the field '{label_field}' of {opened[0].name}" if label_field else "the labels"
        )
        raise FewpointError(f"Found no labelled points in {where}. Give some points a class.")
    return found.beside(held) if held else found


def _given(scans: Sequence[Scan], labels: LabelsLike | None, ids: Any, skipped: list[float] | None) -> Labels:
    if (files := _as_files(labels)) is None:
        return _of_columns(scans, labels, ids, skipped)
    if ids is not None or skipped is not None:
        raise FewpointError(
            "--instance-field and --unlabelled go with --label-field. In a file of clicks, object ids go in "
            "a column 'instance', and a row with no class is skipped."
        )
    _refuse_labels_as_scans(scans, label_paths(labels))
    return labels_of_files(scans, files)


def _of_columns(scans: Sequence[Scan], classes: Any, ids: Any, skipped: list[float] | None) -> Labels:
    instances = None if ids is None else _per_scan(ids, scans)
    return labels_of_columns(scans, _per_scan(classes, scans), instances, skipped)


def label_paths(labels: LabelsLike | None) -> list[Path]:
    """The files that these labels are read from."""
    return [file for _, file in _as_files(labels) or () if isinstance(file, Path)]


def _refuse_labels_as_scans(scans: Sequence[Scan], files: Sequence[Path]) -> None:
    """In a folder of text scans a file of clicks passes for one more, which they would all fit exactly."""
    paths = set(map(os.path.realpath, files))
    both = [scan.path for scan in scans if scan.path and os.path.realpath(scan.path) in paths]
    if 0 < len(both) < len(scans):
        raise FewpointError(
            f"{both[0]} is given both as labels and as one of the scans. Move it out of their folder, or "
            "name the scans one by one."
        )


def _as_files(labels: LabelsLike | None) -> list[LabelFile] | None:
    """The label files that were given; None if the labels are a class for every point."""
    if labels is None:
        return []
    if isinstance(labels, Mapping):
        groups = {name: [files] if isinstance(files, _File) else files for name, files in labels.items()}
        pairs = [(name, file) for name, files in groups.items() for file in files]
        if not all(isinstance(file, _File) for _, file in pairs):
            raise FewpointError("A mapping gives each class its files. For arrays, use Clicks(xyz, classes).")
        return [(name, file if isinstance(file, Clicks) else Path(file)) for name, file in pairs]
    if isinstance(labels, _File):
        return [split_class(labels)]
    if isinstance(labels, list | tuple) and all(isinstance(each, _File) for each in labels):
        return [split_class(each) for each in labels]
    return None


def _per_scan(given: Any, scans: Sequence[Scan]) -> list:
    """A field name or an array for each scan."""
    if isinstance(given, str):
        return [given] * len(scans)
    arrays = list(given) if len(given) and np.ndim(next(iter(given))) else [given]
    if len(arrays) != len(scans):
        raise FewpointError(
            f"There are {len(scans)} scans but {len(arrays):,} arrays of labels. Give one for each."
        )
    return arrays
