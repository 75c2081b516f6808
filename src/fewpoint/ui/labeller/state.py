"""Where the user is in their work, and how that is put to them."""

from dataclasses import dataclass

import numpy as np

from fewpoint.ui.labeller.clicks_file import Revision
from fewpoint.ui.labeller.files import Files
from fewpoint.ui.labeller.learner import Guess
from fewpoint.ui.labeller.shown import Shown
from fewpoint.ui.wording import counted, length


@dataclass
class State:
    """All that the labeller shows and the clicks file does not hold.

    Attributes:
        own_look: The last way of colouring that needs no model.
        wanted_look: The way that the user chose; None shows the prediction once there is one.
        chosen, instance: The class and the object id that clicks give.
        suggested: The shown point that waits for an answer.
        learned_from: The revision that `guess` and `objects` are up to date with.
    """

    own_look: str
    wanted_look: str | None = None
    chosen: str | None = None
    instance: int = 0
    searching: bool = False
    suggested: int | None = None
    learned_from: Revision | None = None
    guess: Guess | None = None
    objects: np.ndarray | None = None
    exporting: str = ""
    export_note: str = ""

    @property
    def look(self) -> str:
        return self.wanted_look or ("prediction" if self.guess else self.own_look)

    def choose(self, name: str | None) -> None:
        """An object has one class, so choosing another ends it."""
        self.chosen, self.instance = name, self.instance if name == self.chosen else 0

    def learned(self, revision: Revision, guess: Guess | None, objects: np.ndarray | None) -> None:
        self.learned_from, self.guess, self.objects = revision, guess, objects

    def exported(self, note: str) -> None:
        self.exporting, self.export_note = "", note

    def prompt(self, revision: Revision, shown: Shown) -> str:
        """What to do next."""
        if self.searching:
            return "Looking for the most useful point..."
        if self.suggested is not None:
            height = length(float(f"{shown.stage.height(self.suggested):.2g}"), shown.metres_per_unit)
            guess = self.guess and f" Guess: {self.guess.names[self.guess.classes[self.suggested]]}."
            if click := revision.click_at(int(shown.index[self.suggested])):
                guess = f" It was clicked as {click.name}, which looks wrong."
            return f"Pick a class for the pink point, {height} up.{guess or ''} N skips, Esc stops."
        if self.chosen is None:
            return "Name your classes below, such as: ground, building, tree. Then press Enter."
        if self.instance:
            return f"Object {self.instance}: click one {self.chosen} five times. O starts another, Esc stops."
        clicked = {click.name for click in revision.clicks}
        if len(clicked) < 2 or self.chosen not in clicked:
            return f"Click a few points of {self.chosen}, then of each other class."
        if self.look == "object" and self.objects is not None and not self.objects.any():
            return "There are no objects yet. Pick a class, press O, and click one."
        return f"Click points of {self.chosen} that have the wrong colour, or press N for a suggestion."

    def status(self, revision: Revision, shown: Shown, files: Files) -> list[str]:
        if self.learned_from is None:
            model = "Measuring the scan. You can click already."
        elif self.learned_from != revision:
            model = "Learning..."
        else:
            model = (
                "The prediction is up to date." if self.guess else "A prediction needs clicks in two classes."
            )
        count, total = len(shown.index), shown.scan.count
        return [
            f"{counted(len(revision.clicks), 'click')} in {files.clicks.name}.",
            model,
            f"Showing {f'{count:,} of' if count < total else 'all'} {total:,} points, by {self.look}.",
            self.exporting or self.export_note,
        ]
