"""Labels given by position, from any number of files."""

import logging
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from fewpoint.core.classes import ClassKey, assign_codes
from fewpoint.core.cloud import has_position
from fewpoint.core.errors import FewpointError, first_few
from fewpoint.core.labels import Labels, ScanLabels
from fewpoint.core.metrics import count_rows
from fewpoint.io import formats
from fewpoint.io.labels.clicks import read_table
from fewpoint.io.labels.columns import CLASS_COLUMNS, find_column
from fewpoint.io.labels.field import labels_of_columns
from fewpoint.io.labels.ids import object_ids, object_names
from fewpoint.io.labels.joining import separate_ids
from fewpoint.io.labels.layers import LAYER_SUFFIXES, read_layers
from fewpoint.io.labels.marks import Clicks, Marks, class_keys
from fewpoint.io.labels.matching import OffTheScan
from fewpoint.io.labels.placing import Placed, place
from fewpoint.io.labels.shapes import read_geojson
from fewpoint.io.scan import Scan, open_scan

log = logging.getLogger(__name__)

_NOT_READ = (".xlsx", ".xls", ".ods", ".numbers", ".kml", ".kmz", ".dxf")
_RECORD = np.dtype(
    [("file", "i4"), ("row", "i8"), ("scan", "i4"), ("index", "i8"), ("code", "u1"), ("instance", "i8")]
)

LabelFile = tuple[ClassKey | None, Path | Clicks]
"""A class for all of a file's rows, or None to use their own, and the file."""


def split_class(given: str | os.PathLike | Clicks) -> LabelFile:
    """Take `CLASS=FILE` apart, unless a file has that very name."""
    if isinstance(given, Clicks):
        return None, given
    text = os.fspath(given)
    splits = [(text[:i], text[i + 1 :]) for i, letter in enumerate(text) if letter == "=" and i]
    if not splits or os.path.exists(text):  # noqa: PTH110
        return None, Path(text)
    # The shell does not expand ~ after an equals sign.
    options = [(name, Path(os.path.expanduser(file))) for name, file in splits]  # noqa: PTH111
    return next((option for option in options if os.path.exists(option[1])), options[0])  # noqa: PTH110


def labels_of_files(scans: Sequence[Scan], files: Sequence[LabelFile]) -> Labels:
    """One label for each point that the files agree on."""
    placed = [
        each
        for given_class, file in files
        for readings in _parts(file, own_classes=given_class is None)
        if (each := _place_part(scans, given_class, readings))
    ]
    codes, names = assign_codes(key for each in placed for key in _classes(each))
    parts = [_records(number, each, codes) for number, each in enumerate(placed)]
    labels = np.concatenate([np.empty(0, _RECORD), *parts])
    separate_ids(labels, scans, [each.marks.name for each in placed])

    # A point's labels come together, with any that names an object first.
    labels = labels[np.lexsort((-labels["instance"], labels["index"], labels["scan"]))]
    is_first = (np.diff(labels["index"], prepend=-1) != 0) | (np.diff(labels["scan"], prepend=-1) != 0)
    point, firsts = np.cumsum(is_first) - 1, labels[is_first]
    clashing = np.flatnonzero(labels["code"] != firsts["code"][point])
    kept = np.delete(firsts, point[clashing])
    if len(clashing):

        def where(label: np.void) -> str:
            return f"{placed[label['file']].marks.where(label['row'])} ({names[label['code']]})"

        pairs = list(
            dict.fromkeys(f"{where(firsts[point[i]])} and {where(labels[i])}" for i in clashing[:1000])
        )
        listed = first_few(pairs, "; ")
        log.warning("Left out %d points that were given two classes: %s.", len(firsts) - len(kept), listed)

    _report_mixed_objects(kept, names)
    has_objects = any(each.marks.instance is not None for each in placed)
    per_scan = tuple(
        ScanLabels(own["index"].copy(), own["code"].copy(), own["instance"].copy() if has_objects else None)
        for own in np.split(kept, np.searchsorted(kept["scan"], range(1, len(scans))))
    )
    spelt = {number: text for each in placed for number, text in each.marks.object_names.items()}
    return Labels(per_scan, names.only(np.unique(kept["code"]).tolist()), object_names=spelt)


def _report_mixed_objects(labels: np.ndarray, names: dict[int, str]) -> None:
    """Warn of an id in two classes, as when trees and buildings are each numbered from 1."""
    clicks, classes = labels[labels["instance"] > 0], defaultdict(list)
    for scan, instance, code in count_rows(clicks["scan"], clicks["instance"], clicks["code"]):
        classes[scan, instance].append(names[code])
    if mixed := [" and ".join(each) for each in classes.values() if len(each) > 1]:
        log.warning(
            f"{len(mixed):,} object ids are used in more than one class, such as {mixed[0]}, and each is "
            "taken as one object. If they are separate objects, give each an id of its own."
        )


def _classes(placed: Placed) -> np.ndarray:
    assert placed.marks.classes is not None
    return placed.marks.classes


def _records(file: int, placed: Placed, codes: dict[ClassKey, int]) -> np.ndarray:
    records = np.zeros(len(placed.row), _RECORD)
    records["file"], records["row"] = file, placed.row
    records["scan"], records["index"] = placed.scan, placed.index
    records["code"] = np.array([codes[key] for key in _classes(placed)])[placed.row]
    if placed.marks.instance is not None:
        records["instance"] = placed.marks.instance[placed.row]
    return records


def _place_part(scans: Sequence[Scan], given_class: ClassKey | None, readings: list[Marks]) -> Placed | None:
    """Match a file, or one of its layers, to the scans; None if it holds no labels."""
    name = readings[0].name
    if given_class is not None:
        (key,) = class_keys([given_class], name, np.array([given_class]), "given as")
        if key == "":
            raise FewpointError(f"'{given_class}' is not a class for {name}. Use a name, or a number from 0.")
        readings = [replace(marks, classes=np.full(len(marks), key, object)) for marks in readings]
    if not len(readings[0]):
        log.warning("%s holds no labels.", name)
        return None
    if len(readings) == 1 and readings[0].classes is None:
        raise _no_class(name)

    # Of `x y z class` and `index x y z`, take the one that puts the points on the scans.
    fitting, errors = [], []
    for marks in readings:
        answered = np.ones(len(marks), bool) if marks.classes is None else marks.classes != ""
        if not answered.all():
            skipped = f"{(~answered).sum():,} of {len(marks):,} {marks.row_word}s"
            log.info("%s: skipped %s, which have no class.", name, skipped)
        if not answered.any():
            return None
        try:
            fitting.append(place(marks.select(answered), scans))
        except OffTheScan as error:
            errors.append(error)
    if not fitting:
        raise errors[0]
    if len(fitting) > 1:
        raise FewpointError(
            f"{name} has no header, and fits the scan both as x,y,z,class and as index,x,y,z. "
            "Add one of those as its first line."
        )
    if fitting[0].marks.classes is None:
        raise _no_class(name)
    return fitting[0]


def _no_class(name: str) -> FewpointError:
    return FewpointError(
        f"{name} gives no class: it has no 'class' column, and a number or 'Point #0' before x, y, z is "
        f"only an index. If all of it is one class, say which, as in --labels roof={name}"
    )


def _parts(file: Path | Clicks, *, own_classes: bool) -> list[list[Marks]]:
    """The ways to read a file, or each of its layers."""
    if isinstance(file, Path) and file.suffix.lower() in LAYER_SUFFIXES:
        return [[marks.with_class_keys() if own_classes else marks] for marks in read_layers(file)]
    return [_readings(file, own_classes=own_classes)]


def _readings(file: Path | Clicks, *, own_classes: bool) -> list[Marks]:
    if isinstance(file, Clicks):
        rows = np.arange(len(file))
        if len(unplaced := rows[~np.isfinite(file.xyz[:, :2]).all(1) | np.isinf(file.xyz[:, 2])]):
            raise FewpointError(f"Click {unplaced[0]} has no position. Remove it.")
        classes = class_keys(file.classes, "The clicks", rows, "index")
        instance = None if file.instance is None else object_ids(file.instance)
        scan = None if file.scan is None else np.array([str(name) for name in file.scan], object)
        names = {} if file.instance is None else object_names(file.instance)
        return [Marks("The clicks", rows, file.xyz, classes, instance, scan, object_names=names)]
    suffix = file.suffix.lower()
    if suffix in _NOT_READ:
        raise FewpointError(
            f"{file} is not a kind of label file that fewpoint reads. Export it as CSV or GeoPackage."
        )
    if formats.is_scan(file) and suffix not in formats.TEXT_SUFFIXES:
        return [_read_cloud(open_scan(file), own_classes=own_classes)]
    readings = [read_geojson(file)] if suffix in (".geojson", ".json") else read_table(file)
    return [marks.with_class_keys() for marks in readings] if own_classes else readings


def _read_cloud(cut: Scan, *, own_classes: bool) -> Marks:
    """The points of a cloud that was cut from the scan."""
    xyz = cut.read(()).xyz
    step = np.array(cut.source.resolution, np.float64)
    with np.errstate(over="ignore", invalid="ignore"):
        if np.array_equal(xyz, single := xyz.astype(np.float32), equal_nan=True):
            step = np.fmax(step, np.spacing(np.nanmax(np.abs(single), 0, initial=0)))
    rows = np.arange(len(xyz)) + 1
    marks = Marks(cut.name, rows, xyz, None, rounding=step / 2, crs=cut.crs, row_word="point")
    at = find_column(cut.field_names, (*CLASS_COLUMNS, "name"))
    if own_classes and at is not None:
        instances = ["instance"] if "instance" in cut.field_names else None
        # In a piece that someone cut out to label, LAS class 1 is as much a label as any other.
        labels = labels_of_columns([cut], [cut.field_names[at]], instances, [0] if cut.is_las else None)
        (found,) = labels.scans
        keys = np.full(256, "", object)
        for code, key in labels.names.keys_given().items():
            keys[code] = key
        if len(found):
            marks = replace(
                marks,
                rows=found.index + 1,
                xyz=xyz[found.index],
                classes=keys[found.classes],
                instance=found.instance,
            )
    return marks.select(has_position(marks.xyz))
