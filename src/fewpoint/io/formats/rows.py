"""Rows of numbers as text, to and from columns, through Arrow. Text scans, ASCII PLY and PCD share this."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile, zip_longest
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa
from pyarrow import csv

from fewpoint.core.errors import FewpointError
from fewpoint.io.saving import as_text, from_text
from fewpoint.io.source import compact
from fewpoint.io.table import BLANKS, decimal_mark, parse_number

_SPACE, _NEWLINE = b" \n"
_BLOCK = 1 << 18  # small enough to stay in the cache
_TABS_TO_SPACES = bytes.maketrans(b"\t", b" ")


@dataclass(frozen=True)
class TextRows:
    """The data lines of a file.

    Attributes:
        first_line: The number in the file of the first of them, from 1.
        width: The number of values in each.
        decimal: The decimal mark, or "" to let each column show its own.
        filler: A pattern for whole lines to pass over, besides empty ones.
    """

    path: Path
    data: bytes | memoryview
    first_line: int
    width: int
    delimiter: str = BLANKS
    decimal: str = ""
    filler: bytes | None = None

    def parse(
        self, *, axes: Sequence[int], numeric: Collection[int] = (), text: Collection[int] = ()
    ) -> list[np.ndarray]:
        """One array per column: integers, floats, or strings where a column does not hold numbers.

        Args:
            axes: The columns that hold x, y and z.
            numeric: Other columns that must hold numbers.
            text: The columns that are known not to.
        """
        try:
            return self._parse(axes, numeric, text)
        except UnicodeDecodeError as error:
            raise FewpointError(
                f"{self.path} holds {error.object[:40].decode(errors='replace')!r}, which is not UTF-8 text. "
                "Save the file as UTF-8."
            ) from error

    def _parse(
        self, axes: Sequence[int], numeric: Collection[int], text: Collection[int]
    ) -> list[np.ndarray]:
        # Most files parse as they are. Each round of tidying costs time, so it waits until it is needed.
        for data in self._tidier():
            table = None
            with suppress(pa.ArrowInvalid):
                table = self._table(data, text)
                if all(
                    i in text or (_is_numeric(c) and not c.null_count) for i, c in enumerate(table.columns)
                ):
                    break
        if table is None:
            raise self._uneven(bytes(data))
        columns = [
            _strings(column) if i in text else self._values(column, data, i in numeric or i in axes)
            for i, column in enumerate(table.columns)
        ]
        # Arrow reads whole numbers as floats if some are missing or need all 64 bits, which rounds long ids.
        if long := [i for i, values in enumerate(columns) if i not in axes and _may_be_rounded(values)]:
            table = self._table(data, long)
            for i in long:
                cells = _strings(table.column(i))
                if all(cell.isdecimal() and len(cell) <= 20 and int(cell) < 2**64 for cell in cells):
                    columns[i] = np.array(list(map(int, cells)), np.uint64)
                elif i not in numeric and all(re.fullmatch(r"-?\d*|NA", cell) for cell in cells):
                    columns[i] = cells
        return columns

    def _tidier(self) -> Iterator[bytes | memoryview]:
        """The data, tidier each time. Every line keeps its number."""
        yield self.data
        data = bytes(self.data)
        if b"\r" in data:
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if self.delimiter == BLANKS:
            yield (data := _squeezed(data))
        empty = rb'[ \t"\x1a' + re.escape(self.delimiter.encode()) + rb"]+"
        yield re.sub(rb"(?m)^(?:" + b"|".join(filter(None, [empty, self.filler])) + rb")$", b"", data)

    def _table(self, data: bytes | memoryview, text: Collection[int]) -> pa.Table:
        # Arrow's threads may let go of their input as Python exits, which aborts if Python owns it.
        owned = pa.allocate_buffer(len(data))
        memoryview(owned).cast("B")[:] = data
        return csv.read_csv(
            pa.BufferReader(owned),
            csv.ReadOptions(column_names=[str(i) for i in range(self.width)]),
            csv.ParseOptions(delimiter=self.delimiter),
            csv.ConvertOptions(
                column_types={str(i): pa.binary() for i in text},
                decimal_point=self.decimal or ".",
                null_values=["", "NA"],
                true_values=[],
                false_values=[],
            ),
        )

    def _values(self, column: pa.ChunkedArray, data: bytes | memoryview, numeric: bool) -> np.ndarray:
        if _is_numeric(column):
            values = column.cast(pa.float64(), safe=False) if column.null_count else column
            return compact(values.to_numpy()) if values.type == pa.int64() else values.to_numpy()
        # Arrow reads plain numbers only. These may be grouped in thousands, or not be numbers at all.
        cells = _strings(column)
        mark = self.decimal or decimal_mark(str(self.path), cells)
        numbers = list(
            takewhile(lambda number: number is not None, (parse_number(cell, mark) for cell in cells))
        )
        if (row := len(numbers)) == len(cells):
            return np.array(numbers)
        if not numeric:
            return cells
        line = [number for number, line in enumerate(bytes(data).split(b"\n"), self.first_line) if line][row]
        raise FewpointError(
            f"{self.path} line {line}: {str(cells[row])[:40]!r} is not a number. Mend or remove the line."
        )

    def _uneven(self, data: bytes) -> FewpointError:
        for number, line in enumerate(data.split(b"\n"), self.first_line):
            found = re.sub(rb'"[^"]*"', b"", line).count(self.delimiter.encode()) + 1
            if line and found != self.width:
                return FewpointError(
                    f"{self.path} line {number} has {found} values where {self.width} are expected: "
                    f"{line[:80].decode(errors='replace')!r}. Mend or remove it; if it is the last, "
                    "the file is cut short."
                )
        if not data.strip():
            return FewpointError(f"{self.path} holds no points. Check how it was exported.")
        return FewpointError(
            f"{self.path} has a quote that is not closed, or a line of over a megabyte. Mend it."
        )


def _is_numeric(column: pa.ChunkedArray) -> bool:
    return column.type in (pa.int64(), pa.float64(), pa.null())


def _may_be_rounded(values: np.ndarray) -> bool:
    return values.dtype.kind == "f" and bool((values[values >= 2.0**53] <= 2.0**64).any())


def _strings(column: pa.ChunkedArray) -> np.ndarray:
    """Each cell costs as much memory as the longest would in NumPy's own strings, so these are objects."""
    raw = column if column.type == pa.binary() else column.cast(pa.string()).cast(pa.binary())
    coded = raw.fill_null(b"").dictionary_encode().combine_chunks()
    texts = [from_text(cell.decode().strip()) for cell in coded.dictionary.to_numpy(zero_copy_only=False)]
    return np.array(texts, object)[coded.indices.to_numpy()]


def _squeezed(data: bytes) -> bytes:
    """With one space between values, and none at either end of a line."""
    parts, start = [], 0
    while start < len(data):
        stop = data.find(b"\n", start + _BLOCK) + 1 or len(data)
        block = np.frombuffer(b"\n" + data[start:stop].translate(_TABS_TO_SPACES), np.uint8)
        block = block[1:][(block[1:] != _SPACE) | (block[:-1] > _SPACE)]
        trailing = (block == _SPACE) & np.append(block[1:] == _NEWLINE, True)
        parts.append((block[~trailing] if trailing.any() else block).tobytes())
        start = stop
    return b"".join(parts)


def narrowed(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Parsed values in their declared type, unless it is an integer type that cannot hold them."""
    with np.errstate(invalid="ignore", over="ignore"):
        cast = values.astype(dtype)
    return cast if dtype.kind == "f" or np.array_equal(cast, values) else values


def write_rows(
    file: BinaryIO,
    columns: Sequence[np.ndarray],
    delimiter: str = BLANKS,
    decimal: str = ".",
    digits: Sequence[int] = (),
) -> None:
    """Write each number with the fewest digits that read back as the same number.

    Args:
        digits: For each column, the length that zeros pad its whole numbers to, or 0.
    """
    arrays = []
    for values, length in zip_longest(columns, digits):
        if values.dtype.kind not in "uif":
            arrays.append(pa.array([as_text(text) for text in values.astype(str).tolist()], pa.string()))
        elif length and values.dtype.kind != "f":
            arrays.append(pa.array([f"{number:0{length}}" for number in values.tolist()], pa.string()))
        elif values.dtype.kind == "f" and decimal == ",":
            from pyarrow.compute import replace_substring

            arrays.append(replace_substring(pa.array(values).cast(pa.string()), ".", decimal))
        else:
            arrays.append(pa.array(values.astype(np.float32) if values.dtype == np.float16 else values))
    has_text = any(values.dtype.kind not in "uif" for values in columns)
    options = csv.WriteOptions(
        include_header=False, delimiter=delimiter, quoting_style="needed" if has_text else "none"
    )
    csv.write_csv(pa.table(arrays, names=[str(i) for i in range(len(arrays))]), file, options)
