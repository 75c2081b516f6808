"""A point cloud in memory, and what a model says about it."""

from dataclasses import dataclass, field, fields
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fewpoint.core.classes import ClassTable
from fewpoint.core.errors import FewpointError

_FARTHEST = 1e12  # beyond this a coordinate stands for "no data"


def has_position(xyz: np.ndarray) -> np.ndarray:
    """Which of (N, 3) points are somewhere, as an (N,) mask."""
    with np.errstate(over="ignore", invalid="ignore"):
        return np.abs(xyz) @ np.ones(3) < _FARTHEST


def unmasked(values: ArrayLike) -> np.ndarray:
    """A plain array, in which what a masked array hides is NaN among numbers and empty among text."""
    plain = np.asarray(values)
    if not isinstance(values, np.ma.MaskedArray) or not values.mask.any():
        return plain
    return np.where(values.mask, np.nan if plain.dtype.kind in "buif" else "", plain)


@dataclass(eq=False)
class Cloud:
    """Points and their fields, in the file's own order, coordinates and units.

    Attributes:
        xyz: (N, 3) float64. A point with no position holds NaN.
        fields: One (N,) array per field, such as ``intensity``, ``red`` or ``classification``.
        name: What messages, and the ``scan`` column of a clicks file, call this cloud.
        crs: The coordinate system, as WKT or anything else that pyproj reads.
    """

    xyz: np.ndarray
    fields: dict[str, np.ndarray] = field(default_factory=dict)
    name: str = "array"
    crs: str | None = None

    def __post_init__(self) -> None:
        self.xyz = np.asarray(self.xyz, np.float64)
        if self.xyz.ndim != 2 or self.xyz.shape[1] != 3:
            raise FewpointError(
                f"{self.name}: coordinates must have shape (N, 3), not {self.xyz.shape}. "
                "Pass any other columns as Cloud(xyz, fields={name: column})."
            )
        self.fields = {name: unmasked(values) for name, values in self.fields.items()}
        for name, values in self.fields.items():
            if values.shape[:1] != (len(self),):
                raise FewpointError(
                    f"{self.name}: field '{name}' has shape {values.shape}, but there are "
                    f"{len(self):,} points. Give one value per point."
                )

    def __len__(self) -> int:
        return len(self.xyz)


@dataclass(frozen=True, eq=False)
class Glimpse:
    """Enough of a scan to draw its prediction: (S, 3) upright points, and their (S,) positions in it."""

    name: str
    xyz: np.ndarray
    index: np.ndarray
    classes: ClassTable


@dataclass(eq=False)
class Prediction:
    """A model's answer for each point of a scan, or of one chunk of it, in the scan's order.

    Attributes:
        classes: (N,) uint8 class codes.
        confidence: (N,) float32, the chance from 0 to 1 that the class is right.
        instance: (N,) uint32 object ids with 0 for none, or None if objects were not separated.
        instance_confidence: (N,) float32 from 0 to 1, how sure the outline of each point's object is, with 0
            for no object. None if objects were not separated, or by a backbone that cannot tell.
        height: (N,) float32 heights above the ground, in the unit of z, or None if they were not asked for.
        glimpse: Of a whole scan, what a notebook draws.
    """

    classes: np.ndarray
    confidence: np.ndarray
    instance: np.ndarray | None = None
    instance_confidence: np.ndarray | None = None
    height: np.ndarray | None = None
    glimpse: Glimpse | None = field(default=None, repr=False)

    def __len__(self) -> int:
        return len(self.classes)

    def __getitem__(self, points: np.ndarray | slice) -> "Prediction":
        columns: list[Any] = [None if each is None else each[points] for each in self.columns()]
        return Prediction(*columns)

    def columns(self) -> list[np.ndarray | None]:
        """All that it holds for each point, in the constructor's order."""
        return [getattr(self, each.name) for each in fields(self) if each.name != "glimpse"]

    def _repr_html_(self) -> str:
        """What a notebook shows. Only the notebook calls this, so the drawing is found only then."""
        return import_module("fewpoint.ui.report.notebook").as_html(self)
