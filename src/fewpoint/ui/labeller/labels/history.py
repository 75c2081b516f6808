"""The revisions that can be undone and redone. Each is on disk before it becomes the present one."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from fewpoint.core.classes import MAX_CODE
from fewpoint.io import Scan
from fewpoint.ui.class_list import read_class_list, same_class, write_class_list
from fewpoint.ui.labeller.labels.clicks_file import ClicksFile
from fewpoint.ui.labeller.labels.revision import Revision
from fewpoint.ui.labeller.labels.row import Row


class History:
    """It is empty until `resume` has read the files."""

    def __init__(self, clicks: Path, audit: Path, *, mends: bool = False) -> None:
        self.clicks, self.audit = ClicksFile(clicks), ClicksFile(audit)
        self.revision, self._listed = Revision(mends=mends), read_class_list(clicks)
        self.past: list[Revision] = []
        self.future: list[Revision] = []

    def resume(self, scan: Scan, objects: Iterable[int | str] = ()) -> None:
        """Read the files. The classes named in `objects` are added, and split into objects."""
        files = self.clicks.read(scan), self.audit.read(scan, unanswered=True)
        revision, split = self.revision, [str(name) for name in objects]
        for each in self._listed:
            if not revision.named(each.name):
                revision = replace(revision, classes=(*revision.classes, each))
        names = dict.fromkeys(row.name for rows in files for row in rows if row.name)
        for name in sorted(
            (*names, *split), key=lambda name: int(name) if name.isdecimal() else MAX_CODE + 1
        ):
            revision = revision.with_class(name)
        for each in revision.classes:
            if any(same_class(each.name, name) for name in split):
                revision = revision.restyled(each, objects=True)
        spelling = {name: found.name for name in names if (found := revision.named(name))}

        def respelt(rows: tuple[Row, ...]) -> tuple[Row, ...]:
            return tuple(replace(row, name=spelling.get(row.name, "")) for row in rows)

        self.revision = replace(revision, rows=respelt(files[0]), audit=respelt(files[1]))

    def commit(self, revision: Revision) -> None:
        if revision != self.revision:
            self.past.append(self._move_to(revision))
            self.future.clear()

    def undo(self) -> None:
        self._step(self.past, self.future)

    def redo(self) -> None:
        self._step(self.future, self.past)

    def _step(self, source: list[Revision], target: list[Revision]) -> None:
        if source:
            target.append(self._move_to(source[-1]))
            source.pop()

    def _move_to(self, revision: Revision) -> Revision:
        """Save a revision, make it the present one, and return the one that was."""
        before = self.revision
        if revision.classes != self._listed:
            write_class_list(self.clicks.path, revision.classes)
            self._listed = revision.classes
        if revision.rows != before.rows:
            self.clicks.write(revision.rows)
        if revision.audit != before.audit:
            self.audit.write(revision.audit)
        self.revision = revision
        return before
