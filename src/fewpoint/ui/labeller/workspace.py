"""All that one run of the labeller holds. Whoever reads or changes it holds its lock."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from threading import Condition
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from fewpoint.core.settings import Settings
from fewpoint.io import Scan
from fewpoint.ui.labeller import legend, looks
from fewpoint.ui.labeller.files import Files
from fewpoint.ui.labeller.labels.history import History
from fewpoint.ui.labeller.labels.revision import Revision
from fewpoint.ui.labeller.learner import Goal, Learner, explained
from fewpoint.ui.labeller.painter import MODEL_LOOKS, Display, Painter
from fewpoint.ui.labeller.places import read_places
from fewpoint.ui.labeller.points import levels
from fewpoint.ui.labeller.points.extent import Extent
from fewpoint.ui.labeller.points.floor import Floor
from fewpoint.ui.labeller.points.scan_points import ScanPoints
from fewpoint.ui.labeller.questions import Questioning

if TYPE_CHECKING:
    from fewpoint.ui.labeller.predictor import Predictor

T = TypeVar("T")


@dataclass(frozen=True)
class Notice:
    """Something that the page tells the user once."""

    serial: int = 0
    text: str = ""
    is_error: bool = False


class Workspace:
    """The scan, the labels, and where the user is in their work.

    Attributes:
        version: Grows with each change that the page may need to show.
        ready: Whether the scan and the labels have been read.
        chosen, instance: The id of the class that labels get, and their object or "".
        focus: The box that the camera was last sent to, with a number that grows each time.
        busy: The slow things in hand, in words, by the kind of each.
        exported, audited: The `model_inputs` of the last export and audit, and the audit's result.
    """

    def __init__(self, scan: Scan, files: Files, settings: Settings, budget: int) -> None:
        self.files, self.settings, self.budget = files, settings, budget
        self.lock, self.version, self.ready, self.closed = Condition(), 0, False, False
        self.points = ScanPoints(scan)
        self.history = History(files.clicks, files.audit, mends=bool(files.start))
        self.learner = Learner(self.points, self.touch)
        self.review = Questioning(read_places(files.places, scan) if files.places else [])
        self.display, self.notice = Display("Prediction", "Height"), Notice()
        self.looks: dict[str, looks.Look] = {}
        self.floor: Floor | None = None
        self.chosen: int | None = None
        self.instance = ""
        self.focus: tuple[int, list[list[float]]] = (0, [])
        self.busy: dict[str, str] = {}
        self.exported: tuple[object, ...] | None = None
        self.audited: tuple[tuple[object, ...], str] = ((), "")
        self.nodes: tuple[int, ...] = ()
        self._view = levels.Frustum()
        self._entries = lru_cache(1)(lambda revision, _: legend.entries(revision, self.learner.starting))
        self._painter: Painter | None = None
        self.painter_serial = 0

    @property
    def revision(self) -> Revision:
        return self.history.revision

    @property
    def entries(self) -> tuple[legend.LegendEntry, ...]:
        return self._entries(self.revision, len(self.learner.starting))

    @property
    def plain_look(self) -> str:
        """The scan's own look that was last chosen, unless that could be of classes."""
        if isinstance(self.looks[self.display.own_look], looks.Categories):
            return "Colour" if "Colour" in self.looks else "Height"
        return self.display.own_look

    def load(self) -> Iterator[None]:
        """Read the scan and then the labels, with a pause whenever there is more to show."""
        points = self.points
        for _ in points.read():
            with self.changing():
                self.looks["Height"] = looks.Height(points, points.sample)
                if photo := looks.photo_of(points):
                    self.looks["Colour"] = photo
                    self.show(own_look="Colour")
            if points.read_so_far < points.scan.count:
                yield
        self.history.resume(points.scan, self.settings.objects or ())
        with self.changing():
            self.ready = True
            self.nodes = self.nodes or tuple(sorted(self.look_at(self._view).nodes.tolist()))
        yield
        floor = Floor(points.sample["xyz"], Extent.of(points.sample["xyz"]).box)
        with self.changing():
            self.floor = floor
            self.looks["Above ground"] = looks.AboveGround(floor, points.frame.metres_per_unit)

    def learn(self) -> None:
        """Keep the prediction up to date until the learner is stopped. Only this imports torch."""
        from fewpoint.ui.labeller.predictor import Predictor

        self.learner.run(Predictor(self.points, self.files, self.settings))

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Hold the lock for a change, and then tell the learner and the page."""
        with self.lock:
            try:
                yield
            finally:
                if self.chosen not in [each.id for each in self.revision.classes]:
                    self.chosen, self.instance = next((each.id for each in self.revision.classes), None), ""
                if self.display.hidden_classes:
                    self.show(hidden_classes=self._hidden_classes())
                if self.ready:
                    self._aim()
                self.touch()

    def touch(self) -> None:
        with self.lock:
            self.version += 1
            self.lock.notify_all()

    def close(self) -> None:
        """Stop learning, and end the requests that wait for a change."""
        self.learner.stop()
        self.closed = True
        self.touch()

    def look_at(self, view: levels.Frustum) -> levels.Choice:
        """Choose the nodes to draw, as `levels.choose` does. Those are the ones that get classified."""
        choice = levels.choose(self.points.nodes, self.points.depth, view, self.budget)
        if (drawn := tuple(sorted(choice.nodes.tolist()))) != self.nodes:
            with self.changing():
                self.nodes, self._view = drawn, view
        return choice

    def show(self, **changes: Any) -> None:
        self.display = replace(self.display, **changes)

    def tell(self, text: str, *, is_error: bool = False) -> None:
        self.notice = Notice(self.notice.serial + 1, text, is_error)

    def fly_to(self, low: np.ndarray, high: np.ndarray) -> None:
        self.focus = self.focus[0] + 1, [low.tolist(), high.tolist()]

    def slowly(
        self, kind: str, doing: str, work: Callable[["Predictor"], T], then: Callable[[T], None]
    ) -> None:
        """Have the learner do `work` once it has the present labels, and pass the result to `then`."""
        self.busy[kind] = doing
        self._aim()
        self.learner.submit(lambda predictor: self.finish(kind, lambda: work(predictor), then))

    def finish(self, kind: str, work: Callable[[], T], then: Callable[[T], None]) -> None:
        """Do a slow thing that is listed in `busy`. Only `then` holds the lock. A failure is told."""
        try:
            result = work()
            with self.changing():
                self.busy.pop(kind, None)
                then(result)
        except Exception as error:
            with self.changing():
                self.busy.pop(kind, None)
                self.tell(explained(error), is_error=True)
                if not self.review.question:
                    self.review.ask(None)

    def painter(self) -> Painter:
        """The present one. `painter_serial` grows whenever that differs from the last."""
        display, revision = self.display, self.revision
        if self.review.blind:
            display = replace(display, look=self.plain_look, own_look=self.plain_look)
        by_model = display.look in MODEL_LOOKS or display.hidden_classes
        painter = Painter(
            display,
            self.looks[display.own_look],
            self.floor,
            tuple((entry.numbers, entry.colour) for entry in self.entries),
            Revision(revision.classes, tuple(row for row in revision.labelling if len(row.points) > 1)),
            self.learner.objects if display.needs_objects else None,
            self.learner.guesses.version if by_model else 0,
        )
        if self._painter is None or painter != self._painter:
            self._painter, self.painter_serial = painter, self.painter_serial + 1
        return self._painter

    def _aim(self) -> None:
        self.learner.aim(Goal(self.revision, self.nodes, self.display.needs_objects, self._view))

    def _hidden_classes(self) -> frozenset[int]:
        """A class stays hidden under any new number, until it leaves the prediction."""
        revision, hidden = self.revision, self.display.hidden_classes
        present = (entry for entry in self.entries if entry.own or revision.mends or not revision.can_learn)
        return frozenset(
            number for entry in present if hidden & set(entry.numbers) for number in entry.numbers
        )
