"""What label files hold, before it is matched to the points of a scan."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from fewpoint.core.classes import ClassKey, checked_code, class_number
from fewpoint.core.errors import FewpointError
from fewpoint.io.table import MISSING


@dataclass(eq=False)
class Clicks:
    """Labelled positions.

    Attributes:
        xyz: (N, 3) in the scan's coordinates. With (N, 2), or a z of NaN, the top surface is labelled.
        classes: (N,) codes or names. An empty name marks a click that has not been answered.
        instance: (N,) object ids that count within a scan, with 0 for no object.
        scan: (N,) file names of the scans that the clicks belong to.
    """

    xyz: np.ndarray
    classes: Sequence[ClassKey] | np.ndarray
    instance: Sequence[int] | np.ndarray | None = None
    scan: Sequence[str] | np.ndarray | None = None

    def __post_init__(self) -> None:
        self.xyz = np.asarray(self.xyz, np.float64)
        if self.xyz.size == 0:
            self.xyz = self.xyz.reshape(0, 3)
        if self.xyz.ndim != 2 or self.xyz.shape[1] not in (2, 3):
            raise FewpointError(f"Clicks need coordinates of shape (N, 3), not {self.xyz.shape}.")
        if self.xyz.shape[1] == 2:
            self.xyz = np.column_stack([self.xyz, np.full(len(self), np.nan)])
        for name in ("classes", "instance", "scan"):
            values = getattr(self, name)
            if values is not None and len(values) != len(self):
                raise FewpointError(
                    f"There are {len(self):,} clicks, but {len(values):,} values in `{name}`."
                )

    def __len__(self) -> int:
        return len(self.xyz)


@dataclass(frozen=True, eq=False)
class Marks:
    """The rows of one label file. Each is a position or an outline.

    Attributes:
        name: What messages call the file.
        rows: (N,) the number that messages give each row.
        xyz: (N, 3), with a z of NaN where there is no height. For an outline, its first corner.
        classes: (N,) objects: each row's `ClassKey`, or "" for none; as the file spells them until
            `with_class_keys`. None if the file gives no classes.
        outlines: For the rows that are polygons, by position: their rings, each (K, 2).
        rounding: (3,) the most that writing the coordinates down can have moved them.
        crs: The coordinate system, if the file declares one.
        row_word: What a row is called in this kind of file.
        object_names: As in `Labels`.
    """

    name: str
    rows: np.ndarray
    xyz: np.ndarray
    classes: np.ndarray | None
    instance: np.ndarray | None = None
    scan: np.ndarray | None = None
    outlines: dict[int, list[np.ndarray]] = field(default_factory=dict)
    rounding: np.ndarray = field(default_factory=lambda: np.zeros(3))
    crs: str | None = None
    row_word: str = "row"
    object_names: dict[int, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.rows)

    def where(self, i: int) -> str:
        return f"{self.name} {self.row_word} {self.rows[i]}"

    def with_class_keys(self) -> "Marks":
        if self.classes is None:
            return self
        return replace(self, classes=class_keys(self.classes, self.name, self.rows, self.row_word))

    def select(self, wanted: np.ndarray) -> "Marks":
        """The rows of an (N,) mask."""
        place = np.cumsum(wanted) - 1
        columns = {name: getattr(self, name) for name in ("rows", "xyz", "classes", "instance", "scan")}
        return replace(
            self,
            outlines={int(place[i]): rings for i, rings in self.outlines.items() if wanted[i]},
            **{name: values[wanted] for name, values in columns.items() if values is not None},
        )


def class_keys(
    values: Sequence[object] | np.ndarray, name: str, rows: np.ndarray, row_word: str
) -> np.ndarray:
    """(N,) objects: each value as a code, a name, or "" if it is empty, NaN or negative."""
    values = values.tolist() if isinstance(values, np.ndarray) else values
    keys: dict[str, ClassKey] = {}
    texts = [
        "" if value is None else str(int(value) if isinstance(value, bool) else value) for value in values
    ]
    for text, row in zip(texts, rows, strict=True):
        if text not in keys:
            number = class_number(text)
            if _is_blank(text) or (number is not None and number < 0):
                keys[text] = ""
            else:
                keys[text] = (
                    text.strip() if number is None else checked_code(number, f"{name} {row_word} {row}")
                )
    return np.array([keys[text] for text in texts], object)


def _is_blank(text: str) -> bool:
    return text.strip().lower() in MISSING and text.strip().lower() != "none"  # "none" may well be a class
