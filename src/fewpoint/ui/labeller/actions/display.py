"""Choosing what is drawn, and in which colours."""

from functools import partial
from threading import Thread

from fewpoint.ui.labeller.actions.classes import entry_of
from fewpoint.ui.labeller.looks import Look, read_field
from fewpoint.ui.labeller.painter import MODEL_LOOKS
from fewpoint.ui.labeller.workspace import Workspace

FIELD = "field:"
"""Starts the name of a field's look, since a field may be called anything."""


def colour_by(work: Workspace, look: str) -> None:
    """A field is read the first time that it is asked for."""

    def read(found: Look) -> None:
        work.looks[look] = found
        colour_by(work, look)

    if look in MODEL_LOOKS or look in work.looks:
        own_look = work.display.own_look if look in MODEL_LOOKS else look
        work.review.blind = False
        work.show(look=look, own_look=own_look, hidden_values=frozenset())
    elif look not in work.busy:
        name = look.removeprefix(FIELD)
        work.busy[look] = f"Reading {name}"
        Thread(
            target=work.finish, args=(look, partial(read_field, work.points, name), read), daemon=True
        ).start()


def flip_colours(work: Workspace) -> None:
    shown = work.painter().display
    colour_by(work, shown.own_look if shown.look in MODEL_LOOKS else "Prediction")


def toggle_labels(work: Workspace) -> None:
    work.show(labels=not work.display.labels)


def toggle_class(work: Workspace, number: int) -> None:
    numbers, hidden = set(entry_of(work, number).numbers), work.display.hidden_classes
    work.show(hidden_classes=hidden - numbers if hidden & numbers else hidden | numbers)


def isolate_class(work: Workspace, number: int) -> None:
    """Hide all the other classes, or show them again if they are hidden."""
    others = frozenset(
        each for entry in work.entries if number not in entry.numbers for each in entry.numbers
    )
    work.show(hidden_classes=frozenset() if work.display.hidden_classes == others else others)


def toggle_value(work: Workspace, value: float) -> None:
    work.show(hidden_values=work.display.hidden_values ^ {value})


def cut_over_ground(work: Workspace, share: float) -> None:
    work.show(headroom=float(share))


def show_all(work: Workspace) -> None:
    work.show(hidden_classes=frozenset(), hidden_values=frozenset(), hidden_objects=(), isolated=False)
