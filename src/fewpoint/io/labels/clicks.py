"""Label files that are tables: our own CSV, picking lists, and what spreadsheets and QGIS make of them."""

import csv
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

import numpy as np

from fewpoint.core.errors import FewpointError
from fewpoint.io.fields import AXES, canonical_names, plain
from fewpoint.io.labels.columns import (
    DEFAULT_NAME,
    INSTANCE_COLUMNS,
    PAINTED_COLUMNS,
    SCAN_COLUMNS,
    class_candidates,
    class_column,
    find_column,
)
from fewpoint.io.labels.ids import object_ids, object_names
from fewpoint.io.labels.marks import Clicks, Marks
from fewpoint.io.labels.painted import unpacked
from fewpoint.io.labels.shapes import marks_of_shapes, parse_wkt, read_text
from fewpoint.io.saving import from_text, write_csv
from fewpoint.io.table import BLANKS, GEOMETRY_COLUMNS, Dialect, is_comment, plain_number, sniff, split_rows

Row = tuple[int, list[str]]

_LONGEST_CELL = 1 << 28  # an outline in WKT is one cell
_TOTALS = ("total", "totals", "sum")


def read_table(path: Path) -> list[Marks]:
    """The ways to read a table: one, unless it has no header and only the scan can tell."""
    name, lines = path.name, read_text(path).split("\n")
    if not any(line.strip() for line in lines):
        return [Marks(name, np.empty(0, int), np.empty((0, 3)), np.empty(0, object))]
    dialect = sniff(str(path), lines)
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    rows = [
        (number + dialect.first_row, cells)
        for number, cells in split_rows(
            (f"{line}\n" for line in lines[dialect.first_row :]), dialect.delimiter
        )
        if cells and cells != dialect.header and not _is_note(cells, dialect)
    ]
    if dialect.header and _names_position(dialect.header):
        return [_with_header(name, dialect, rows)]
    if dialect.header:
        raise FewpointError(
            f"{path} has the columns {', '.join(dialect.header)}. Name them x, y, z and class."
        )
    return _without_header(name, dialect, rows)


def _is_note(cells: Sequence[str], dialect: Dialect) -> bool:
    """Whether a row is a comment, and not a click with a name such as `#roof`."""
    is_word = re.fullmatch(r"[#%]\S+", cells[0]) and plain_number(cells[0][1:], dialect.decimal) is None
    is_click = is_word and sum(bool(plain_number(cell, dialect.decimal)) for cell in cells) >= 3
    return (is_comment(cells) and not is_click) or (bool(dialect.header) and cells[0].casefold() in _TOTALS)


def _names_position(header: Sequence[str]) -> bool:
    return {"x", "y"} <= set(canonical_names(header)) or find_column(header, GEOMETRY_COLUMNS) is not None


def _with_header(name: str, dialect: Dialect, rows: list[Row]) -> Marks:
    header = dialect.header or []
    keys = [plain(cell) for cell in header]
    if twice := [key for key in (*AXES, "class", "label", "instance") if keys.count(key) > 1]:
        raise FewpointError(f"{name} has two columns called '{twice[0]}'. Remove or rename one.")
    last = len(header) - 1
    for number, cells in rows:
        if len(cells) > len(header):
            if dialect.delimiter != BLANKS or last not in class_candidates(header):
                raise FewpointError(
                    f"{name} row {number} has {len(cells)} values, but the header names {len(header)} "
                    "columns. Check it for a stray separator or decimal commas."
                )
            cells[last:] = [" ".join(cells[last:])]
        cells += [""] * (len(header) - len(cells))

    class_at = class_column(header, lambda at: [cells[at] for _, cells in rows])
    names = canonical_names(header)
    geometry_at = find_column(header, GEOMETRY_COLUMNS)
    axes = [names.index(axis) for axis in AXES if axis in names]
    position = axes if geometry_at is None else [geometry_at]
    # With no position and no class, a row is a note.
    rows = [
        row
        for row in rows
        if all(row[1][i] for i in position[:2]) or (class_at is not None and row[1][class_at])
    ]
    if geometry_at is None:
        marks = _positions(name, dialect, rows, axes)
        if (at := find_column(header, PAINTED_COLUMNS)) is not None:
            marks, origins = unpacked(marks, [cells[at] for _, cells in rows])
            rows = [rows[i] for i in origins]
    else:
        shapes = [parse_wkt(cells[geometry_at], f"{name} row {number}") for number, cells in rows]
        marks, source = marks_of_shapes(name, np.array([number for number, _ in rows], int), shapes, "row")
        rows = [rows[i] for i in source]

    def column(at: int) -> list[str]:
        return [from_text(cells[at]) for _, cells in rows]

    if class_at is not None:
        classes = _without_zeros(column(class_at), dialect) if dialect.mark == "//" else column(class_at)
        marks = replace(marks, classes=np.array(classes, object))
    if (at := find_column(header, INSTANCE_COLUMNS)) is not None:
        ids = [plain_number(cell, dialect.decimal) or cell for cell in column(at)]
        marks = replace(marks, instance=object_ids(ids), object_names=object_names(ids))
    if (at := find_column(header, SCAN_COLUMNS)) is not None:
        marks = replace(marks, scan=np.array(column(at), object))
    return marks


def _without_zeros(classes: list[str], dialect: Dialect) -> list[str]:
    """A cloud saved by CloudCompare follows the rule for fields: 0 is no label unless negatives occur."""
    values = [dialect.number(cell) for cell in classes]
    if any(value is not None and value < 0 for value in values):
        return classes
    return ["" if value == 0 else cell for cell, value in zip(classes, values, strict=True)]


def _without_header(name: str, dialect: Dialect, rows: list[Row]) -> list[Marks]:
    """Read rows of an optional name, some numbers, and another optional name."""
    names, numeric = [], []
    for number, cells in rows:
        at = [i for i, cell in enumerate(cells) if plain_number(cell, dialect.decimal)]
        if len(at) < 3 or at[-1] - at[0] >= len(at):
            raise FewpointError(
                f"{name} row {number} does not hold x, y and z: '{dialect.delimiter.join(cells)[:80]}'. "
                "Mend or remove it."
            )
        if dialect.delimiter == BLANKS and at[0] and len(at) == 4:
            at = at[1:]  # the end of a name such as "tree 2"
        names.append(from_text(" ".join(cells[: at[0]] or cells[at[-1] + 1 :]).strip()))
        numeric.append((number, cells[at[0] : at[-1] + 1]))
    widths = {len(cells) for _, cells in numeric}

    def reading(first: int, classes: Sequence[str] | None) -> Marks:
        marks = _positions(name, dialect, numeric, range(first, first + 3))
        return replace(marks, classes=None if classes is None else np.array(classes, object))

    def is_whole(at: int) -> bool:
        return all((dialect.number(cells[at]) or 0) % 1 == 0 for _, cells in numeric if len(cells) > 3)

    if any(names):
        names = ["" if DEFAULT_NAME.fullmatch(each) else each for each in names]
        # Among named rows, "6,x,y,z" is a click that was renamed to a number.
        for i, (_, cells) in enumerate(numeric):
            if len(cells) == 4 and not names[i]:
                leads = any(not plain_number(row[0], dialect.decimal) for _, row in rows)
                names[i] = cells.pop(0 if leads else 3)
        return [reading(0, names if any(names) else None)]
    if max(widths, default=3) != 4:
        return [reading(0, None)]
    last = [cells[3] if len(cells) == 4 else "" for _, cells in numeric]
    could_lead = widths == {4} and is_whole(0)
    are_codes = is_whole(3) and not (could_lead and any((dialect.number(cell) or 0) > 255 for cell in last))
    return [reading(0, last if are_codes else None), *([reading(1, None)] if could_lead else [])]


def _positions(name: str, dialect: Dialect, rows: Sequence[Row], axes: Sequence[int]) -> Marks:
    xyz, rounding = np.full((len(rows), 3), np.nan), np.zeros(3)
    for axis, at in enumerate(axes):
        texts = [plain_number(cells[at], dialect.decimal) for _, cells in rows]
        for text, (number, cells) in zip(texts, rows, strict=True):
            if not (
                np.isfinite(float(text)) if text else axis == 2 and dialect.number(cells[at]) is not None
            ):
                raise FewpointError(
                    f"{name} row {number}: {AXES[axis]} is '{cells[at][:40]}', which is not a number. "
                    "Mend or remove the row."
                )
        xyz[:, axis] = [float(text or "nan") for text in texts]
        # Spreadsheets drop zeros at the end, so the longest numbers show the precision.
        places = [int(Decimal(text).as_tuple().exponent) for text in texts[:1000] if text]
        rounding[axis] = 0.5 * 10.0 ** min(min(places), 9) if places else 0
    return Marks(name, np.array([number for number, _ in rows], int), xyz, None, rounding=rounding)


def read_clicks(path: str | os.PathLike) -> Clicks:
    """The rows of a table of clicks as they stand, with classes as text and "" where there is none."""
    marks = read_table(Path(path))[0].with_class_keys()
    if marks.outlines:
        raise FewpointError(f"{path} holds polygons, not only clicks. Give a file of clicks here.")
    classes = [""] * len(marks) if marks.classes is None else [str(key) for key in marks.classes]
    return Clicks(marks.xyz, classes, marks.instance, marks.scan)


def write_clicks(path: str | os.PathLike, clicks: Clicks) -> None:
    """Write our own CSV, atomically and with every digit."""
    columns: dict[str, Sequence | np.ndarray] = {
        axis: [None if np.isnan(value) else value for value in values]
        for axis, values in zip(AXES, clicks.xyz.T.tolist(), strict=True)
    }
    columns["class"] = clicks.classes
    if clicks.instance is not None:
        columns["instance"] = clicks.instance
    if clicks.scan is not None:
        columns["scan"] = clicks.scan
    write_csv(path, list(columns), zip(*columns.values(), strict=True))
