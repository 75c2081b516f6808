"""Ways to colour points by what the scan itself holds, each with its legend."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from fewpoint.core.classes import GREY, MAX_CODE, ClassTable
from fewpoint.core.cloud import unmasked
from fewpoint.core.errors import FewpointError
from fewpoint.io.fields import COLOURS, is_one_number, plain
from fewpoint.io.labels.ids import object_ids
from fewpoint.ui.colours import Stretch, css, full_scale, in_bytes, object_colours, ramp
from fewpoint.ui.labeller.points.column import ScanColumn
from fewpoint.ui.labeller.points.floor import Floor
from fewpoint.ui.labeller.points.scan_points import ScanPoints
from fewpoint.ui.labeller.starting_classes import STANDARD
from fewpoint.ui.wording import length

_CLASS_FIELDS, _ID_ENDINGS = ("classification", "original_class"), ("id", "instance")
_MOST_CATEGORIES = 12


class Look(ABC):
    @abstractmethod
    def values(self, points: np.ndarray) -> np.ndarray:
        """What these `POINT`s are coloured by."""

    @abstractmethod
    def colours(self, values: np.ndarray) -> np.ndarray: ...

    def legend(self) -> dict[str, Any]:
        return {}

    def text(self, value: Any) -> str:
        return f"{value:.7g}"


class Photo(Look):
    """The scan's own colours."""

    def __init__(self, rgb: ScanColumn, full: int) -> None:
        self._rgb, self._full = rgb, full

    def values(self, points: np.ndarray) -> np.ndarray:
        return self._rgb.take(points["index"])

    def colours(self, values: np.ndarray) -> np.ndarray:
        return in_bytes(values, self._full)

    def text(self, value: Any) -> str:
        return ""


class Height(Look):
    """Stretched over the heights of `sample`."""

    def __init__(self, scan: ScanPoints, sample: np.ndarray) -> None:
        self._scan, self._stretch = scan, Stretch(sample["xyz"][:, 2])

    def values(self, points: np.ndarray) -> np.ndarray:
        return points["xyz"][:, 2]

    def colours(self, values: np.ndarray) -> np.ndarray:
        return ramp("height", self._stretch.shares(values))

    def legend(self) -> dict[str, Any]:
        heights = self._stretch.values(np.linspace(0, 1, 3)) + self._scan.origin[2]
        return ramp_legend("height", [length(z, self._scan.frame.metres_per_unit) for z in heights])

    def text(self, value: Any) -> str:
        return ""


class AboveGround(Look):
    def __init__(self, floor: Floor, metres_per_unit: float | None) -> None:
        self._floor, self._metres_per_unit = floor, metres_per_unit

    def values(self, points: np.ndarray) -> np.ndarray:
        return self._floor.heights(points["xyz"])

    def colours(self, values: np.ndarray) -> np.ndarray:
        shares = np.linspace(0, 1, 32)
        return ramp("height", np.interp(values, self._floor.height_at(shares), shares))

    def legend(self) -> dict[str, Any]:
        return ramp_legend("height", [self.text(z) for z in self._floor.height_at(np.linspace(0, 1, 3))])

    def text(self, value: Any) -> str:
        return length(float(f"{value:.2g}"), self._metres_per_unit)


class Field(Look):
    """A field's ids in many colours, or its other numbers along a ramp."""

    def __init__(self, name: str, column: ScanColumn, sample: np.ndarray) -> None:
        self._column, self._stretch = column, Stretch(sample.astype(np.float64))
        self._is_id = plain(name).endswith(_ID_ENDINGS)
        self._ramp = "grey" if name in ("intensity", "reflectance") else "height"

    def values(self, points: np.ndarray) -> np.ndarray:
        return self._column.take(points["index"])

    def colours(self, values: np.ndarray) -> np.ndarray:
        if self._is_id:
            return object_colours(object_ids(values))
        colours = ramp(self._ramp, self._stretch.shares(values))
        colours[np.isnan(values)] = GREY
        return colours

    def legend(self) -> dict[str, Any]:
        if self._is_id:
            return {"note": "A colour for each id. Grey is none."}
        return ramp_legend(
            self._ramp, [self.text(value) for value in self._stretch.values(np.linspace(0, 1, 2))]
        )


class Categories(Look):
    """A field with a few values, which have these names."""

    def __init__(self, column: ScanColumn, names: Mapping[float, str], palette: np.ndarray) -> None:
        self._column, self._names, self._palette = (
            column,
            dict(names),
            np.vstack([palette, GREY]).astype(np.uint8),
        )

    def values(self, points: np.ndarray) -> np.ndarray:
        return self._column.take(points["index"])

    def colours(self, values: np.ndarray) -> np.ndarray:
        return self._palette[np.searchsorted(list(self._names), values)]

    def legend(self) -> dict[str, Any]:
        entries = zip(self._names.items(), map(css, self._palette), strict=False)
        return {
            "entries": [{"value": value, "name": name, "colour": colour} for (value, name), colour in entries]
        }

    def text(self, value: Any) -> str:
        return self._names.get(value, "none")


def ramp_legend(name: str, ticks: list[str]) -> dict[str, Any]:
    return {"ramp": [css(colour) for colour in ramp(name, np.linspace(0, 1, 11))], "ticks": ticks}


def photo_of(scan: ScanPoints) -> Photo | None:
    """None if the scan has no colours, or only one."""
    full = scan.rgb and full_scale(scan.rgb.take(scan.sample["index"]))
    return Photo(scan.rgb, full) if scan.rgb and full else None


def field_names(scan: ScanPoints) -> list[str]:
    return [name for name in scan.scan.field_names if not (scan.rgb and name in COLOURS)]


def read_field(scan: ScanPoints, name: str) -> Look:
    """A look for one of the scan's fields. That takes a pass over the file."""
    column, words, distinct = ScanColumn(scan.spill), dict[str, int](), np.zeros(0)
    for cloud in scan.scan.chunks([name]):
        values = cloud.fields[name]
        if values.ndim > 1:
            raise FewpointError(
                f"{scan.scan.name}: '{name}' has several values for each point. Pick another."
            )
        if is_one_number(values):
            values = unmasked(scan.scan.source.with_missing(name, values)).astype(np.float64)
        else:
            values = np.array([words.setdefault(str(word), len(words)) for word in values], np.float64)
        column.append(values)
        if len(distinct) <= MAX_CODE + 1:
            distinct = np.union1d(distinct, values[np.isfinite(values)])

    found = distinct.tolist()
    if name in _CLASS_FIELDS and not words and set(found) <= set(range(MAX_CODE + 1)):
        table = ClassTable({int(code): str(int(code)) for code in found})
        names = {float(code): f"{code} {STANDARD.get(code, '')}".strip() for code in table}
        return Categories(column, names, table.palette()[table.codes])
    if len(found) <= (MAX_CODE if words else _MOST_CATEGORIES):
        names = dict(zip(found, words or (f"{value:g}" for value in found), strict=True))
        return Categories(column, names, object_colours(np.arange(len(found)) + 1))
    return Field(name, column, column.take(scan.sample["index"]))
