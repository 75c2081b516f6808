"""What the page may ask for. An action is a function of the workspace and the request's arguments."""

from collections.abc import Callable
from typing import Any

from fewpoint.core.errors import FewpointError
from fewpoint.ui.labeller.actions import classes, display, labels, objects, review
from fewpoint.ui.labeller.workspace import Workspace

_ALL: list[Callable[..., None]] = [
    *(classes.add_classes, classes.choose_class, classes.edit_class, classes.delete_class),
    *(labels.label, labels.erase, labels.keep_prediction, labels.undo, labels.redo, labels.export),
    *(display.colour_by, display.flip_colours, display.toggle_labels, display.show_all),
    *(display.toggle_class, display.isolate_class, display.toggle_value, display.cut_over_ground),
    *(objects.new_object, objects.select, objects.join, objects.split, objects.next_doubtful),
    *(objects.isolate_object, objects.hide_object),
    *(review.next_question, review.previous_question, review.answer, review.leave),
]
_BY_NAME = {action.__name__: action for action in _ALL}


def act(work: Workspace, action: str, **arguments: Any) -> None:
    """Do an action. By the time that this returns, any edit is on disk."""
    with work.changing():
        if not work.ready:
            raise FewpointError(
                f"{work.points.scan.name} is still being read. Until then you can look around."
            )
        _BY_NAME[action](work, **arguments)
