"""Giving and taking away labels, and exporting what follows from them."""

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from fewpoint.core.errors import FewpointError
from fewpoint.ui.labeller.actions.classes import entry_of, with_listed
from fewpoint.ui.labeller.labels.revision import Revision
from fewpoint.ui.labeller.workspace import Workspace
from fewpoint.ui.wording import counted

if TYPE_CHECKING:
    from fewpoint.ui.labeller.predictor import Predictor

log = logging.getLogger(__name__)


def label(work: Workspace, points: Sequence[int]) -> None:
    """Give some points the chosen class, and the object that is being marked."""
    name = work.revision.with_id(work.chosen).name
    work.history.commit(labelled(work, work.revision, points, name, work.instance))


def erase(work: Workspace, points: Sequence[int]) -> None:
    work.history.commit(work.revision.erased(checked(work, points), work.points.stored.take))


def keep_prediction(work: Workspace) -> None:
    """Turn the starting prediction into clicks that give nearly the same."""

    def add(clicks: list[tuple[int, int]]) -> None:
        revision, taken = work.revision, set(work.revision.labels.scans[0].index.tolist())
        for point, number in clicks:
            if point not in taken:
                revision, listed = with_listed(revision, entry_of(work, number))
                revision = labelled(work, revision, [point], listed.name)
        added = len(revision.rows) - len(work.revision.rows)
        work.history.commit(revision)
        work.tell(f"Added {counted(added, 'click')} from the prediction. Now click what is wrong.")

    if "keep" not in work.busy:
        sample = work.points.sample["index"].astype(np.int64)
        work.slowly("keep", "Turning the prediction into clicks", lambda p: p.as_clicks(sample), add)


def undo(work: Workspace) -> None:
    """Undo an edit. If it answered a question, ask that again."""
    review = work.review
    work.history.undo()
    if review.answered and review.answered[-1][0] is work.revision:
        _, question = review.answered.pop()
        if review.kind:
            review.ask(question.kind, question)


def redo(work: Workspace) -> None:
    work.history.redo()


def export(work: Workspace) -> None:
    """Write the scan as the session that colours the screen classifies it, and any model learned."""
    files = work.files

    def save(predictor: "Predictor") -> Revision:
        model = files.model if predictor.revision.can_learn else None
        predictor.session.save(files.result, model=model, overwrite=files.overwrite)
        log.info("Wrote %s", " and ".join(map(str, filter(None, [files.result, model]))))
        return predictor.revision

    def saved(revision: Revision) -> None:
        work.exported = revision.model_inputs

    if "export" not in work.busy:
        work.slowly("export", "Exporting", save, saved)


def labelled(
    work: Workspace, revision: Revision, points: Sequence[int], name: str, instance: str = ""
) -> Revision:
    row = work.history.clicks.blank.labelled(name, instance)
    return revision.labelled(checked(work, points), row, work.points.stored.take)


def checked(work: Workspace, points: Sequence[int]) -> np.ndarray:
    index, scan = np.unique(np.array(points, np.int64)), work.points.scan
    if len(index) and not 0 <= index[0] <= index[-1] < scan.count:
        raise FewpointError(f"{scan.name} has no such point. Load the page again.")
    return index
