"""The labeller's slow work, done one job at a time while the page stays live."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from threading import Condition
from typing import TYPE_CHECKING

import numpy as np

from fewpoint.core import progress
from fewpoint.core.errors import FewpointError
from fewpoint.core.settings import Settings
from fewpoint.io import open_scan, read_labels
from fewpoint.ui.labeller.book import Page, as_clicks
from fewpoint.ui.labeller.files import Files
from fewpoint.ui.labeller.shown import Shown

if TYPE_CHECKING:
    from fewpoint.pipeline.cached import CachedRows

log = logging.getLogger(__name__)

_VIEWS, _CANDIDATES = 3, 20_000
_EPOCHS = 8  # fewer than an export's, so that the colours follow a click at once
_NOVEL_EVERY = 8


@dataclass(frozen=True, eq=False)
class Guess:
    """What was learned from the clicks of `page`: (N, classes) probabilities of the classes in `names`."""

    page: Page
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
        self._cached: CachedRows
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
        from fewpoint.pipeline.cached import CachedRows, unlabelled_world
        from fewpoint.pipeline.families.moments import shipped_encoder

        encoder = shipped_encoder(self._settings)
        world = unlabelled_world(self._shown.scan, self._settings)
        quick = replace(self._settings, epochs=_EPOCHS)
        self._cached = CachedRows(world, self._shown.index, quick, encoder, views=_VIEWS)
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

    def learn(self, page: Page) -> Guess | None:
        """None while fewer than two classes have clicks."""
        if self._guess and self._guess.page.rows == page.rows:
            self._guess = replace(self._guess, page=page)
        else:
            self._guess = self._learn(page)
        return self._guess

    def _labels(self, page: Page) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The names of the clicked classes, and each click's shown point and class number."""
        places = self._shown.find([click.point for click in page.clicks])
        given = np.array([click.name for click in page.clicks], object)
        names, target = np.unique(given[places >= 0], return_inverse=True)
        return names, places[places >= 0], target

    def _learn(self, page: Page) -> Guess | None:
        names, places, target = self._labels(page)
        if len(names) < 2:
            return None
        probabilities = self._cached.learn(places, target)
        classes = probabilities.argmax(1)
        return Guess(
            page, list(names), probabilities, classes, probabilities[np.arange(len(classes)), classes]
        )

    def suggest(self, page: Page) -> int | None:
        """A shown point not offered before: a click that looks mistaken, or else the point most worth one."""
        from fewpoint.pipeline.suggest.choice import choose
        from fewpoint.pipeline.suggest.mistakes import doubtful_clicks

        _, places, target = self._labels(page)
        best = places[doubtful_clicks(self._cached, places, target)[0]]
        best = best[~np.isin(best, self._offered)]
        if not len(best):
            rng = np.random.default_rng([self._settings.seed, len(self._offered), len(places)])
            known = np.array([*places, *self._offered], np.int64)
            points = np.union1d(rng.integers(len(self._shown.index), size=_CANDIDATES), known)
            guess = self._guess if (len(self._offered) + 1) % _NOVEL_EVERY else None
            probabilities = None if guess is None else guess.probabilities[points]
            best = points[
                choose(self._cached.rows[0, points], probabilities, np.isin(points, known), 1, rng).index
            ]
        self._offered += best[:1].tolist()
        return int(best[0]) if len(best) else None

    def export(self, page: Page, files: Files, on_progress: progress.Listener) -> None:
        """Do what `segment` does with these clicks: full training, and every point of the scan."""
        from fewpoint.pipeline.train import segment_scan

        with progress.listening(on_progress):
            scan = open_scan(files.scan)
            labels = read_labels(scan, as_clicks(page.clicks))
            segment_scan(scan, labels, self._settings, output=files.result, save_model=files.model)
        log.info("Wrote %s and %s", files.result, files.model)
