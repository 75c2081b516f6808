"""The colour of each point on the screen."""

from dataclasses import dataclass

import numpy as np

from fewpoint.core.classes import MAX_CODE
from fewpoint.ui.colours import from_css, object_colours, ramp
from fewpoint.ui.labeller.guesses import NUMBERS
from fewpoint.ui.labeller.labels.revision import Revision
from fewpoint.ui.labeller.looks import Look
from fewpoint.ui.labeller.objects import ObjectMap
from fewpoint.ui.labeller.points.floor import Floor

MODEL_LOOKS = ("Prediction", "Confidence", "Objects")
_PENDING = (112, 117, 126)  # a point that the prediction has not reached
_BEHIND = 128  # the alpha of a point that may not cover the selected object


@dataclass(frozen=True)
class Display:
    """What the user has chosen to see. An object is named by one of its points.

    Attributes:
        look: The name of what points are coloured by.
        own_look: The last one that needed no model.
        hidden_classes: Class numbers.
        hidden_values: Of the field that points are coloured by.
        headroom: How much is drawn over the ground, on the floor's scale, on which 1 is everything.
        selected: The object that stands out, and is all that is drawn if `isolated`.
    """

    look: str
    own_look: str
    labels: bool = True
    hidden_classes: frozenset[int] = frozenset()
    hidden_values: frozenset[float] = frozenset()
    hidden_objects: tuple[int, ...] = ()
    headroom: float = 1.0
    selected: int | None = None
    isolated: bool = False

    @property
    def needs_objects(self) -> bool:
        return self.look == "Objects" or self.selected is not None or bool(self.hidden_objects)


@dataclass(frozen=True)
class Painter:
    """All that the colours depend on, so two that are equal paint alike.

    Attributes:
        scan_look: What is drawn where the display's look is not the model's, or is not there yet.
        classes: The numbers and the colour of each class.
        painted: The painted labels alone, which are drawn paler than their class.
        guessed: The version of the guesses, with 0 if there are none or they play no part.
    """

    display: Display
    scan_look: Look
    floor: Floor | None
    classes: tuple[tuple[tuple[int, ...], str], ...]
    painted: Revision
    objects: ObjectMap | None
    guessed: int

    def paint(self, points: np.ndarray, guesses: np.ndarray) -> np.ndarray:
        """(N, 4) uint8 for some `POINT`s with their `GUESS`es. The alpha of a hidden point is 0."""
        display, index = self.display, points["index"]
        colours, shown = self._base(points, guesses)
        alpha: np.ndarray | int = 255
        if self.painted.rows and display.labels:
            labelled = self.painted.labels.scans[0].among(index.astype(np.int64))
            colours[labelled.index] = label_palette(self.painted)[labelled.classes] // 2 + 127
        if display.hidden_classes:
            shown &= ~np.isin(guesses["number"], list(display.hidden_classes))
        if self.floor and display.headroom < 1:
            shown &= self.floor.heights(points["xyz"]) <= self.floor.height_at(display.headroom)
        if self.objects:
            ids = self.objects.ids(index)
            shown &= ~np.isin(ids, list(filter(None, map(self.objects.id_at, display.hidden_objects))))
            if display.selected is not None and (selected := self.objects.id_at(display.selected)):
                colours = np.where((ids == selected)[:, None], colours, colours // 4 + 28)
                alpha = np.where(ids == selected, 255, 0 if display.isolated else _BEHIND)
        return with_alpha(colours, shown * np.asarray(alpha, np.uint8))

    def _base(self, points: np.ndarray, guesses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        look, shown = self.display.look, np.ones(len(points), bool)
        if look not in MODEL_LOOKS or not self.guessed:
            values = self.scan_look.values(points)
            if self.display.hidden_values:
                shown = ~np.isin(values, list(self.display.hidden_values))
            return self.scan_look.colours(values), shown
        if look == "Objects" and self.objects:
            palette = object_colours(self.objects.shades)
            palette[0] = _PENDING
            return palette.take(self.objects.ids(points["index"]), 0), shown
        if look == "Confidence":
            colours = ramp("confidence", np.linspace(0, 1, 256)).take(guesses["confidence"], 0)
            colours[guesses["number"] == 0] = _PENDING
            return colours, shown
        palette = np.full((NUMBERS, 3), _PENDING, np.uint8)
        for numbers, colour in self.classes:
            palette[list(numbers)] = from_css(colour)
        return palette.take(guesses["number"], 0), shown


def label_palette(revision: Revision) -> np.ndarray:
    """(256, 3) uint8, the colours of a revision's labels by their codes."""
    palette = np.zeros((MAX_CODE + 1, 3), np.uint8)
    for code, each in revision.codes.items():
        palette[code] = from_css(each.colour)
    return palette


def with_alpha(colours: np.ndarray, alpha: np.ndarray | int = 255) -> np.ndarray:
    out = np.empty((len(colours), 4), np.uint8)
    out[:, :3], out[:, 3] = colours, alpha
    return out
