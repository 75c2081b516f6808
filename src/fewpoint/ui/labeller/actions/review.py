"""Stepping through suggestions, an audit or a file of places, and answering them."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from fewpoint.core.errors import FewpointError
from fewpoint.ui.labeller.actions.classes import entry_of, with_listed
from fewpoint.ui.labeller.actions.labels import labelled
from fewpoint.ui.labeller.labels.revision import labels_of
from fewpoint.ui.labeller.points.cutout import Cutout
from fewpoint.ui.labeller.questions import Kind, Question
from fewpoint.ui.labeller.workspace import Workspace
from fewpoint.ui.wording import audit_sentence

if TYPE_CHECKING:
    from fewpoint.ui.labeller.predictor import Predictor


def next_question(work: Workspace, kind: Kind | None = None) -> None:
    """Ask the next of this kind, or else of the present kind, or else a suggestion."""
    review = work.review
    kind = kind or review.kind or "suggestion"
    if kind == review.kind and not review.question:
        return
    after = review.question.step if review.question and review.kind == kind else None
    work.instance = ""
    work.show(selected=None, isolated=False)
    review.ask(kind)
    if kind == "suggestion":
        _suggest(work)
    elif kind == "audit":
        _audit(work, -1 if after is None else after)
    else:
        _visit(work, review.next_place if after is None else after + 1)


def previous_question(work: Workspace) -> None:
    question = work.review.question
    if question and question.kind == "place" and question.step:
        _visit(work, question.step - 1)


def answer(work: Workspace, serial: int, number: int) -> None:
    """Give a class to the point of question number `serial`, unless another has replaced it."""
    review, before = work.review, work.revision
    if not (question := review.question) or serial != review.serial:
        return
    revision, listed = with_listed(before, entry_of(work, number))
    if question.kind == "audit":
        rows = list(revision.audit)
        rows[question.step] = rows[question.step].labelled(listed.name, "")
        work.history.commit(replace(revision, audit=tuple(rows)))
    else:
        work.history.commit(labelled(work, revision, [question.cutout.point], listed.name))
    if work.revision is not before:
        review.answered.append((before, question))
    next_question(work)


def leave(work: Workspace) -> None:
    """End the questions, the object that is being marked, and the selection."""
    work.review.ask(None)
    work.instance = ""
    work.show(selected=None, isolated=False)


def _suggest(work: Workspace) -> None:
    review, serial = work.review, work.review.serial
    skip = [*review.offered, *([] if work.revision.can_learn else work.revision.labels.scans[0].index[:1000])]

    def find(predictor: "Predictor") -> list[tuple[int, str]]:
        found = predictor.session.suggest(1, among=work.points.sample["index"], skip=skip)
        doubts = [
            (d.index, f"You labelled it {d.given}, which your other labels contradict.") for d in found.doubts
        ]
        why = {True: "It is unlike anything labelled so far.", False: "The model is unsure of it."}
        return doubts + [
            (int(point), why[bool(new)]) for point, new in zip(found.index, found.novel, strict=True)
        ]

    def ask(found: list[tuple[int, str]]) -> None:
        if review.serial == serial and found:
            review.offered.append(found[0][0])
            _ask(work, "suggestion", "Suggestion", found[0][1], _place_of(work, found[0][0]))
        elif review.serial == serial:
            _end(work, "There is no point left to suggest.")

    work.slowly("question", "Looking for the most useful point", find, ask)


def _audit(work: Workspace, after: int) -> None:
    rows, serial = work.revision.audit, work.review.serial
    steps = [step for step, row in enumerate(rows) if len(row.points)]

    def drawn(index: np.ndarray) -> None:
        blank, xyz = work.history.audit.blank, work.points.stored.take(index)
        new = (blank.at(index[i : i + 1], xyz[i : i + 1]) for i in range(len(index)))
        work.history.commit(replace(work.revision, audit=(*work.revision.audit, *new)))
        if work.review.serial == serial:
            _audit(work, -1) if len(index) else _end(work, "Every point has a label, so none can be audited.")

    if not steps:
        work.slowly("question", "Drawing points at random", lambda p: p.session.audit_points().index, drawn)
    elif waiting := [step for step in steps if step > after and not rows[step].name]:
        title = f"Audit: point {steps.index(waiting[0]) + 1} of {len(steps)}"
        note = f"Drawn at random. Answers go to {work.files.audit.name}, and are not learned from."
        _ask(work, "audit", title, note, _place_of(work, int(rows[waiting[0]].points[0])), waiting[0])
    else:
        _end(work, "That was the last point of the audit.")
        _measure(work)


def _measure(work: Workspace) -> None:
    answers = labels_of(row for row in work.revision.audit if row.name and len(row.points))

    def measure(predictor: "Predictor") -> tuple[tuple[object, ...], str]:
        return predictor.revision.model_inputs, audit_sentence(predictor.audit(answers))

    def measured(result: tuple[tuple[object, ...], str]) -> None:
        work.audited = result
        work.tell(result[1])

    if len(answers):
        work.slowly("audit", "Measuring the accuracy", measure, measured)


def _visit(work: Workspace, step: int) -> None:
    review = work.review
    review.next_place = step if step < len(review.places) else 0
    if step >= len(review.places):
        _end(work, "That was the last place." if review.places else "There are no places to visit.")
        return
    place = review.places[step]
    (position,) = work.points.on_page(place.xyz[None])
    low, high = work.points.nodes["low"].min(0), work.points.nodes["high"].max(0)
    if not (np.abs(position - (low + high) / 2) <= (high - low).max()).all():
        review.ask(None)
        review.next_place = step + 1
        raise FewpointError(
            f"Place {step + 1} of {work.files.places} is off the scan. Check that it is this scan's."
        )
    _ask(work, "place", f"Place {step + 1} of {len(review.places)}", place.note, position, step)


def _place_of(work: Workspace, point: int) -> np.ndarray:
    return work.points.at(np.array([point]))["xyz"][0]


def _ask(work: Workspace, kind: Kind, title: str, note: str, place: np.ndarray, step: int = 0) -> None:
    work.review.ask(kind, Question(kind, title, note, Cutout.around(work.points, place), step))


def _end(work: Workspace, text: str) -> None:
    work.review.ask(None)
    work.tell(text)
