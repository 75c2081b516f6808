"""The labeller's slow work, done a step at a time on one thread while the page stays live."""

import logging
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache, partial
from threading import Condition
from typing import TYPE_CHECKING

import numpy as np

from fewpoint.core import progress
from fewpoint.core.classes import ClassTable
from fewpoint.core.errors import FewpointError
from fewpoint.ui.labeller.guesses import Guesses
from fewpoint.ui.labeller.labels.revision import Revision
from fewpoint.ui.labeller.objects import ObjectMap
from fewpoint.ui.labeller.points.levels import Frustum
from fewpoint.ui.labeller.points.scan_points import ScanPoints

if TYPE_CHECKING:
    from fewpoint.ui.labeller.predictor import Predictor

log = logging.getLogger(__name__)

Job = Callable[["Predictor"], None]


@dataclass(frozen=True)
class Goal:
    """What the page should show: a revision's classes on these nodes, `view` first, and perhaps objects."""

    revision: Revision
    nodes: tuple[int, ...]
    objects: bool
    view: Frustum = field(compare=False)


class _Drawn:
    """The points of some nodes. A session finds them soonest in the `order` of the scan."""

    def __init__(self, scan: ScanPoints, nodes: tuple[int, ...]) -> None:
        points = scan.of_nodes(nodes)
        self.xyz, self.index = points["xyz"], points["index"].astype(np.int64)
        self.order = np.argsort(self.index)


class _Superseded(Exception):
    """The work in hand is no longer wanted."""


class Learner:
    """Works toward the latest goal. A job runs once the session has that goal's labels.

    Attributes:
        objects: Those of the last goal that asked for them.
        starting: The classes of the starting prediction.
        reached: The last goal that the guesses and objects were brought up to date with.
        failure: Why the present goal cannot be reached, if it cannot.
        progress: What takes long just now, in words.
    """

    def __init__(self, points: ScanPoints, on_change: Callable[[], None]) -> None:
        self.guesses, self.starting, self.failure, self.progress = Guesses(points), ClassTable(), "", ""
        self.objects: ObjectMap | None = None
        self.goal: Goal | None = None
        self.reached: Goal | None = None
        self._drawn, self._on_change = lru_cache(1)(partial(_Drawn, points)), on_change
        self._jobs: deque[Job] = deque()
        self._wake, self._stopped, self._has_learned = Condition(), False, False

    def aim(self, goal: Goal) -> None:
        with self._wake:
            if goal != self.goal:
                self.goal, self.failure = goal, ""
                self._wake.notify()

    def submit(self, job: Job) -> None:
        with self._wake:
            self._jobs.append(job)
            self._wake.notify()

    def stop(self) -> None:
        self._stopped = True

    def run(self, predictor: "Predictor") -> None:
        """Work until `stop`."""
        goal, steps = None, None
        while not self._stopped:
            with self._wake:
                is_new, goal = self.goal is not goal, self.goal
                job = self._jobs.popleft() if self._jobs and not is_new else None
                if not (is_new or job or steps):
                    self._wake.wait(0.2)  # on Windows, Ctrl-C cannot end a wait that has no limit
                    continue
            if is_new and goal:
                steps = self._steps(predictor, goal)
            try:
                with progress.listening(self._report):
                    if job:
                        job(predictor)
                    elif steps and not next(steps, False):
                        steps = None
            except _Superseded:
                steps = None
            except Exception as error:
                steps, self.failure = None, explained(error)
            if job or not steps:
                self.progress = ""
            self._on_change()

    def separate(self, predictor: "Predictor") -> ObjectMap:
        """The objects of the predictor's present model."""
        if self.objects is None or self.objects.serial != predictor.serial:
            whole = predictor.session.predict() if predictor.session.plan.object_classes else None
            self.objects = ObjectMap(whole, predictor.numbers, predictor.serial)
        return self.objects

    def _steps(self, predictor: "Predictor", goal: Goal) -> Iterator[bool]:
        """Points whose features are at hand come first and all at once, and then the others by tiles."""
        predictor.follow(goal.revision)
        self.starting, learned = predictor.starting, goal.revision.can_learn
        drawn = self._drawn(goal.nodes)
        index, guesses = drawn.index, self.guesses.get(goal.nodes)

        def classify(rows: np.ndarray) -> None:
            numbers, confidence = predictor.classify(index[rows])
            guesses["number"][rows], guesses["confidence"][rows] = numbers, np.rint(255 * confidence)
            guesses["model"][rows] = predictor.serial
            guesses["described"][rows] |= learned
            self.guesses.put(goal.nodes, guesses)

        def describe(first: np.ndarray) -> Iterator[bool]:
            """Compute the features of drawn points: in the tiles of the `first` points, or else in all."""
            rows = np.flatnonzero(~guesses["described"])
            keys = np.r_[first, index[rows]]
            for part in predictor.own.by_tile(keys) if len(keys) else ():
                if part.min() < len(first) or not len(first):
                    with progress.listening(None):
                        predictor.own.prepare(keys[part])
                    guesses["described"][rows[part[part >= len(first)] - len(first)]] = True
                    self.guesses.put(goal.nodes, guesses, visible=False)
                    yield True

        if learned and not self._has_learned:  # or else the labels' tiles would be worked through twice
            yield from describe(goal.revision.labels.scans[0].index)
        self._has_learned = learned
        stale = guesses["model"] != predictor.serial
        if learned and len(rows := drawn.order[(guesses["described"] & stale)[drawn.order]]):
            classify(rows)
        if (stale := guesses["model"] != predictor.serial).any():
            yield True
            seen = goal.view.holds(drawn.xyz)
            for rows in filter(len, map(np.flatnonzero, (stale & seen, stale & ~seen))):
                for part in predictor.session.by_tile(index[rows]):
                    with progress.listening(None):
                        classify(rows[part])
                    self._report("Classifying", (guesses["model"] == predictor.serial).sum(), len(index))
                    yield True
        if goal.objects:
            yield True
            with progress.listening(partial(self._report_unless_superseded, goal)):
                self.separate(predictor)
        self.reached, self.progress = goal, ""
        yield True
        yield from describe(index[:0])  # so that the first labels take effect at once

    def _report_unless_superseded(self, goal: Goal, task: str, done: float, total: float) -> None:
        """Objects need the whole scan. That is given up, between tiles, if the labels change."""
        now = self.goal or goal
        if not now.objects or now.revision.model_inputs != goal.revision.model_inputs:
            raise _Superseded
        self._report("Separating objects", done, total)

    def _report(self, task: str, done: float, total: float) -> None:
        if (text := f"{task}, {done / (total or 1):.0%}") != self.progress:
            self.progress = text
            self._on_change()


def explained(error: Exception) -> str:
    """Log a failure, and word it for the page."""
    if isinstance(error, FewpointError):
        log.error("%s", error)
        return str(error)
    log.error("The labeller failed to do that. Your labels so far are saved.", exc_info=error)
    return f"That failed with {type(error).__name__}; the terminal says where. Your labels are saved."
