"""Labels that are a field of the scan, or an array with a value for each of its points."""

import logging
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fewpoint.core.classes import MAX_CODE, ClassTable, assign_codes, checked_code
from fewpoint.core.cloud import Cloud, has_position, unmasked
from fewpoint.core.errors import FewpointError
from fewpoint.core.labels import Labels, LabelStore, ScanLabels
from fewpoint.io.fields import is_withheld
from fewpoint.io.labels.ids import FieldIds
from fewpoint.io.labels.marks import class_keys
from fewpoint.io.placeholders import without_placeholders
from fewpoint.io.scan import Scan, find_field, in_turn

log = logging.getLogger(__name__)

_UNCLASSIFIED = 1


@dataclass(frozen=True)
class Column:
    """A value for each point of a scan: one of its fields, or an array."""

    scan: Scan
    field: str | None
    array: np.ndarray | None

    @classmethod
    def of(cls, scan: Scan, given: str | np.ndarray) -> "Column":
        if isinstance(given, str):
            column = cls(scan, find_field(scan, given), None)
        else:
            column = cls(scan, None, np.asanyarray(given))
        if column.array is not None and column.array.shape != (scan.count,):
            raise FewpointError(
                f"{column.name} have shape {column.array.shape}. Give one value for each of its "
                f"{scan.count:,} points."
            )
        return column

    @property
    def name(self) -> str:
        return f"{self.scan.name}, field '{self.field}'" if self.field else f"The labels of {self.scan.name}"

    def read(self) -> Iterator[tuple[np.ndarray, Cloud]]:
        """The values for each chunk, and the chunk with its `withheld` flags. Missing values are masked."""
        start = 0
        for chunk in self.scan.chunks(
            name for name in self.scan.field_names if name in (self.field, "withheld")
        ):
            values = (
                self.scan.source.with_missing(self.field or "", chunk.fields[self.field or ""])
                if self.array is None
                else self.array[start : start + len(chunk)]
            )
            if values.ndim != 1:
                raise FewpointError(f"{self.name} holds several values for each point. Choose another field.")
            if values.dtype == object:
                values = unmasked(values)
                values = np.where(np.equal(values, np.array(None)), "", values)
            yield values, chunk
            start += len(chunk)

    def classes(self) -> Iterator[tuple[np.ndarray, Cloud]]:
        """As `read`, with -1 or "" for a missing value."""
        for values, chunk in self.read():
            yield class_values(values), chunk


def class_values(values: np.ndarray) -> np.ndarray:
    """A masked value counts as -1, or as an empty name."""
    if isinstance(values, np.ma.MaskedArray) and values.dtype.kind in "buif":
        return np.ma.filled(values.astype(np.float64), -1)
    return unmasked(values)


def labels_of_columns(
    scans: Sequence[Scan],
    classes: Sequence[str | np.ndarray],
    instances: Sequence[str | np.ndarray] | None,
    unlabelled: Collection[float] | None,
) -> Labels:
    """Labels from a field name or an array for each scan.

    NaN and negative values are never labels. Unless `unlabelled` says otherwise, neither is 0 in a field
    that has no negative values. Withheld points, and points with no position, have no label.
    """
    columns = [Column.of(scan, given) for scan, given in zip(scans, classes, strict=True)]
    are_las_classes = all(
        s.is_las and c.field in ("classification", "original_class")
        for s, c in zip(scans, columns, strict=True)
    )
    has_negatives = False
    texts: dict[str, None] = {}
    for _, column in zip(in_turn(scans), columns, strict=True):
        negatives, its_texts = _survey(column)
        has_negatives, texts = has_negatives or negatives, texts | its_texts
    skipped = set(unlabelled or ())
    if unlabelled is None and columns[0].field and not has_negatives:
        skipped = {0}
    if are_las_classes and _UNCLASSIFIED in skipped:
        skipped.add(0)  # "never classified" cannot be a label where "unclassified" is not

    keys = class_keys(list(texts), columns[0].name, np.array(list(texts)), "value")
    codes, names = assign_codes(key for key in keys if key != "")
    code_of_text = {text: codes.get(key, -1) for text, key in zip(texts, keys, strict=True)}

    counts: Counter[float] = Counter()
    results, unused, fields = (
        LabelStore() if len(scans) > 1 else list[ScanLabels](),
        0,
        {column.field for column in columns},
    )
    for number, (scan, column) in enumerate(zip(in_turn(scans), columns, strict=True)):
        index, found, lost = _labelled(column, code_of_text, skipped, counts)
        instance, unused = None, unused + lost
        if instances is not None:
            ids = Column.of(scan, instances[number])
            instance = _ids_at(ids, index)
            fields.add(ids.field)
        results.append(ScanLabels(index, found, instance))
    if are_las_classes and unlabelled is None and counts[_UNCLASSIFIED] == max(counts.values()):
        raise FewpointError(
            f"{columns[0].name}: the commonest value is 1, which LAS calls unclassified. If those points are "
            "not labelled, add --unlabelled 1. If 1 is a class, such as 'other', add --unlabelled 0."
        )
    if unused:
        log.warning(f"{unused:,} labels are not used, since their points are withheld or have no position.")
    present = sorted(int(code) for code, count in counts.items() if count and code not in skipped)
    return Labels(
        results,
        ClassTable({code: names.get(code, str(code)) for code in present}),
        tuple(sorted(filter(None, fields))),
    )


def _ids_at(column: Column, index: np.ndarray) -> np.ndarray:
    """The object ids at ascending positions."""
    parts, start, ids_of = [], 0, FieldIds(lambda: (values for values, _ in column.read()))
    for values, _ in column.read():
        low, high = np.searchsorted(index, (start, start + len(values)))
        parts.append(ids_of(values[index[low:high] - start]))
        start += len(values)
    return np.concatenate(parts)


def _survey(column: Column) -> tuple[bool, dict[str, None]]:
    """Whether a column of numbers has negative ones, or the distinct values of a column of text."""
    texts: dict[str, None] = {}
    if column.scan.is_las and column.field == "classification":
        return False, texts
    for values, _ in column.classes():
        if values.dtype.kind not in "buif":
            texts |= dict.fromkeys(np.unique(values.astype(str)).tolist())
        elif values.dtype.kind in "bu" or (values < 0).any():
            return values.dtype.kind not in "bu", texts
    return False, texts


def _labelled(
    column: Column, code_of_text: dict[str, int], skipped: set[float], counts: Counter[float]
) -> tuple[np.ndarray, np.ndarray, int]:
    """The indices and codes of the labelled points, and the number of labels on points that cannot be used.

    Adds the count of every code to `counts`.
    """
    indices, codes, start, unused = [], [], 0, 0
    for values, chunk in column.classes():
        if values.dtype.kind not in "buif":
            texts, inverse = np.unique(values.astype(str), return_inverse=True)
            values = np.array([code_of_text[text] for text in texts])[inverse]
        wanted, usable = values >= 0, has_position(without_placeholders(chunk.xyz)) & ~is_withheld(chunk)
        for value in skipped:
            is_skipped = wanted & (values == value)
            wanted &= ~is_skipped
            counts[value] += int((is_skipped & usable).sum())
        unused += int((wanted & ~usable).sum())
        index = np.flatnonzero(wanted & usable)
        found = values[index]
        if found.dtype.kind != "b" and found.dtype != np.uint8:
            for wrong in found[(found > MAX_CODE) | (found != np.floor(found))][:1]:
                checked_code(
                    wrong, f"{column.name} (if this value means 'no label', add --unlabelled {wrong:g})"
                )
        indices.append(start + index)
        codes.append(found.astype(np.uint8))
        counts.update(dict(enumerate(np.bincount(codes[-1]).tolist())))
        start += len(values)
    return np.concatenate(indices), np.concatenate(codes), unused
