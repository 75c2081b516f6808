"""The buttons, keys and status lines. Users' text goes in as a label, or escaped."""

from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass
from functools import partial
from html import escape
from typing import TYPE_CHECKING, Any

import viser
from viser import Icon

from fewpoint.ui.labeller.painter import MODEL_LOOKS

if TYPE_CHECKING:
    from fewpoint.ui.labeller.app import App

_Callback = Callable[[Any], Coroutine[Any, Any, None]]

CLASS_KEYS = "1234567890"
_HELP = (
    "Drag to turn, right-drag to move, scroll to zoom. Shift-click a pin to delete it. "
    "C flips between the scan and the prediction."
)


@dataclass(frozen=True)
class ClassButton:
    name: str
    clicks: int
    colour: tuple[int, int, int]
    chosen: bool


class Panel:
    """Shows what `app` tells it to, and passes on what the user does, in the order that it was done."""

    def __init__(self, server: viser.ViserServer, app: "App", title: str, looks: Sequence[str]) -> None:
        self._server, self._app, gui = server, app, server.gui
        gui.configure_theme(
            dark_mode=True, show_logo=False, show_share_button=False, brand_color=(80, 104, 150)
        )
        gui.set_panel_label(title)
        gui.main_panel.dock_right()
        gui.main_panel.set_width(370)
        self._prompt = gui.add_html("")
        self._classes = gui.add_folder(None)
        self._buttons: list[viser.GuiButtonHandle] = []
        with gui.add_form(None) as form:
            self._name = gui.add_text("Class name", "", hint="Enter adds it. Commas part several.")
        form.on_submit(self._hears(lambda: app.act(app.add_classes, self._take_name())))
        edits = {"Add": app.add_classes, "Rename": app.rename_class}
        self._group("", list(edits), lambda pressed: app.act(edits[pressed], self._take_name()))
        for number, key in enumerate(CLASS_KEYS):
            self._key(f"Class {number + 1}", key, app.choose_class, number)
        gui.add_divider()
        self._button("Next suggestion", "N", Icon.FOCUS_2, app.next_suggestion)
        self._button("New object", "O", Icon.CUBE_PLUS, app.new_object)
        self._undo = self._button("Undo", "Z", Icon.ARROW_BACK_UP, app.undo)
        gui.add_command("Undo ", hotkey="Z", modifier="cmd/ctrl").on_trigger(self._does(app.undo))
        self._key("Leave the suggestion or object", "escape", app.leave)
        gui.add_divider()
        choose_look = partial(app.act, app.choose_look)
        self._group("Colour by", looks, choose_look)  # a drop-down list would keep the keys to itself
        self._group("or by", MODEL_LOOKS, choose_look)
        self._key("Flip between the scan and the prediction", "C", app.flip_look)
        size = gui.add_slider("Point size", 0.3, 4.0, 0.1, 1.0)
        size.on_update(self._does(lambda: app.view.resize(size.value)))
        self._button("Whole scan", "H", Icon.HOME, app.view.show_all)
        gui.add_divider()
        self._export = gui.add_button(
            "Export", icon=Icon.DOWNLOAD, hint="Classify every point, and save the model."
        )
        self._export.on_click(self._does(app.export))
        self._status = gui.add_html("")

    def show_classes(self, classes: Sequence[ClassButton]) -> None:
        while len(self._buttons) > len(classes):
            self._buttons.pop().remove()
        while len(self._buttons) < len(classes):
            with self._classes:
                button = self._server.gui.add_button("")
            button.on_click(self._does(self._app.choose_class, len(self._buttons)))
            self._buttons.append(button)
        for number, (button, each) in enumerate(zip(self._buttons, classes, strict=True)):
            key = f"[{CLASS_KEYS[number]}] " if number < len(CLASS_KEYS) else ""
            button.label, button.color = f"{key}{each.name} · {each.clicks}", each.colour
            button.icon = Icon.POINTER if each.chosen else None

    def show_state(self, prompt: str, status: Sequence[str], *, can_undo: bool, can_export: bool) -> None:
        box = "padding:.2em .8em .6em;font-size:.85em;overflow-wrap:anywhere"
        # The prompt has a fixed height, so that the class buttons stay under the cursor.
        self._prompt.content = (
            f'<div role="note" style="{box};height:4.8em;font-weight:600">{escape(prompt)}</div>'
        )
        lines = "".join(f"<div>{escape(line)}</div>" for line in status if line)
        self._status.content = (
            f'<div role="status" style="{box}">{lines}</div><div style="{box};opacity:.6">{_HELP}</div>'
        )
        self._undo.disabled, self._export.disabled = not can_undo, not can_export

    def warn(self, text: str) -> None:
        for client in self._server.get_clients().values():
            client.add_notification("Not done", text, color="red", auto_close_seconds=12)

    def _take_name(self) -> str:
        text = self._name.value
        self._name.value = ""  # type: ignore[misc]
        return text

    def _hears(self, listener: Callable[[], None]) -> _Callback:
        """Call `listener` as the event arrives, before a later one can change what the inputs hold."""

        async def callback(event: Any) -> None:  # viser would run a plain function on any of many threads
            if event.client is not None:  # not an echo of our own change
                listener()

        return callback

    def _does(self, action: Callable[..., None], *arguments: Any) -> _Callback:
        return self._hears(partial(self._app.act, action, *arguments))

    def _group(self, label: str, options: Sequence[str], listener: Callable[[str], None]) -> None:
        group = self._server.gui.add_button_group(label, options)
        group.on_click(self._hears(lambda: listener(group.value)))

    def _key(self, label: str, key: Any, action: Callable[..., None], *arguments: Any) -> None:
        self._server.gui.add_command(label, hotkey=key).on_trigger(self._does(action, *arguments))

    def _button(self, label: str, key: str, icon: Any, action: Callable[[], None]) -> viser.GuiButtonHandle:
        self._key(label, key, action)
        button = self._server.gui.add_button(f"{label} [{key}]", icon=icon)
        button.on_click(self._does(action))
        return button
