"""The colours of the shown points, for each way of looking at them."""

from collections.abc import Sequence

import numpy as np

from fewpoint.core.classes import assign_codes
from fewpoint.ui.colours import object_colours, ramp
from fewpoint.ui.labeller.clicks_file import key_of
from fewpoint.ui.labeller.learner import Guess
from fewpoint.ui.labeller.shown import Shown

MODEL_LOOKS = ("prediction", "confidence", "object")


def class_colours(classes: Sequence[str]) -> dict[str, np.ndarray]:
    """The colour that the class table gives each name."""
    codes, table = assign_codes(keys := list(map(key_of, classes)))
    return dict(zip(classes, table.palette()[[codes[key] for key in keys]], strict=True))


def point_colours(look: str, shown: Shown, guess: Guess | None, objects: np.ndarray | None) -> np.ndarray:
    """(N, 3) colours. With no guess yet, the model's looks show the scan as it is."""
    if look in shown.looks or guess is None:
        return shown.looks.get(look, next(iter(shown.looks.values())))
    if look == "confidence":
        return ramp("confidence", guess.confidence)
    if look == "object":
        return object_colours(np.zeros(len(shown.index), np.int64) if objects is None else objects)
    palette = class_colours(guess.revision.classes)
    colours = np.array([palette[name] for name in guess.names])[guess.classes]
    if (texture := shown.looks.get("colour", shown.looks.get("intensity"))) is None:
        return colours
    return colours * (0.72 + texture[:, 1:2] * np.float32(0.28 / 255))  # lets kerbs and markings show through
