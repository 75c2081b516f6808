"""Writing PLY. From a PLY, the encoding, comments and other elements stay as they were."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import numpy as np

from fewpoint.core.cloud import Cloud
from fewpoint.core.errors import FewpointError
from fewpoint.io.crs import parse_crs
from fewpoint.io.fields import AXES, distinct
from fewpoint.io.formats.ply.header import BYTE_ORDERS, CRS_COMMENT, TYPE_NAMES, Element, Header
from fewpoint.io.saving import atomic, copy_span
from fewpoint.io.source import CHUNK, Source, records_of, require_numbers, stored_columns, word


def check(path: Path, source: Source) -> None:
    require_numbers(path, source)
    if isinstance(source.layout, Header):
        return
    first = next(source.chunks(source.field_names, 1)).fields
    wide = [name for name, values in first.items() if values.dtype in (np.int64, np.uint64)]
    for chunk in source.chunks(wide, CHUNK) if wide else ():
        for name, values in chunk.fields.items():
            if values.max() > 2**53 or values.min() < -(2**53):
                raise FewpointError(
                    f"Cannot write {path}: PLY has no 64-bit integers, and '{name}' would be rounded. "
                    "Write .laz or .pcd instead."
                )


def write(path: Path, source: Source, chunks: Iterator[Cloud]) -> None:
    header = source.layout
    if not isinstance(header, Header):
        vertices = Element("vertex", source.count, [])
        crs = parse_crs(source.crs, source.name)
        authority = crs and crs.to_authority()  # WKT would overflow other readers' lines
        comments = [CRS_COMMENT + ":".join(authority)] if authority else []
        header = Header(path, "binary_little_endian", comments, [vertices], vertices, 0)

    first = next(chunks)
    declared = {each.name: each.type for each in header.vertices.properties}
    axes = [source.spelling.get(axis, axis) for axis in AXES]
    columns = stored_columns(source, first)
    types = {name: _storable(values.dtype, declared.get(name)) for name, values in columns.items()}
    types |= {name: declared[name] for name in axes if name in declared}
    names = list(columns) if declared else distinct([*AXES, *map(word, list(columns)[3:])])
    order = BYTE_ORDERS[header.encoding]
    dtype = np.dtype(
        [(name, each.newbyteorder(order)) for name, each in zip(names, types.values(), strict=True)]
    )

    with atomic(path) as temporary, temporary.open("wb") as file:
        _write_header(file, header, dtype)
        for element in header.elements:
            if element is not header.vertices:
                copy_span(header.path, element.start, element.stop, file)
                continue
            for chunk in chain([first], chunks):
                values = list(stored_columns(source, chunk).values())
                if header.encoding == "ascii":
                    from fewpoint.io.formats.rows import write_rows

                    write_rows(file, values)
                else:
                    file.write(records_of(values, dtype).data)


def _storable(dtype: np.dtype, declared: np.dtype | None) -> np.dtype:
    """PLY has no 64-bit integers, though some files declare them."""
    is_as_declared = declared is not None and declared.name == dtype.name
    return dtype if is_as_declared or dtype.str[1:] in TYPE_NAMES else np.dtype(np.float64)


def _write_header(file: BinaryIO, header: Header, dtype: np.dtype) -> None:
    lines = [line.encode("latin-1") for line in ("ply", f"format {header.encoding} 1.0", *header.comments)]
    for element in header.elements:
        if element is header.vertices:
            lines.append(f"element {element.name} {element.count}".encode())
            for name in dtype.names or ():
                lines.append(
                    f"property {TYPE_NAMES.get(dtype[name].str[1:], dtype[name].name)} {name}".encode()
                )
        else:
            lines += [line.encode("latin-1") for line in element.lines]
    file.write(b"\n".join([*lines, b"end_header\n"]))
