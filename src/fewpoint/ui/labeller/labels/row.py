"""One row of a clicks file."""

from dataclasses import dataclass, field, replace

import numpy as np

from fewpoint.io.labels.painted import pack


@dataclass(frozen=True, eq=False)
class Row:
    """A click, part of a painted stroke, or a line that labels nothing here, which is only kept.

    Attributes:
        points: The positions in this scan that it stands for.
        name: Its class, as the list of classes spells it; "" if it has none.
        instance: Its object, as the file spells it; "" if it has none.
        text: The row as it was read, if it was.
        cells: The cells of that text.
        edits: The values that have been set since, by the column's role.
    """

    points: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    name: str = ""
    instance: str = ""
    text: str = ""
    cells: tuple[str, ...] = ()
    edits: dict[str, str | float] = field(default_factory=dict)

    def at(self, points: np.ndarray, xyz: np.ndarray) -> "Row":
        """This row for other points, which lie at (K, 3) `xyz` in the file's coordinates."""
        place = dict(zip("xyz", xyz[0].tolist(), strict=True))
        return replace(self, points=points, edits={**self.edits, **place, "painted_points": pack(xyz)})

    def labelled(self, name: str, instance: str) -> "Row":
        new = {"class": name} if name != self.name else {}
        new |= {"instance": instance} if instance != self.instance else {}
        return replace(self, name=name, instance=instance, edits={**self.edits, **new}) if new else self
