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
    """It gives the built-in classes until two have labels. A given model is mended from the first label.

    Attributes:
        own: The session that learns from the labels.
        session: The one that predicts now.
        serial: Grows each time that the prediction changes.
        starting: The classes that it starts with, once they have been needed.
    """

    def __init__(self, points: ScanPoints, files: Files, settings: Settings) -> None:
        plain = Settings(seed=settings.seed, device=settings.device)
        self._model = model = load(files.start, device=settings.device) if files.start else None
        self.own = self._start = _Session(points, model=model, **vars(replace(settings, objects=None)))
        if model or self.own.settings != plain:  # with no labels, settings for learning are refused
            self._start = _Session(points, model=model, **vars(plain))
        self.session, self.revision, self.serial = self._start, Revision(), 0
        self.starting = model.plan.classes if model else ClassTable()
        self._any_point = points.sample["index"][:1].astype(np.int64)

    def follow(self, revision: Revision) -> None:
        if self.serial and revision.model_inputs == self.revision.model_inputs:
            self.revision = revision
            return
        self.revision, self.serial = revision, self.serial + 1
        self._set_up()

    def as_clicks(self, sample: np.ndarray) -> list[tuple[int, int]]:
        """Points of an even sample, with class numbers, that teach nearly the starting prediction."""
        if self.revision.can_learn or self.revision.mends:
            raise FewpointError("The prediction already follows your labels, so there is no need to keep it.")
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
        own = self.revision.predicted_as(self.starting) if self.revision.can_learn else {}
        return np.array([own_number(own[c]) if c in own else starting_number(c) for c in codes.tolist()])

    def _set_up(self) -> None:
        revision = self.revision
        self._clear()
        if revision.can_learn:
            self.session = self.own
            self._relabel(revision.labels)
            split = {
                c for c, each in revision.predicted_as(self.starting).items() if each.name in revision.split
            }
        else:
            self.session, split = self._start, set()
            self.starting = self.starting or self._start.plan.classes
        if revision.mends or not revision.can_learn:
            split |= {c for name in revision.split if (c := starting_code(self.starting, name)) is not None}
        if not self._model:
            self.session.split(sorted(split) or None)
        elif revision.can_learn:  # until then, it splits what it was trained to
            self.session.split(sorted({*split, *self._model.plan.object_classes}) or None)

    def _clear(self) -> None:
        """A session that mends a model drops its features with its last label, so that one keeps a dummy."""
        if self._model:
            codes = self.starting.codes[:1].astype(np.uint8)
            self._relabel(Labels((ScanLabels(self._any_point, codes),), self.starting.only(codes.tolist())))
        else:
            self.own.remove(self.own.labels.scans[0].index)
        self.own.split(None)

    def _relabel(self, labels: Labels) -> None:
        others = np.setdiff1d(self.own.labels.scans[0].index, labels.scans[0].index)
        self.own.add(labels)
        self.own.remove(others)
