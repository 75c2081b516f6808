"""What each thing that the user does leads to. All of it runs on one thread, in order."""

import logging
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import numpy as np
import viser

from fewpoint.core.classes import class_key
from fewpoint.core.errors import FewpointError
from fewpoint.core.settings import Settings
from fewpoint.ui.labeller.clicks_file import Click, ClicksFile, Revision
from fewpoint.ui.labeller.files import Files
from fewpoint.ui.labeller.learner import Learner
from fewpoint.ui.labeller.painter import MODEL_LOOKS, class_colours, point_colours
from fewpoint.ui.labeller.panel import ClassButton, Panel
from fewpoint.ui.labeller.preview import preview_objects
from fewpoint.ui.labeller.shown import Shown
from fewpoint.ui.labeller.stage import Ray
from fewpoint.ui.labeller.state import State
from fewpoint.ui.labeller.view import Viewport, ray_of

log = logging.getLogger(__name__)


class App:
    def __init__(
        self,
        server: viser.ViserServer,
        shown: Shown,
        clicks_file: ClicksFile,
        files: Files,
        settings: Settings,
    ) -> None:
        self._server, self._shown, self._clicks_file, self._files, self._settings = (
            server,
            shown,
            clicks_file,
            files,
            settings,
        )
        self._thread = ThreadPoolExecutor(1)
        self._state = State(own_look=next(iter(shown.looks)))
        self._painted: tuple[object, ...] = (self._state.look, None, None)
        self._pins: list[Click] = []
        self._revision: Revision | None = None
        self.learner = Learner(shown, settings, lambda message: self.act(self._failed, message))
        self.view = Viewport(server, shown.stage, shown.looks[self._state.look])
        self._panel = Panel(server, self, shown.scan.name, list(shown.looks))

        async def clicked(event: viser.SceneClickEvent) -> None:
            self.act(self.delete_at if event.modifier else self.label_at, ray_of(event))

        for modifier in (None, "shift"):
            server.scene.on_click(modifier=modifier)(clicked)  # type: ignore[arg-type]
        self._refresh()

    def close(self) -> None:
        self.learner.stop()
        self._thread.shutdown()  # saves the clicks that are still on their way

    def act(self, action: Callable[..., None], *arguments: Any) -> None:
        """From any thread: do `action` in its turn, then bring the page up to date."""

        def run() -> None:
            try:
                action(*arguments)
                self._refresh()
            except FewpointError as error:
                self._failed(str(error))
            except Exception:
                log.exception("The labeller failed to do that. Your clicks so far are saved.")

        with suppress(RuntimeError):  # already closed
            self._thread.submit(run)

    def add_classes(self, text: str) -> None:
        names = [self._clicks_file.add_class(part) for part in filter(str.strip, text.split(","))]
        self._state.choose(names[0] if names else self._clicks_file.add_class(text))

    def rename_class(self, text: str) -> None:
        self._state.chosen = self._clicks_file.rename_class(self._chosen(), text)

    def choose_class(self, number: int) -> None:
        """Make a class the one that clicks give. If a suggestion is waiting, that answers it."""
        state, classes = self._state, self._clicks_file.revision.classes
        if number < len(classes):
            state.choose(classes[number])
            if state.suggested is not None:
                self._label(state.suggested)
                self.next_suggestion()

    def label_at(self, ray: Ray) -> None:
        if (point := self.view.point_under(ray)) is not None:
            self._label(point)
            self._stop_suggesting()

    def delete_at(self, ray: Ray) -> None:
        if (pin := self.view.pin_under(ray)) is not None:
            self._clicks_file.delete(self._pins[pin])

    def new_object(self) -> None:
        self._chosen()
        self._stop_suggesting()
        self._state.instance = self._clicks_file.free_instance()

    def leave(self) -> None:
        self._stop_suggesting()
        self._state.instance = 0

    def undo(self) -> None:
        """Undo an edit. If it answered a suggestion, ask that again."""
        before = self._clicks_file.revision.clicks
        self._clicks_file.undo()
        undone = set(before) - set(self._clicks_file.revision.clicks)
        if len(undone) == 1 and (self._state.searching or self._state.suggested is not None):
            self._state.searching = True
            self._suggested(int(self._shown.find([undone.pop().point])[0]))

    def choose_look(self, look: str) -> None:
        self._state.wanted_look = look
        if look in self._shown.looks:
            self._state.own_look = look
        if look == "object":
            self._retrain()

    def flip_look(self) -> None:
        self.choose_look(self._state.own_look if self._state.look in MODEL_LOOKS else "prediction")

    def next_suggestion(self) -> None:
        self.leave()
        self._refresh()  # retraining goes first, so that the suggestion knows the latest click
        self._state.searching, revision = True, self._clicks_file.revision
        self.learner.submit("suggest", lambda: self.act(self._suggested, self.learner.suggest(revision)))

    def export(self) -> None:
        revision, files, state = self._clicks_file.revision, self._files, self._state

        def progressed(task: str, done: float, total: float) -> None:
            if (
                text := f"Exporting: {task.lower()}, {10 * int(10 * done / (total or 1))}%"
            ) != state.exporting:
                self.act(setattr, state, "exporting", text)

        def job() -> None:
            self.learner.export(revision, files, progressed)
            self.act(state.exported, f"Exported {files.result} and {files.model}")

        state.exporting, state.export_note = "Exporting...", ""
        self.learner.submit("export", job)

    def _chosen(self) -> str:
        if self._state.chosen is None:
            raise FewpointError("There is no class yet. Type a name, such as ground, and press Enter.")
        return self._state.chosen

    def _label(self, point: int) -> None:
        index, xyz = int(self._shown.index[point]), self._shown.xyz[point]
        name, earlier = self._chosen(), self._clicks_file.revision.click_at(index)
        kept = earlier.instance if earlier and earlier.name == name else 0
        self._clicks_file.label(index, xyz, name, self._state.instance or kept)

    def _suggested(self, point: int | None) -> None:
        if self._state.searching:
            self._state.searching, self._state.suggested = False, point
            self.view.show_sight(point)

    def _stop_suggesting(self) -> None:
        if self._state.suggested is not None:
            self.view.show_sight(None)
        self._state.searching, self._state.suggested = False, None

    def _failed(self, message: str) -> None:
        log.error("%s", message)
        self._state.exporting = ""
        self._panel.warn(message)

    def _retrain(self) -> None:
        revision, with_objects = self._clicks_file.revision, self._state.look == "object"
        named = {class_key(str(name)) for name in self._settings.objects or ()}
        split = {c.name for c in revision.clicks if (class_key(c.name) in named if named else c.instance)}

        def job() -> None:
            guess = self.learner.learn(revision)
            objects = preview_objects(self._shown, guess, split) if guess and with_objects else None
            self.act(self._state.learned, revision, guess, objects)

        self.learner.submit("learn", job)

    def _refresh(self) -> None:
        state, revision = self._state, self._clicks_file.revision
        colours = class_colours(revision.classes)
        if state.chosen not in revision.classes:
            state.choose(next(iter(revision.classes), None))
        if revision != self._revision:
            self._revision, places = revision, self._shown.find([click.point for click in revision.clicks])
            self._pins = [click for click, place in zip(revision.clicks, places, strict=True) if place >= 0]
            heads = np.array([colours[click.name] for click in self._pins], np.uint8).reshape(-1, 3)
            self.view.show_pins(places[places >= 0], heads)
            self._retrain()
        painted = state.look, state.guess if state.look in MODEL_LOOKS else None, state.objects
        if any(now is not before for now, before in zip(painted, self._painted, strict=True)):
            self._painted = painted
            self.view.paint(point_colours(state.look, self._shown, state.guess, state.objects))
        counts = Counter(click.name for click in revision.clicks)
        self._panel.show_classes(
            [
                ClassButton(name, counts[name], tuple(rgb.tolist()), name == state.chosen)
                for name, rgb in colours.items()
            ]
        )
        self._panel.show_state(
            state.prompt(revision, self._shown),
            state.status(revision, self._shown, self._files),
            can_undo=self._clicks_file.can_undo,
            can_export=len(counts) > 1 and not state.exporting,
        )
        self._server.flush()
