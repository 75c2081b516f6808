"""Points that are put to the user one at a time: suggestions, an audit, or the places in a file."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from fewpoint.core.errors import FewpointError
from fewpoint.io.fields import AXES
from fewpoint.io.labels.clicks import read_table
from fewpoint.io.saving import from_text
from fewpoint.ui.labeller.labels.clicks_file import read_lines
from fewpoint.ui.labeller.labels.revision import Revision
from fewpoint.ui.labeller.points.cutout import Cutout

Kind = Literal["suggestion", "audit", "place"]


@dataclass(frozen=True, eq=False)
class Question:
    """`step` is its place among the audit's rows or the file's places. `note` says why it is asked."""

    kind: Kind
    title: str
    note: str
    cutout: Cutout
    step: int = 0


@dataclass(frozen=True, eq=False)
class Place:
    xyz: np.ndarray
    note: str


@dataclass
class Review:
    """Where the user is among the questions.

    Attributes:
        kind: What is being stepped through, if anything.
        question: The one that waits for an answer; None while the next is being found.
        blind: Whether the prediction is kept off the screen, so that it does not sway the answers.
        serial: Grows with each change of question, so that an answer can name the one that was seen.
        answered: Each question that was answered, with the revision before its answer.
        offered: The points that have been suggested.
        objects_seen: A point of each object that has been stepped to.
    """

    places: list[Place]
    kind: Kind | None = None
    question: Question | None = None
    blind: bool = False
    serial: int = 0
    next_place: int = 0
    answered: list[tuple[Revision, Question]] = field(default_factory=list)
    offered: list[int] = field(default_factory=list)
    objects_seen: list[int] = field(default_factory=list)

    def ask(self, kind: Kind | None, question: Question | None = None) -> None:
        if kind != self.kind:
            self.blind = kind in ("suggestion", "audit")
        self.kind, self.question, self.serial = kind, question, self.serial + 1


def read_places(path: Path) -> list[Place]:
    """The rows of any table with x, y and z, in their order. The other columns become each one's note."""
    marks = read_table(path)[0]
    if not len(marks):
        return []
    layout, rows = read_lines(path, marks)
    if layout is None or np.isnan(marks.xyz).any():
        raise FewpointError(f"{path} does not give x, y and z for each place. Add columns with those names.")
    position = [layout.columns[axis] for axis in AXES]
    places = []
    for line, xyz in zip(marks.rows.tolist(), marks.xyz, strict=True):
        cells = enumerate(zip(layout.header, rows[line].cells, strict=False))
        facts = (f"{name}: {from_text(cell)}" for at, (name, cell) in cells if cell and at not in position)
        places.append(Place(xyz, " · ".join(facts)))
    return places
