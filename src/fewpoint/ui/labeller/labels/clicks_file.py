"""A clicks file that the labeller reads, and writes back with all that it held."""

import logging
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np

from fewpoint.core.errors import FewpointError
from fewpoint.io import Scan, atomic
from fewpoint.io.labels.clicks import read_table
from fewpoint.io.labels.marks import Marks
from fewpoint.io.labels.placing import place
from fewpoint.io.labels.projecting import reprojection
from fewpoint.io.labels.shapes import read_text
from fewpoint.io.saving import from_text
from fewpoint.io.table import sniff, split_rows
from fewpoint.ui.labeller.labels.layout import FileLayout
from fewpoint.ui.labeller.labels.row import Row

log = logging.getLogger(__name__)


class ClicksFile:
    """The file at `path`, which need not exist yet.

    Attributes:
        blank: What a new row starts from. In a file with a `scan` column, it names this scan.
    """

    def __init__(self, path: Path) -> None:
        self.path, self.blank, self._layout = path, Row(), FileLayout()
        self._known: bytes | None = None  # contents that can be replaced with nothing lost

    def read(self, scan: Scan, *, unanswered: bool = False) -> tuple[Row, ...]:
        """The rows, with their points in `scan`. Those with no class get theirs only if `unanswered`."""
        if not self.path.exists() or not read_text(self.path).strip():
            return ()
        marks = read_table(self.path)[0].with_class_keys()
        if marks.outlines:
            raise FewpointError(f"{self.path} holds polygons, not only clicks. Give a file of clicks here.")
        names = [""] * len(marks) if marks.classes is None else [str(key) for key in marks.classes]
        points = _points_by_line(marks.select((np.array(names, object) != "") | unanswered), scan)
        layout, lines = read_lines(self.path, marks)
        firsts = dict(zip(*np.unique(marks.rows, return_index=True), strict=True))

        if layout is None or (len(marks) and reprojection(marks, scan)):
            lines = _in_our_layout(marks, names, scan)
        else:
            self._layout, self._known = layout, self.path.read_bytes()
            for line, first in firsts.items():
                in_object = marks.instance is not None and marks.instance[first]
                instance = from_text(layout.cell(lines[line], "instance")) if in_object else ""
                lines[line] = replace(lines[line], name=names[first], instance=instance)
        if marks.scan is not None and any(marks.scan):
            own = (marks.scan[firsts[line]] for line in points)  # the scan may have been renamed since
            self.blank = Row(edits={"scan": next(filter(None, own), scan.name)})
        return tuple(
            replace(row, points=points[line]) if line in points else row for line, row in lines.items()
        )

    def write(self, rows: tuple[Row, ...]) -> None:
        """Replace the file. If it has changed meanwhile, or its layout cannot be kept, it is copied first."""
        if self.path.is_file() and (found := self.path.read_bytes()).strip() and found != self._known:
            names = (self.path.with_name(f"{self.path.name}.{number}.bak") for number in count(1))
            backup = next(name for name in names if not name.exists())
            self._replace(backup, found)
            log.warning(
                "%s was written by another program. That version is kept as %s.", self.path, backup.name
            )
        self._replace(self.path, self._layout.render(rows))

    def _replace(self, path: Path, data: bytes) -> None:
        with atomic(path) as temporary:
            temporary.write_bytes(data)
        self._known = data


def read_lines(path: Path, marks: Marks) -> tuple[FileLayout | None, dict[int, Row]]:
    """A table's layout, and its rows by the lines that they end on. Only those among `marks` have cells."""
    lines, labelling = read_text(path).removesuffix("\n").split("\n"), set(marks.rows.tolist())
    dialect = sniff(str(path), lines)
    start, last, rows = dialect.first_row, len(dialect.header or ()) - 1, {}
    for number, cells in split_rows((f"{line}\n" for line in lines[start:]), dialect.delimiter):
        end = dialect.first_row + number
        cells[last:] = [" ".join(cells[last:])] if cells[last:] else []  # blanks may part a name's words
        rows[end] = Row(text="\n".join(lines[start:end]), cells=tuple(cells) if end in labelling else ())
        start = end
    return FileLayout.of(path.read_bytes(), lines, dialect, list(rows.values())), rows


def _points_by_line(marks: Marks, scan: Scan) -> dict[int, np.ndarray]:
    if not len(marks):
        return {}
    placed = place(marks, [scan])
    lines, starts = np.unique(placed.marks.rows[placed.row], return_index=True)
    return dict(zip(lines.tolist(), np.split(placed.index, starts[1:]), strict=True))


def _in_our_layout(marks: Marks, names: list[str], scan: Scan) -> dict[int, Row]:
    """New rows for a file that ours cannot join: one with no header, or with places in another system."""
    xyz, rows = marks.xyz.copy(), {}
    if len(marks) and (reproject := reprojection(marks, scan)):
        xyz[:, :2] = np.column_stack(reproject(*xyz[:, :2].T))
    for i, line in enumerate(marks.rows.tolist()):
        if line in rows:
            raise FewpointError(f"{marks.where(i)} holds several points. Save the file with one in each row.")
        instance = "" if marks.instance is None else str(marks.instance[i] or "")
        row = Row(edits={} if marks.scan is None else {"scan": marks.scan[i]})
        rows[line] = row.at(row.points, xyz[i : i + 1]).labelled(names[i], instance)
    return rows
