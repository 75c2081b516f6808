"""Writing binary PCD. From a PCD, the grid, the viewpoint and the packing of colour stay as they were."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fewpoint.core.cloud import Cloud
from fewpoint.io.fields import AXES, COLOURS, canonical_names, distinct
from fewpoint.io.formats.pcd.reader import PACKED, SHIFTS
from fewpoint.io.saving import atomic
from fewpoint.io.source import CHUNK, Source, import_extra, records_of, require_numbers, stored_columns, word

if TYPE_CHECKING:
    from pypcd4 import MetaData


def check(path: Path, source: Source) -> None:
    import_extra("pypcd4", "pcd", path)
    require_numbers(path, source)


def write(path: Path, source: Source, chunks: Iterator[Cloud]) -> None:
    from pypcd4 import MetaData

    like = source.layout
    if not isinstance(like, MetaData):
        usual = {"fields": (*AXES, "rgb"), "size": [4] * 4, "type": ["F"] * 4, "count": [1] * 4}
        like = MetaData.model_validate({**usual, "points": source.count, "width": source.count})
    # Most of PCL reads only float32 coordinates, so use those wherever they round nothing.
    is_single = like.size[canonical_names(like.fields).index("x")] < 8
    is_single = is_single and all(map(_fits_float32, source.chunks((), CHUNK)))
    packed_name = next((name for name in like.fields if name in PACKED), None)
    with atomic(path) as temporary, temporary.open("wb") as file:
        for number, chunk in enumerate(chunks):
            columns = _columns(source, chunk, packed_name, is_single=is_single)
            if number == 0:
                file.write(_header(like, columns).encode())
            dtype = np.dtype([(name, v.dtype.newbyteorder("<"), v.shape[1:]) for name, v in columns.items()])
            file.write(records_of(list(columns.values()), dtype).data)


def _header(like: "MetaData", columns: dict[str, np.ndarray]) -> str:
    kinds = {name: values.dtype.kind.upper() for name, values in columns.items()}
    for name, kind in zip(like.fields, like.type, strict=True):
        if name in PACKED and name in columns and columns[name].dtype == np.uint32:
            kinds[name] = kind  # PCL usually declares the packed bits as a float
    changes: dict[str, object] = {
        "fields": tuple(columns),
        "size": [values.dtype.itemsize for values in columns.values()],
        "type": list(kinds.values()),
        "count": [values[0].size for values in columns.values()],
        "data": "binary",
    }
    if like.width * like.height != like.points:
        changes |= {"width": like.points, "height": 1}
    return like.model_validate(like.model_dump() | changes).compose_header()


def _fits_float32(chunk: Cloud) -> bool:
    with np.errstate(over="ignore"):
        return np.array_equal(chunk.xyz.astype(np.float32), chunk.xyz, equal_nan=True)


def _columns(
    source: Source, chunk: Cloud, packed_name: str | None, *, is_single: bool
) -> dict[str, np.ndarray]:
    fields = dict(chunk.fields)
    parts = [name for name in SHIFTS if name in fields and fields[name].dtype == np.uint8]
    if packed_name and packed_name not in fields and set(COLOURS) <= set(parts):
        packed = np.bitwise_or.reduce([fields[name].astype(np.uint32) << SHIFTS[name] for name in parts])
        fields = {packed_name if n in parts else n: packed if n in parts else v for n, v in fields.items()}
    stored = stored_columns(source, Cloud(chunk.xyz, fields), flat=False)
    own = getattr(source.layout, "fields", ())
    names = distinct([*AXES, *(name if name in own else word(name) for name in list(stored)[3:])])
    axes = [values.astype(np.float32) if is_single else values for values in chunk.xyz.T]
    others = [v.astype(np.float32) if v.dtype == np.float16 else v for v in list(stored.values())[3:]]
    return dict(zip(names, axes + others, strict=True))
