"""Labels in every form that users bring, matched to the points of their scans."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fewpoint.core.errors import FewpointError
from fewpoint.core.labels import Labels
from fewpoint.io.labels.field import labels_of_columns
from fewpoint.io.labels.files import LabelFile, labels_of_files, split_class
from fewpoint.io.labels.marks import Clicks
from fewpoint.io.scan import Scan, ScanLike, open_scans

_File = str | os.PathLike | Clicks
LabelsLike = Labels | _File | Sequence[_File] | Mapping[Any, Any] | np.ndarray | Sequence[np.ndarray]


def read_labels(
    scans: ScanLike | Iterable[ScanLike],
    labels: LabelsLike | None = None,
    *,
    label_field: str | None = None,
    instance_field: str | np.ndarray | Sequence[np.ndarray] | None = None,
    unlabelled: float | Collection[float] | None = None,
    for_training: bool = True,
) -> Labels:
    """Read labels and match them to the scans.

    Args:
        labels: A file, `CLASS=FILE`, `Clicks`, a list of those, or a mapping from class to files. Or a
            class for every point, negative where there is none: an (N,) array for each scan.
        label_field: The scans' own field that holds the classes, in place of `labels`.
        instance_field: With a class for every point, the field or the arrays that hold object ids.
        unlabelled: With a class for every point, the value or values that mean "no label".
        for_training: Whether to insist on two classes or more.
    """
    opened = open_scans(scans)
    if isinstance(labels, Labels):  # read already
        return labels
    if isinstance(labels, list | tuple) and not labels:
        labels = None
    if labels is not None and label_field is not None:
        raise FewpointError("Give either --labels or --label-field, not both.")
    if labels is None and label_field is None and for_training:
        raise FewpointError("No labels were given. Add --labels clicks.csv, or --label-field NAME.")
    files = None if label_field is not None else _as_files(labels)
    if files is None:
        skipped = None if unlabelled is None else np.ravel(np.array(unlabelled, float)).tolist()
        instances = None if instance_field is None else _per_scan(instance_field, opened)
        found = labels_of_columns(
            opened, _per_scan(labels if label_field is None else label_field, opened), instances, skipped
        )
    elif instance_field is not None or unlabelled is not None:
        raise FewpointError(
            "--instance-field and --unlabelled go with --label-field. In a file of clicks, object ids go in "
            "a column 'instance', and a row with no class is skipped."
        )
    else:
        _refuse_labels_as_scans(opened, label_paths(labels))
        found = labels_of_files(opened, files)
    if for_training and len(found.names) < 2:
        given = [f.name if isinstance(f, Path) else "the clicks" for _, f in files or ()]
        where = ", ".join(given) or (
            f"the field '{label_field}' of {opened[0].name}" if label_field else "the labels"
        )
        held = f"only one class ({next(iter(found.names.values()))})" if found.names else "no labelled points"
        raise FewpointError(f"Found {held} in {where}. Label points of at least two classes.")
    return found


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
