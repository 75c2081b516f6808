"""What every format's reader gives, and what every writer may ask about its input."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from types import ModuleType

import numpy as np

from fewpoint.core.cloud import Cloud
from fewpoint.core.errors import FewpointError
from fewpoint.io.fields import AXES, canonical_names, distinct, flat_columns

CHUNK = 1_000_000


class Source(ABC):
    """The points of an opened file.

    Attributes:
        spelling: The file's own name for each axis and field, by our name for it.
        layout: What only this format's writer understands, such as a mesh's faces.
        no_data: The value that stands for "missing" in each field for which the file declares one.
        class_names: What an earlier result, if this is one, called its classes.
        resolution: The step that each axis is rounded to, if the format has one.
    """

    name: str
    count: int
    field_names: tuple[str, ...]
    spelling: Mapping[str, str] = {}
    no_data: Mapping[str, float] = {}
    class_names: Mapping[int, str] = {}
    layout: object = None
    resolution: tuple[float, ...] = (0, 0, 0)

    @property
    def crs(self) -> str | None:
        return None

    def with_missing(self, field: str, values: np.ndarray) -> np.ndarray:
        """A field's values, masked where they are its declared `no_data`."""
        if field not in self.no_data:
            return values
        with np.errstate(over="ignore"):
            return np.ma.masked_where(values == self.no_data[field], values, copy=False)

    @abstractmethod
    def chunks(self, fields: Sequence[str], size: int) -> Iterator[Cloud]:
        """The points in order, `size` at a time, with these fields."""


class Loaded(Source):
    """Points that are held in memory."""

    def __init__(self, cloud: Cloud) -> None:
        self.cloud = cloud
        self.name, self.count, self.field_names = cloud.name, len(cloud), tuple(cloud.fields)

    @classmethod
    def from_columns(
        cls,
        name: str,
        columns: Iterable[tuple[str, np.ndarray]],
        *,
        crs: str | None = None,
        layout: object = None,
    ) -> "Loaded":
        """From columns under a file's own names, the coordinates among them."""
        pairs = list(columns)
        spelling = spelling_of(name, [stored for stored, _ in pairs])
        named = dict(zip(spelling.values(), (values for _, values in pairs), strict=True))
        source = cls(cloud_of(name, named, spelling, [n for n in spelling if n not in AXES], crs))
        source.spelling, source.layout = spelling, layout
        return source

    @property
    def crs(self) -> str | None:
        return self.cloud.crs

    def chunks(self, fields: Sequence[str], size: int) -> Iterator[Cloud]:
        for start in range(0, self.count, size):
            part = slice(start, start + size)
            columns = {name: self.cloud.fields[name][part] for name in fields}
            yield Cloud(self.cloud.xyz[part], columns, self.name, self.crs)


def spelling_of(name: str, stored: Sequence[str]) -> dict[str, str]:
    """The stored name of each column by our name for it, having checked that the axes are there.

    A name that comes twice is numbered, unless it is a coordinate's: then either column could be meant.
    """
    axes = (each for each, ours in zip(stored, canonical_names(stored), strict=True) if ours in AXES)
    if twice := [each for each in axes if stored.count(each) > 1]:
        raise FewpointError(f"{name} has two fields called '{twice[0]}'. Rename one of them.")
    stored = distinct(stored)
    spelling = dict(zip(canonical_names(stored), stored, strict=True))
    if missing := [axis for axis in AXES if axis not in spelling]:
        raise FewpointError(
            f"{name} has no {' or '.join(missing)} coordinate, only {', '.join(stored) or 'no fields'}. "
            "A scan needs x, y and z."
        )
    return spelling


def cloud_of(
    name: str,
    columns: Mapping[str, np.ndarray] | np.ndarray,
    spelling: Mapping[str, str],
    fields: Sequence[str],
    crs: str | None,
) -> Cloud:
    """A cloud from named columns or a record array."""
    axes = [columns[spelling[axis]] for axis in AXES]
    for axis, values in zip(AXES, axes, strict=True):
        if values.dtype.kind not in "uif" or values.shape != axes[0].shape[:1]:
            raise FewpointError(f"{name}: '{spelling[axis]}' does not hold one number per point.")
    chosen = {field: columns[spelling[field]] for field in fields}
    native = {field: v.astype(v.dtype.newbyteorder("="), copy=False) for field, v in chosen.items()}
    with np.errstate(invalid="ignore"):  # a signalling NaN is just a point with no position
        return Cloud(np.stack(axes, axis=1, dtype=np.float64), native, name, crs)


def compact(values: np.ndarray) -> np.ndarray:
    """Whole numbers that were read from text, in a small integer type that holds them."""
    low, high = values.min(initial=0), values.max(initial=0)
    fitting = (
        t for t in (np.uint8, np.uint16, np.int32) if np.iinfo(t).min <= low and high <= np.iinfo(t).max
    )
    return values.astype(next(fitting, np.int64), copy=False)


def cut_short(path: Path, promised: int, held: int, things: str = "points") -> FewpointError:
    return FewpointError(
        f"{path} is cut short: its header promises {promised:,} {things}, but there is room for "
        f"{held:,}. Copy or export it again."
    )


def import_extra(module: str, extra: str, path: Path) -> ModuleType:
    """Import an optional library, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise FewpointError(
            f'{path} needs {module}. Install it with: pip install "fewpoint[{extra}]"'
        ) from error


def require_numbers(path: Path, source: Source) -> None:
    """Refuse to write a source with a field of text in a format that holds only numbers."""
    for name, values in next(source.chunks(source.field_names, 1)).fields.items():
        if values.dtype.kind not in "buif":
            raise FewpointError(
                f"Cannot write {path}: this format holds only numbers, and the field '{name}' of "
                f"{source.name} holds text. Write .csv or .npz instead."
            )


def stored_columns(source: Source, chunk: Cloud, *, flat: bool = True) -> dict[str, np.ndarray]:
    """x, y, z and the fields of a chunk, each under the name that `source` stores it by.

    Args:
        flat: Whether to split a field with several values for each point, as `normal_0`, `normal_1`...
    """
    names = [*AXES, *(f"original_{name}" if name in AXES else name for name in chunk.fields)]
    values = [*chunk.xyz.T, *(v.view(np.uint8) if v.dtype == bool else v for v in chunk.fields.values())]
    columns = dict(zip(distinct([source.spelling.get(name, name) for name in names]), values, strict=True))
    return dict(flat_columns(columns)) if flat else columns


def records_of(columns: Sequence[np.ndarray], dtype: np.dtype) -> np.ndarray:
    """The columns side by side in a record array."""
    records = np.empty(len(columns[0]), dtype)
    for name, values in zip(dtype.names or (), columns, strict=True):
        records[name] = values
    return records


def word(name: str) -> str:
    """A field's name as one word, for headers that are split at blanks."""
    return re.sub(r"[^\w.-]", "_", name) or "unnamed"
