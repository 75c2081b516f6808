"""How a user's clicks file is laid out, so that it is written back in the same way."""

import codecs
import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from fewpoint.io.fields import AXES, canonical_names
from fewpoint.io.labels.columns import (
    INSTANCE_COLUMNS,
    PAINTED_COLUMNS,
    SCAN_COLUMNS,
    class_column,
    find_column,
)
from fewpoint.io.saving import as_text
from fewpoint.io.table import BLANKS, GEOMETRY_COLUMNS, Dialect, split_rows
from fewpoint.ui.labeller.labels.row import Row

_ROLES = (*AXES, "class", "instance", "scan", "painted_points")


@dataclass(frozen=True)
class FileLayout:
    """By default, that of a new file.

    Attributes:
        top: The lines above the rows, of which number `header_at` is the header.
        columns: The place of each column that has a role. Others are added at the end if a row needs them.
    """

    top: tuple[str, ...] = ("x,y,z,class",)
    header_at: int = 0
    header: tuple[str, ...] = _ROLES[:4]
    columns: dict[str, int] = field(default_factory=lambda: {role: i for i, role in enumerate(_ROLES[:4])})
    delimiter: str = ","
    decimal: str = "."
    newline: str = "\n"
    encoding: str = "utf-8"

    @classmethod
    def of(
        cls, data: bytes, lines: Sequence[str], dialect: Dialect, rows: Sequence[Row]
    ) -> "FileLayout | None":
        """That of a file with these bytes, lines and rows. None unless a header names its x and y."""
        header, top = dialect.header or [], tuple(lines[: dialect.first_row])
        names = canonical_names(header)
        bare = (line.lstrip(" ").removeprefix(dialect.mark) for line in top)
        found = [number - 1 for number, cells in split_rows(bare, dialect.delimiter) if cells == header]
        if not (found and {"x", "y"} <= set(names)) or find_column(header, GEOMETRY_COLUMNS) is not None:
            return None
        places = {axis: names.index(axis) if axis in names else None for axis in AXES} | {
            "class": class_column(
                header, lambda at: [cell for row in rows for cell in row.cells[at : at + 1]]
            ),
            "instance": find_column(header, INSTANCE_COLUMNS),
            "scan": find_column(header, SCAN_COLUMNS),
            "painted_points": find_column(header, PAINTED_COLUMNS),
        }
        return cls(
            top,
            found[-1],
            tuple(header),
            {role: at for role, at in places.items() if at is not None},
            dialect.delimiter,
            dialect.decimal or ".",
            "\r\n" if b"\r\n" in data else "\n",
            "utf-8-sig" if data.startswith(codecs.BOM_UTF8) else "utf-8",
        )

    def cell(self, row: Row, role: str) -> str:
        """What a row held in a column when it was read."""
        at = self.columns.get(role, len(row.cells))
        return row.cells[at] if at < len(row.cells) else ""

    def render(self, rows: Sequence[Row]) -> bytes:
        """The whole file. A row that has not been edited keeps its text, unless a column is added."""
        used = {role for row in rows for role, value in row.edits.items() if value != ""}
        added = [role for role in _ROLES if role in used and role not in self.columns]
        columns = self.columns | {role: at for at, role in enumerate(added, len(self.header))}
        top, width = list(self.top), len(self.header) + len(added)
        if added:
            top[self.header_at] = self.delimiter.join(
                [top[self.header_at].rstrip(f"{self.delimiter} "), *added]
            )
        lines = (
            self._line(row, columns, width) if row.edits or (added and row.cells) else row.text
            for row in rows
        )
        return "\n".join([*top, *lines, ""]).replace("\n", self.newline).encode(self.encoding)

    def _line(self, row: Row, columns: dict[str, int], width: int) -> str:
        cells = [*row.cells, *[""] * (width - len(row.cells))]
        for role in row.edits.keys() & columns.keys():
            value = row.edits[role]
            cells[columns[role]] = as_text(value) if isinstance(value, str) else self._number(value)
        return self.delimiter.join(map(self._quoted, cells))

    def _number(self, value: float) -> str:
        """With every digit, but for those that only show that 0.01 is not a binary fraction."""
        if math.isnan(value):
            return ""
        short = float(f"{value:.14g}")
        return repr(short if abs(short - value) <= 2 * math.ulp(value) else value).replace(".", self.decimal)

    def _quoted(self, cell: str) -> str:
        needs = any(mark in cell for mark in (self.delimiter, '"', "\n")) or (
            not cell and self.delimiter == BLANKS
        )
        return '"' + cell.replace('"', '""') + '"' if needs else cell
