"""Points that are put to the user one at a time: suggestions, an audit, or the places in a file."""

from dataclasses import dataclass, field
from typing import Literal

from fewpoint.ui.labeller.labels.revision import Revision
from fewpoint.ui.labeller.places import PlaceToVisit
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


@dataclass
class Questioning:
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

    places: list[PlaceToVisit]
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
