"""NumPy files: a table or a record array in `.npy`, or one array for each field in `.npz`."""

import math
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tokenize import TokenError
from typing import IO

import numpy as np

from fewpoint.core.cloud import Cloud
from fewpoint.core.errors import FewpointError
from fewpoint.io.fields import AXES, COLOURS
from fewpoint.io.formats.unnamed import name_columns
from fewpoint.io.saving import atomic
from fewpoint.io.source import Loaded, Source, cut_short, records_of, stored_columns

_GROUPS = {
    **dict.fromkeys(
        ("xyz", "points", "coord", "coords", "coordinates", "pos", "positions", "vertices"), AXES
    ),
    **dict.fromkeys(("rgb", "color", "colors", "colour", "colours"), COLOURS),
}
_BEST_COMPRESSION = 1100  # deflate cannot pass 1032


@dataclass(frozen=True)
class _Layout:
    """The (N, 3) arrays that were taken apart, and the arrays that are not one value for each point."""

    groups: dict[str, tuple[str, ...]]
    others: dict[str, np.ndarray]


def read(path: Path) -> Source:
    size = path.stat().st_size
    try:
        if path.suffix.lower() == ".npy":
            with path.open("rb") as file:
                arrays = {"": _load(path, file, size)}
        else:
            with zipfile.ZipFile(path) as archive:
                arrays = {
                    each.filename[:-4]: _load(
                        path, archive.open(each), min(each.file_size, _BEST_COMPRESSION * size)
                    )
                    for each in archive.infolist()
                    if each.filename.endswith(".npy")
                }
    except (
        ValueError,
        EOFError,
        RuntimeError,
        SyntaxError,
        TokenError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise FewpointError(f"{path} is damaged, or is not a NumPy file ({error}). Save it again.") from error

    if len(arrays) == 1:
        (array,) = arrays.values()
        if array.dtype.names and array.ndim == 1:
            arrays = {name: array[name] for name in array.dtype.names}
        elif array.ndim in (2, 3) and 3 <= array.shape[-1] <= 1000:  # a table, or an image of points
            return Loaded.from_columns(
                path.name, name_columns(path, list(array.reshape(-1, array.shape[-1]).T)).items()
            )
        else:
            raise FewpointError(f"{path} holds an array of shape {array.shape}. A scan is (N, 3), or wider.")
    return _from_named(path, arrays)


def _load(path: Path, file: IO[bytes], size: int) -> np.ndarray:
    """`numpy.load` sets memory aside for whatever shape the header claims, so check that first."""
    version = np.lib.format.read_magic(file)
    read_header = (
        np.lib.format.read_array_header_1_0 if version == (1, 0) else np.lib.format.read_array_header_2_0
    )
    shape, _, dtype = read_header(file)
    if dtype.hasobject:
        raise FewpointError(
            f"{path} holds Python objects, and loading them could run code. Save plain arrays."
        )
    if (needed := math.prod(shape) * dtype.itemsize) > size - file.tell():
        raise cut_short(path, needed, size - file.tell(), "bytes")
    file.seek(0)
    return np.lib.format.read_array(file, allow_pickle=False)


def _from_named(path: Path, arrays: dict[str, np.ndarray]) -> Source:
    columns: list[tuple[str, np.ndarray]] = []
    layout = _Layout({}, {})
    positions = (
        a
        for name, a in arrays.items()
        if a.ndim and (_GROUPS.get(name.lower()) == AXES or name.lower() == "x")
    )
    count = len(next(positions, max((a for a in arrays.values() if a.ndim), key=len, default=())))
    for name, array in arrays.items():
        parts = _GROUPS.get(name.lower())
        if array.shape[:1] != (count,):
            layout.others[name] = array
        elif (
            parts
            and array.shape[1:] == (3,)
            and parts not in layout.groups.values()
            and parts[0] not in arrays
        ):
            layout.groups[name] = parts
            columns += zip(parts, array.T, strict=True)
        elif parts == AXES and array.ndim == 2 and array.shape[1] > 3:
            columns += name_columns(path, list(array.T)).items()
        else:
            columns.append((name, array[:, 0] if array.shape[1:] == (1,) else array))
    crs = layout.others.pop("crs", None)
    return Loaded.from_columns(path.name, columns, crs=None if crs is None else str(crs), layout=layout)


def check(path: Path, source: Source) -> None:
    """NumPy holds any field."""


def write(path: Path, source: Source, chunks: Iterator[Cloud]) -> None:
    """A `.npy` is a record array, since results need names. A `.npz` has `xyz` and one array a field."""
    parts = [stored_columns(source, chunk, flat=False) for chunk in chunks]
    columns = {name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])}
    columns = {
        name: values.astype(str) if values.dtype == object else values for name, values in columns.items()
    }
    with atomic(path) as temporary, temporary.open("wb") as file:
        if path.suffix.lower() == ".npy":
            dtype = np.dtype([(name, values.dtype, values.shape[1:]) for name, values in columns.items()])
            np.lib.format.write_array(file, records_of(list(columns.values()), dtype), allow_pickle=False)
            return
        layout = source.layout if isinstance(source.layout, _Layout) else _Layout({"xyz": AXES}, {})
        arrays = {
            name: np.column_stack([columns.pop(source.spelling.get(part, part)) for part in group])
            for name, group in layout.groups.items()
        }
        arrays |= layout.others | columns | ({"crs": np.array(source.crs)} if source.crs else {})
        with zipfile.ZipFile(file, "w") as archive:
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, array, allow_pickle=False)
