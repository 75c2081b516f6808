"""Labels that are a field of the scan, or an array with a value for each of its points."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fewpoint.core.classes import MAX_CODE, assign_codes, checked_code
from fewpoint.core.errors import FewpointError
from fewpoint.core.labels import Labels, ScanLabels
from fewpoint.io.fields import find_field
from fewpoint.io.labels.marks import class_keys, object_ids
from fewpoint.io.scan import Scan

_UNCLASSIFIED = 1


@dataclass(frozen=True)
class Column:
    """A value for each point of a scan, in the scan's chunks."""

    name: str
    read: Callable[[], Iterator[np.ndarray]]
    field: str | None = None

    @classmethod
    def of(cls, scan: Scan, given: str | np.ndarray) -> "Column":
        if isinstance(given, str):
            field = find_field(scan, given)
            column = cls(
                f"{scan.name}, field '{field}'",
                lambda: (c.fields[field] for c in scan.chunks([field])),
                field,
            )
            shape = (scan.count, *scan.head([field]).fields[field].shape[1:])
        else:
            values = np.asarray(given)
            column, shape = cls(f"The labels of {scan.name}", lambda: iter([values])), values.shape
        if shape != (scan.count,):
            raise FewpointError(
                f"{column.name}: expected one value for each of {scan.count:,} points, not shape {shape}."
            )
        return column


def labels_of_columns(
    scans: Sequence[Scan],
    classes: Sequence[str | np.ndarray],
    instances: Sequence[str | np.ndarray] | None,
    unlabelled: Collection[float] | None,
) -> Labels:
    """Labels from a field name or an array for each scan.

    NaN and negative values are never labels. Unless `unlabelled` says otherwise, neither is 0 in a field
    that has no negative values.
    """
    columns = [Column.of(scan, given) for scan, given in zip(scans, classes, strict=True)]
    are_las_classes = all(
        s.is_las and c.field in ("classification", "original_class")
        for s, c in zip(scans, columns, strict=True)
    )
    skipped = set(unlabelled or ())
    if unlabelled is None and columns[0].field and not any(map(_has_negatives, columns)):
        skipped = {0}
    if are_las_classes and _UNCLASSIFIED in skipped:
        skipped.add(0)  # "never classified" cannot be a label where "unclassified" is not

    texts = [text for column in columns for text in _distinct_texts(column)]
    keys = class_keys(texts, columns[0].name, np.array(texts), "value")
    codes, names = assign_codes(key for key in keys if key != "")
    code_of_text = {text: codes.get(key, -1) for text, key in zip(texts, keys, strict=True)}

    counts: Counter[int] = Counter()
    results, fields = [], {column.field for column in columns}
    for number, (scan, column) in enumerate(zip(scans, columns, strict=True)):
        index, found = _labelled(column, code_of_text, skipped, counts)
        instance = None
        if instances is not None:
            ids = Column.of(scan, instances[number])
            instance = values_at(ids.read(), index, object_ids)
            fields.add(ids.field)
        results.append(ScanLabels(index, found, instance))
    if are_las_classes and unlabelled is None and counts[_UNCLASSIFIED] == max(counts.values()):
        raise FewpointError(
            f"{columns[0].name}: the commonest value is 1, which LAS calls unclassified. If those points are "
            "not labelled, add --unlabelled 1. If 1 is a class of its own, such as 'other', add --unlabelled 0."
        )
    present = sorted(code for code, count in counts.items() if count and code not in skipped)
    return Labels(
        tuple(results),
        {code: names.get(code, str(code)) for code in present},
        tuple(sorted(filter(None, fields))),
    )


def values_at(chunks: Iterator[np.ndarray], index: np.ndarray, convert: Callable = np.asarray) -> np.ndarray:
    """The converted values of a column at ascending positions."""
    parts, start = [], 0
    for values in chunks:
        low, high = np.searchsorted(index, (start, start + len(values)))
        parts.append(convert(values[index[low:high] - start]))
        start += len(values)
    return np.concatenate(parts)


def _has_negatives(column: Column) -> bool:
    for values in column.read():
        if values.dtype.kind not in "if":
            return False
        if (values < 0).any():
            return True
    return False


def _distinct_texts(column: Column) -> list[str]:
    texts: dict[str, None] = {}
    for values in column.read():
        if values.dtype.kind in "buif":
            break
        texts |= dict.fromkeys(np.unique(values.astype(str)).tolist())
    return list(texts)


def _labelled(
    column: Column, code_of_text: dict[str, int], skipped: set[float], counts: Counter[int]
) -> tuple[np.ndarray, np.ndarray]:
    """The indices and codes of the labelled points. Adds the count of every code to `counts`."""
    indices, codes, start = [], [], 0
    for values in column.read():
        if values.dtype.kind not in "buif":
            texts, inverse = np.unique(values.astype(str), return_inverse=True)
            values = np.array([code_of_text[text] for text in texts])[inverse]
        wanted = values >= 0
        for value in skipped:
            is_skipped = values == value
            wanted &= ~is_skipped
            counts[int(value)] += np.count_nonzero(is_skipped)
        index = np.flatnonzero(wanted)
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
    return np.concatenate(indices), np.concatenate(codes)
