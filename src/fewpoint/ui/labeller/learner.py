"""The labeller's slow work, done one job at a time while the page stays live."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from threading import Condition
from typing import TYPE_CHECKING

import numpy as np

from fewpoint.core import progress
from fewpoint.core.classes import assign_codes
from fewpoint.core.errors import FewpointError
from fewpoint.core.labels import Labels, ScanLabels
from fewpoint.core.settings import Settings
from fewpoint.ui.labeller.clicks_file import Revision, key_of
from fewpoint.ui.labeller.files import Files
from fewpoint.ui.labeller.shown import Shown

if TYPE_CHECKING:
    from fewpoint.session import Session

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Guess:
    """What was learned from `revision`: (N, classes) probabilities of the classes in `names`."""

    revision: Revision
    names: list[str]
    probabilities: np.ndarray
    classes: np.ndarray
    confidence: np.ndarray


class Learner:
    """Runs jobs on the thread that calls `run`. A job replaces one of its kind that is still waiting."""

    def __init__(self, shown: Shown, settings: Settings, on_error: Callable[[str], None]) -> None:
        self._shown, self._settings, self._on_error = shown, settings, on_error
        self._jobs: dict[str, Callable[[], object]] = {}
        self._changed, self._stopped = Condition(), False
        self._session: Session
        self._guess: Guess | None = None
        self._offered: list[int] = []

    def submit(self, kind: str, job: Callable[[], object]) -> None:
        with self._changed:
            self._jobs[kind] = job
            self._changed.notify()

    def stop(self) -> None:
        with self._changed:
            self._stopped = True
            self._changed.notify()

    def run(self) -> None:
        """Compute the features, then work until `stop`."""
        from fewpoint.session import Session

        # Learning objects takes minutes, so it waits for an export.
        settings = replace(self._settings, backbone="moments", objects=())
        self._session = Session(self._shown.scan, **vars(settings))
        self._session.prepare(self._shown.index)
        while not self._stopped:
            with self._changed:
                if not self._jobs:
                    self._changed.wait(0.5)  # on Windows, Ctrl-C cannot end a wait that has no limit
                    continue
                job = self._jobs.pop(next(iter(self._jobs)))
            try:
                job()
            except FewpointError as error:
                self._on_error(str(error))

    def learn(self, revision: Revision) -> Guess | None:
        """None while fewer than two classes have clicks."""
        if self._guess and self._guess.revision.rows == revision.rows:
            self._guess = replace(self._guess, revision=revision)
        else:
            self._guess = self._learn(revision)
        return self._guess

    def suggest(self, revision: Revision) -> int | None:
        """A shown point not offered before: a click that looks mistaken, or else the point most worth one."""
        self.learn(revision)
        found = self._session.suggest(1, among=self._shown.index, skip=self._offered)
        best = [*(doubt.index for doubt in found.doubts), *found.index.tolist()][:1]
        self._offered += best
        return int(self._shown.find(best)[0]) if best else None

    def export(self, revision: Revision, files: Files, on_progress: progress.Listener) -> None:
        """Do what `segment` does with these clicks."""
        from fewpoint.session import Session

        with progress.listening(on_progress):
            session = Session(files.scan, _labels(revision), up=self._shown.scan.up, **vars(self._settings))
            session.save(files.result, model=files.model, overwrite=files.overwrite)
        log.info("Wrote %s and %s", files.result, files.model)

    def _learn(self, revision: Revision) -> Guess | None:
        session = self._session
        session.remove(session.labels.scans[0].index)
        session.add(_labels(revision))
        clicked = session.labels.scans[0].among(self._shown.index)
        if len(np.unique(clicked.classes)) < 2:
            return None
        probabilities, table = session.probabilities(self._shown.index), session.plan.classes
        probabilities[clicked.index] = np.eye(len(table))[table.numbers(clicked.classes)]
        name_at = {click.point: click.name for click in revision.clicks}
        labels = session.labels.scans[0]
        names = {code: name_at[point] for code, point in zip(labels.classes, labels.index, strict=True)}
        return Guess(
            revision,
            [names[code] for code in table],
            probabilities,
            probabilities.argmax(1),
            probabilities.max(1),
        )


def _labels(revision: Revision) -> Labels:
    """The clicks, whose points are known. One that was given two classes is left out, as in `segment`."""
    codes, names = assign_codes(key_of(click.name) for click in revision.clicks)
    rows = [(click.point, codes[key_of(click.name)], click.instance) for click in reversed(revision.clicks)]
    index, classes, instance = np.array(rows, np.int64).reshape(-1, 3).T
    labels = ScanLabels.join([ScanLabels(index, classes.astype(np.uint8), instance)])
    clashing = index[labels.classes[np.searchsorted(labels.index, index)] != classes]
    return Labels((labels,), names).without(clashing)
