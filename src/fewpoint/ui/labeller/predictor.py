"""A `Session` that is kept in step with the user's labels."""

from dataclasses import replace

import numpy as np

from fewpoint.core.classes import ClassTable
from fewpoint.core.settings import Settings
from fewpoint.io import Scan
from fewpoint.model import load
from fewpoint.session import Session
from fewpoint.ui.labeller.files import Files
from fewpoint.ui.labeller.guesses import own_number, starting_number
from fewpoint.ui.labeller.labels.revision import Revision
from fewpoint.ui.labeller.starting_classes import starting_code


class Predictor:
    """Until two classes have labels, it gives the built-in classes, or those of the given model.

    Attributes:
        own: The session that learns from the labels.
        session: The one that predicts now.
        serial: Grows each time that the prediction changes.
        starting: The classes that it starts with, once they have been needed.
    """

    def __init__(self, scan: Scan, files: Files, settings: Settings) -> None:
        plain = Settings(seed=settings.seed, device=settings.device)
        self._model = load(files.start, device=settings.device) if files.start else None
        self.own = self._start = Session(scan, **vars(replace(settings, objects=None)))
        if (
            self._model or self.own.settings != plain
        ):  # a session with no labels refuses settings for learning
            self._start = Session(scan, model=self._model, **vars(plain))
        self.session, self.revision, self.serial, self.starting = self._start, Revision(), 0, ClassTable()

    def follow(self, revision: Revision) -> None:
        if self.serial and revision.model_inputs == self.revision.model_inputs:
            self.revision = revision
            return
        self.revision, self.serial = revision, self.serial + 1
        self.own.remove(self.own.labels.scans[0].index)
        self.own.split(None)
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

    def classify(self, index: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The class numbers of these points, as `Session.predict` would give them, and their confidence."""
        chances, table = self.session.probabilities(index), self.session.plan.classes
        best = chances.argmax(1)
        confidence = np.take_along_axis(chances, best[:, None], 1)[:, 0]
        if len(self.session.labels):
            labelled = self.session.labels.scans[0].among(index)
            best[labelled.index], confidence[labelled.index] = table.numbers(labelled.classes), 1
        return self.numbers(table.codes)[best], confidence

    def numbers(self, codes: np.ndarray) -> np.ndarray:
        if self.revision.can_learn:
            return np.array([own_number(self.revision.codes[code]) for code in codes.tolist()])
        return np.array([starting_number(code) for code in codes.tolist()])
