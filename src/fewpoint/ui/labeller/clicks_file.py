"""The labeller's classes and clicks. Every change is in the ordinary clicks file before it shows."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from fewpoint.core.classes import ClassKey, assign_codes, class_key
from fewpoint.core.errors import FewpointError
from fewpoint.io import Clicks, Scan, atomic, read_clicks, write_clicks
from fewpoint.io.labels.clicks import read_table
from fewpoint.io.labels.marks import class_keys
from fewpoint.io.labels.placing import place
from fewpoint.io.labels.projecting import reprojection

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Click:
    """A row of the file. `point` is its index in the scan; None if it is unanswered or another scan's."""

    xyz: tuple[float, ...]
    name: str
    instance: int = 0
    scan: str = ""
    point: int | None = None


@dataclass(frozen=True)
class Revision:
    """The state after some edit: the class names in the order that they came, and the file's rows."""

    classes: tuple[str, ...] = ()
    rows: tuple[Click, ...] = ()

    @property
    def clicks(self) -> list[Click]:
        """The rows that label this scan."""
        return [row for row in self.rows if row.point is not None]

    def click_at(self, point: int) -> Click | None:
        return next((row for row in self.rows if row.point == point), None)


def as_clicks(rows: Sequence[Click]) -> Clicks:
    ids, scans = [row.instance for row in rows], [row.scan for row in rows]
    xyz, names = np.array([row.xyz for row in rows]), [row.name for row in rows]
    return Clicks(xyz, names, ids if any(ids) else None, scans if any(scans) else None)


class ClicksFile:
    """The clicks of `scan` in the file at `path`, which is resumed if it exists."""

    def __init__(self, path: Path, scan: Scan) -> None:
        self.path, self._scan_name = path, scan.name
        self._revisions = [_read(path, scan) if path.exists() else Revision()]
        with TemporaryDirectory() as folder:
            self._written = _write(Path(folder) / "clicks.csv", self.revision)

    @property
    def revision(self) -> Revision:
        return self._revisions[-1]

    @property
    def can_undo(self) -> bool:
        return len(self._revisions) > 1

    def add_class(self, text: str) -> str:
        """Add a class unless it is there already, and return its name."""
        name = _spelling(text, self.revision.classes)
        self._commit(replace(self.revision, classes=tuple(dict.fromkeys([*self.revision.classes, name]))))
        return name

    def rename_class(self, old: str, text: str) -> str:
        """Rename a class and its clicks. Giving it another class's name merges the two."""
        name = _spelling(text, tuple(each for each in self.revision.classes if each != old))
        classes = dict.fromkeys(name if each == old else each for each in self.revision.classes)
        rows = (replace(row, name=name) if row.name == old else row for row in self.revision.rows)
        self._commit(Revision(tuple(classes), tuple(rows)))
        return name

    def label(self, point: int, xyz: np.ndarray, name: str, instance: int = 0) -> None:
        """Label a point, in place of any label that it had."""
        usual = self._scan_name if any(row.scan for row in self.revision.rows) else ""
        scan = next((click.scan for click in self.revision.clicks if click.scan), usual)  # it may be renamed
        click = Click(tuple(xyz.tolist()), name, instance, scan, point)
        self._commit(
            replace(self.revision, rows=(*(row for row in self.revision.rows if row.point != point), click))
        )

    def delete(self, click: Click) -> None:
        self._commit(
            replace(self.revision, rows=tuple(row for row in self.revision.rows if row is not click))
        )

    def undo(self) -> None:
        if self.can_undo:
            self._save(self._revisions[-2])
            self._revisions.pop()

    def free_instance(self) -> int:
        return max((row.instance for row in self.revision.rows), default=0) + 1

    def _commit(self, revision: Revision) -> None:
        if revision != self.revision:
            self._save(revision)
            self._revisions.append(revision)

    def _save(self, revision: Revision) -> None:
        if revision.rows == self.revision.rows:
            return
        # A file that we did not write may hold more than we keep: other columns, or someone else's edits.
        if self.path.exists() and (found := self.path.read_bytes()) != self._written:
            names = (self.path.with_name(f"{self.path.name}.{number}.bak") for number in count(1))
            backup = next(name for name in names if not name.exists())
            with atomic(backup) as temporary:
                temporary.write_bytes(found)
            log.info("%s was written by another program. That version is kept as %s.", self.path, backup.name)
            self._written = found
        self._written = _write(self.path, revision)


def _write(path: Path, revision: Revision) -> bytes:
    write_clicks(path, as_clicks(revision.rows))
    return path.read_bytes()


def key_of(name: str) -> ClassKey:
    return class_keys([name], "This", np.array([name]), "name,")[0]


def _spelling(text: str, classes: tuple[str, ...]) -> str:
    """The one of `classes` that `text` means, or else `text` tidied."""
    key = key_of(" ".join(text.split()))
    if key == "":
        raise FewpointError("Type a name for the class, or a number from 0 to 255.")
    codes, _ = assign_codes([key, *map(key_of, classes)])
    same = [
        name
        for name in classes
        if class_key(name) == class_key(str(key)) or codes[key_of(name)] == codes[key]
    ]
    return same[0] if same else str(key)


def _read(path: Path, scan: Scan) -> Revision:
    found = read_clicks(path)
    names = np.array(found.classes, object)
    scans = np.array([""] * len(found) if found.scan is None else found.scan, object)
    ids = [0] * len(found) if found.instance is None else list(map(int, found.instance))
    points: dict[int, int] = {}
    if (answered := names != "").any():
        marks = read_table(path)[0]  # the same rows, with their line numbers and precision
        placed = place(marks.select(answered), [scan])
        if reproject := reprojection(placed.marks, scan):  # new clicks will be in the scan's coordinates
            found.xyz[:, :2] = np.column_stack(reproject(*found.xyz[:, :2].T))
        row_numbers = np.searchsorted(marks.rows, placed.marks.rows[placed.row])
        points = dict(zip(row_numbers.tolist(), placed.index.tolist(), strict=True))
    classes: tuple[str, ...] = ()
    spelt = {"": ""}
    for name in dict.fromkeys(names[answered]):
        spelt[name] = _spelling(name, classes)
        classes = tuple(dict.fromkeys([*classes, spelt[name]]))
    rows = (
        Click(tuple(xyz), spelt[names[i]], ids[i], scans[i], points.get(i))
        for i, xyz in enumerate(found.xyz.tolist())
    )
    return Revision(classes, tuple(rows))
