"""Reading PCD in its three encodings."""

import io
import re
import struct
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from fewpoint.core.errors import FewpointError
from fewpoint.io.fields import AXES, COLOURS, canonical_names
from fewpoint.io.formats.counts import is_padding, note_count, surplus_records
from fewpoint.io.source import Loaded, Source, cut_short, import_extra, spelling_of

if TYPE_CHECKING:
    from pypcd4 import MetaData

PACKED = ("rgb", "rgba")
SHIFTS = {"red": 16, "green": 8, "blue": 0, "alpha": 24}
_PADDING = re.compile(r"_(_\d+)?")  # there may be several fields called _
_HEADER_LINES = 1000
_MOST_VALUES = 100_000
_BEST_COMPRESSION = 100  # LZF cannot pass 88


def read(path: Path) -> Source:
    with path.open("rb") as file:
        meta, line_count = _read_header(path, file)
        data = file.read()
    if not data.strip() and not meta.points:
        raise FewpointError(f"{path} holds no points. Check how it was exported.")
    if meta.data.value == "ascii":
        values = _parse_ascii(path, meta, data, line_count + 1)
    else:
        values = _decode(path, meta, data)
    note_count(path, meta.points, len(values[0]))
    meta = meta.model_copy(update={"points": len(values[0])})
    columns: list[tuple[str, np.ndarray]] = []
    for name, column in zip(meta.fields, values, strict=True):
        has_colour = name in PACKED and set(COLOURS) & {*meta.fields, *dict(columns)}
        if name in PACKED and column.dtype.itemsize == 4 and column.ndim == 1 and not has_colour:
            packed = np.ascontiguousarray(column).view(np.uint32)
            parts = {part: (packed >> shift).astype(np.uint8) for part, shift in SHIFTS.items()}
            columns += [
                each for each in parts.items() if each[0] != "alpha" or name == "rgba" or each[1].any()
            ]
        elif not _PADDING.fullmatch(name):
            columns.append((name, column))
    return Loaded.from_columns(path.name, columns, layout=meta)


def _read_header(path: Path, file: BinaryIO) -> tuple["MetaData", int]:
    pypcd4 = import_extra("pypcd4", "pcd", path)
    entries: dict[str, list[str]] = {}
    count = 0
    while "DATA" not in entries:
        count += 1
        if count > _HEADER_LINES or not (line := file.readline(1 << 16)):
            raise FewpointError(
                f"{path} is not a PCD file, or is cut short: it has no DATA line. Export it again."
            )
        key, *words = line.decode("utf-8-sig", errors="replace").split() or [""]
        entries[key.upper()] = words
    try:
        # Files from before version 0.7 leave these out, and differ in nothing else.
        defaults = {"COUNT": ["1"] * len(entries["FIELDS"]), "WIDTH": entries.get("POINTS", [])}
        entries = defaults | entries | {"VERSION": ["0.7"]}
        entries.setdefault("POINTS", [str(int(entries["WIDTH"][0]) * int(entries.get("HEIGHT", "1")[0]))])
        names, entries["FIELDS"] = entries["FIELDS"], _plain_names(len(entries["FIELDS"]))
        meta = pypcd4.MetaData.parse_header([" ".join([key, *words]) for key, words in entries.items()])
        if not len(meta.fields) == len(meta.size) == len(meta.type) == len(meta.count):
            raise ValueError("FIELDS, SIZE, TYPE and COUNT differ in length")
        if sum(meta.count) > _MOST_VALUES:
            raise ValueError(f"it has over {_MOST_VALUES:,} values for each point")
        meta.build_dtype()
    except (ValueError, KeyError, IndexError) as error:
        cause = " ".join(str(error).split()[:16])
        raise FewpointError(
            f"{path} has a PCD header that is not valid ({cause}). Export it again."
        ) from error
    return meta.model_copy(update={"fields": tuple(spelling_of(str(path), names).values())}), count


def _plain_names(count: int) -> list[str]:
    """What pypcd4 is told the fields are called, since it cannot parse every name."""
    return [f"f{number}" for number in range(count)]


def _check_whole(path: Path, meta: "MetaData", held: int) -> None:
    """Fewer points than promised are a whole file only if they fill its grid."""
    if held < meta.points and not 0 < held == meta.width * meta.height:
        raise cut_short(path, meta.points, held)


def _types(meta: "MetaData") -> list[np.dtype]:
    return [np.dtype(f"<{kind.lower()}{size}") for kind, size in zip(meta.type, meta.size, strict=True)]


def _parse_ascii(path: Path, meta: "MetaData", data: bytes, first_line: int) -> list[np.ndarray]:
    """pypcd4 would round map coordinates to their declared float32, and takes only single spaces."""
    from fewpoint.io.formats.rows import TextRows, narrowed

    width = sum(meta.count)
    if width > len(data):
        raise cut_short(path, meta.points, data.count(b"\n"))
    rows = TextRows(path, data, first_line, width, "," if b"," in data[:200] else " ")
    starts = dict(zip(canonical_names(meta.fields), accumulate(meta.count, initial=0), strict=False))
    columns = rows.parse(axes=[starts[axis] for axis in AXES if axis in starts], numeric=range(width))
    _check_whole(path, meta, len(columns[0]))
    values = []
    for name, dtype, count in zip(canonical_names(meta.fields), _types(meta), meta.count, strict=True):
        column = np.column_stack(columns[:count]) if count > 1 else columns[0]
        del columns[:count]
        if (
            name in PACKED and column.dtype.kind in "ui"
        ):  # PCL prints the bits as an integer, whatever the TYPE
            values.append(column.astype(np.uint32))
        else:
            values.append(column if name in AXES else narrowed(column, dtype))
    return values


def _decode(path: Path, meta: "MetaData", data: bytes) -> list[np.ndarray]:
    shapes = [() if count == 1 else (count,) for count in meta.count]
    dtype = np.dtype(list(zip(meta.fields, _types(meta), shapes, strict=True)))
    if meta.data.value == "binary":
        count = min(meta.points, len(data) // dtype.itemsize)
        _check_whole(path, meta, count)
        axes = [n for n, ours in zip(meta.fields, canonical_names(meta.fields), strict=True) if ours in AXES]
        count += surplus_records(path, data, count * dtype.itemsize, dtype, axes)
        records = np.frombuffer(data, dtype, count)
        return [records[name].copy() for name in meta.fields]

    packed, unpacked = struct.unpack("<II", data[:8].ljust(8, b"\xff"))
    if packed > len(data) - 8:
        raise cut_short(path, packed, max(len(data) - 8, 0), "bytes")
    damaged = FewpointError(
        f"{path} is damaged: its compressed points do not match its header. Export it again."
    )
    points, rest = divmod(unpacked, dtype.itemsize)
    if rest or unpacked > _BEST_COMPRESSION * packed or not is_padding(data, 8 + packed):
        raise damaged
    told = meta.model_copy(update={"fields": _plain_names(len(meta.fields)), "points": points})
    try:
        stream = io.BytesIO(told.compose_header().encode() + data)
        records = import_extra("pypcd4", "pcd", path).PointCloud.from_fileobj(stream).pc_data
    except (ValueError, TypeError, RuntimeError) as error:
        raise damaged from error
    # The file holds one field after another. pypcd4 cuts a field with a COUNT into consecutive runs.
    runs = (records[name] for name in records.dtype.names)
    joined = [np.concatenate([next(runs) for _ in range(count)]) for count in meta.count]
    return [column.reshape(-1, *shape) for column, shape in zip(joined, shapes, strict=True)]
