"""A `Session` that is kept in step with the user's labels."""

from dataclasses import replace
from typing import Any

import numpy as np

from fewpoint.core.classes import ClassTable
from fewpoint.core.errors import FewpointError
from fewpoint.core.labels import Labels, ScanLabels
from fewpoint.core.settings import Settings
from fewpoint.model import load
from fewpoint.semantic.estimate import Estimate
from fewpoint.session import Session
from fewpoint.ui.labeller.files import Files
from fewpoint.ui.labeller.guesses import own_number, starting_number
from fewpoint.ui.labeller.imitation import imitating_clicks
from fewpoint.ui.labeller.labels.revision import Revision
from fewpoint.ui.labeller.points.scan_points import ScanPoints
from fewpoint.ui.labeller.starting_classes import starting_code

_SAMPLE = 20_000


class _Session(Session):
    """One that finds positions among the page's points, since a pass over a large file takes long."""

    def __init__(self, points: ScanPoints, **options: Any) -> None:
        super().__init__(points.scan, **options)
        self._stored = points.stored

    def positions(self, index: np.ndarray) -> np.ndarray:
        return self._stored.take(index)


class Predictor:
    """Until two classes have labels, it gives the built-in classes, or those of the given model.

    Attributes:
        own: The session that learns from the labels.
        session: The one that predicts now.
        serial: Grows each time that the prediction changes.
        starting: The classes that it starts with, once they have been needed.
    """

    def __init__(self, points: ScanPoints, files: Files, settings: Settings) -> None:
        plain = Settings(seed=settings.seed, device=settings.device)
        self._model = load(files.start, device=settings.device) if files.start else None
        self.own = self._start = _Session(points, **vars(replace(settings, objects=None)))
        if self._model or self.own.settings != plain:  # with no labels, settings for learning are refused
            self._start = _Session(points, model=self._model, **vars(plain))
        self.session, self.revision, self.serial, self.starting = self._start, Revision(), 0, ClassTable()

    def follow(self, revision: Revision) -> None:
        if self.serial and revision.model_inputs == self.revision.model_inputs:
            self.revision = revision
            return
        self.revision, self.serial = revision, self.serial + 1
        self._set_up()

    def as_clicks(self, sample: np.ndarray) -> list[tuple[int, int]]:
        """Points of an even sample, with class numbers, that teach nearly the starting prediction."""
        if self.revision.can_learn:
            raise FewpointError("The prediction already follows from your labels, so there is none to keep.")
        rng = np.random.default_rng(self.own.settings.seed)
        index = np.sort(rng.permutation(sample)[:_SAMPLE])
        chances, table = self.session.probabilities(index), self.session.plan.classes
        codes = table.codes[chances.argmax(1)].astype(np.uint8)

        def learn(rows: np.ndarray) -> np.ndarray:
            rows = np.sort(rows)
            names = ClassTable({code: str(code) for code in np.unique(codes[rows]).tolist()})
            self._clear()
            self.own.add(Labels((ScanLabels(index[rows], codes[rows]),), names))
            return self.own.plan.classes.codes[self.own.probabilities(index).argmax(1)]

        try:
            rows = imitating_clicks(codes, chances.max(1), learn, rng)
        finally:
            self._set_up()
        return list(zip(index[rows].tolist(), self.numbers(codes[rows]).tolist(), strict=True))

    def classify(self, index: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The class numbers of these points, as `Session.predict` would give them, and their confidence."""
        chances, table = self.session.probabilities(index), self.session.plan.classes
        best = chances.argmax(1)
        confidence = np.take_along_axis(chances, best[:, None], 1)[:, 0]
        if len(self.session.labels):
            labelled = self.session.labels.scans[0].among(index)
            best[labelled.index], confidence[labelled.index] = table.numbers(labelled.classes), 1
        return self.numbers(table.codes)[best], confidence

    def audit(self, answers: Labels) -> Estimate:
        """As `Session.audit`, but only the answers' points are classified."""
        held_out, codes = self.session.held_out(answers), self.session.plan.classes.codes
        right = codes[self.session.probabilities(held_out.index).argmax(1)] == held_out.classes
        return Estimate.of_sample(float(right.mean()), len(right))

    def numbers(self, codes: np.ndarray) -> np.ndarray:
        if self.revision.can_learn:
            return np.array([own_number(self.revision.codes[code]) for code in codes.tolist()])
        return np.array([starting_number(code) for code in codes.tolist()])

    def _clear(self) -> None:
        self.own.remove(self.own.labels.scans[0].index)
        self.own.split(None)

    def _set_up(self) -> None:
        revision = self.revision
        self._clear()
        if revision.can_learn:
            self.session = self.own
            self.own.add(revision.labels)
            split = [code for code, each in revision.codes.items() if each.name in revision.split]
        else:
            self.session = self._start
            self.starting = self.starting or self._start.plan.classes
            split = [
                code for name in revision.split if (code := starting_code(self.starting, name)) is not None
            ]
        if revision.can_learn or not self._model:  # a given model splits what it was trained to
            self.session.split(split or None)
