"""Scans as text: one point on each line, with or without a header."""

import codecs
import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from mmap import ACCESS_READ, mmap
from pathlib import Path

import numpy as np

from fewpoint.core.cloud import Cloud
from fewpoint.core.errors import FewpointError
from fewpoint.io.fields import AXES, canonical_names, distinct
from fewpoint.io.formats.counts import note_count
from fewpoint.io.formats.rows import TextRows, write_rows
from fewpoint.io.formats.unnamed import name_columns
from fewpoint.io.saving import as_text, atomic, from_text
from fewpoint.io.source import Loaded, Source, cut_short, stored_columns
from fewpoint.io.table import BLANKS, COMMENT, SAMPLE_LINES, Dialect, is_comment, sniff, split_rows

_START_BYTES = 1 << 18
_COUNT_LINE = rb"[ \t]*(\d{1,18})[ \t\r]*"


@dataclass(frozen=True)
class _TextLayout:
    suffix: str
    dialect: Dialect
    digits: dict[str, int]


def read(path: Path) -> Source:
    with path.open("rb") as file:
        data = mmap(file.fileno(), 0, access=ACCESS_READ)  # closed when the last view of it goes
    start = len(codecs.BOM_UTF8) if data[:3] == codecs.BOM_UTF8 else 0
    raw_lines = data[start:_START_BYTES].splitlines(keepends=True)[:SAMPLE_LINES]
    lines = [line.decode(errors="replace") for line in raw_lines]
    dialect = sniff(str(path), lines)
    first = dialect.first_row
    sample = [
        cells for _, cells in split_rows(lines[first:], dialect.delimiter) if cells and not is_comment(cells)
    ]
    if not sample:
        raise FewpointError(f"{path} holds no points. Check how it was exported.")

    # A separator at the end of each line makes a last column that is always empty.
    first_row = (
        lines[first].strip(" \r\n") if dialect.delimiter != BLANKS else " ".join(["0"] * len(sample[0]))
    )
    width = len(next(csv.reader([first_row], delimiter=dialect.delimiter, skipinitialspace=True)))
    header = dialect.header
    if header and (len(header) > width or len(header) < len(sample[0])):
        if not dialect.mark:
            raise FewpointError(
                f"{path} line {first + 1} has {len(sample[0])} values, but the header names {len(header)} "
                "columns. Check it for a stray separator or decimal commas."
            )
        header = None  # only a comment that mentions x and y

    seen = [[cells[at] for cells in sample if len(cells) > at and cells[at]] for at in range(width)]
    digits = list(map(_padded_length, seen))

    def is_text(at: int) -> bool:
        values = [dialect.number(cell) for cell in seen[at]]
        return digits[at] is None or values.count(None) > len(values) / 2

    text = {at for at in range(width) if is_text(at)}
    if header:
        known = canonical_names(header)
        axes = [known.index(axis) for axis in AXES if axis in known]
    else:
        axes = [at for at in range(width) if at not in text][:3]
    body = memoryview(data)[start + sum(map(len, raw_lines[:first])) :]
    rows = TextRows(path, body, first + 1, width, dialect.delimiter, dialect.decimal, _filler(dialect))
    columns = rows.parse(axes=axes, text=text - set(axes))
    while (
        len(columns) > len(header or AXES) and columns[-1].dtype.kind == "f" and np.isnan(columns[-1]).all()
    ):
        columns.pop()
    _check_count(path, dialect, body, len(columns[0]))

    if header:
        names = [from_text(name) or f"column{at + 1}" for at, name in enumerate(header)]
        names += [f"column{at + 1}" for at in range(len(header), len(columns))]
        named = list(zip(names, columns, strict=True))
    else:
        named = list(name_columns(path, columns).items())
    lengths = zip(distinct([name for name, _ in named]), digits, strict=False)
    padded = {name: length for name, length in lengths if length}
    return Loaded.from_columns(path.name, named, layout=_TextLayout(path.suffix.lower(), dialect, padded))


def _padded_length(cells: list[str]) -> int | None:
    """3 for a column of whole numbers such as `007`; 0 for most. None if only text can keep its zeros."""
    padded = [len(cell) for cell in cells if cell[0] == "0" and len(cell) > 1]
    if not padded or not all(map(str.isdecimal, cells)):
        return 0
    return max(padded) if max(padded) == min(map(len, cells)) else None


def _filler(dialect: Dialect) -> bytes:
    """Comments, and the headers and counts that come again where files were joined."""
    patterns = [rb'[ \t"]*(?:%s).*' % COMMENT.encode()]
    if dialect.header:
        names = (re.escape(name.encode()) for name in dialect.header)
        patterns.append(rb"(?:\xef\xbb\xbf)?[ \t\"]*" + rb"[ \t\",;|]+".join(names) + rb"[ \t\",;|]*")
    if dialect.promised is not None:
        patterns.append(_COUNT_LINE)
    return b"|".join(patterns)


def _check_count(path: Path, dialect: Dialect, body: memoryview, held: int) -> None:
    """Each station of a PTS file has a count of its own. Only the last one can be cut short."""
    if dialect.promised is None or dialect.promised == held:
        return
    later = list(re.finditer(rb"(?m)^" + _COUNT_LINE + rb"$", body))
    counts = [dialect.promised, *(int(found[1]) for found in later)]
    last = sum(1 for _ in re.finditer(rb"\S.*", body[later[-1].end() :])) if later else held
    if last < counts[-1]:
        raise cut_short(path, held - last + counts[-1], held)
    note_count(path, sum(counts), held)


def check(path: Path, source: Source) -> None:
    """Text holds any field."""


def write(path: Path, source: Source, chunks: Iterator[Cloud]) -> None:
    """Write in the input's dialect if it is the same kind of file, and always with a header."""
    suffix, layout = path.suffix.lower(), source.layout
    dialect = Dialect("," if suffix == ".csv" else BLANKS, ".", None, 0)
    if isinstance(layout, _TextLayout) and layout.suffix == suffix:
        dialect = layout.dialect
    padded = layout.digits if isinstance(layout, _TextLayout) else {}
    has_count = suffix == ".pts" or dialect.promised is not None
    with atomic(path) as temporary, temporary.open("wb") as file:
        for number, chunk in enumerate(chunks):
            columns = stored_columns(source, chunk)
            if number == 0:
                header = io.StringIO()
                csv.writer(header, delimiter=dialect.delimiter, lineterminator="\n").writerow(
                    map(as_text, columns)
                )
                mark = "//" if has_count or dialect.mark == "//" else "# " if dialect.mark else ""
                file.write(f"{mark}{header.getvalue()}".encode() + b"%d\n" % source.count * has_count)
            digits = [padded.get(name, 0) for name in columns]
            write_rows(file, list(columns.values()), dialect.delimiter, dialect.decimal, digits)
