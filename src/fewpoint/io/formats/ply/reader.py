"""Finding and reading the vertices of a PLY file."""

from collections.abc import Iterator, Sequence
from mmap import ACCESS_READ, mmap
from pathlib import Path

import numpy as np

from fewpoint.core.cloud import Cloud
from fewpoint.core.errors import FewpointError
from fewpoint.io.fields import AXES
from fewpoint.io.formats.ply.header import CRS_COMMENT, Element, Header, read_header
from fewpoint.io.source import Loaded, Source, cloud_of, cut_short, spelling_of


def read(path: Path) -> Source:
    with path.open("rb") as file:
        header = read_header(path, file)
        spelling = spelling_of(str(path), [each.name for each in header.vertices.properties])
        start = file.tell()
        if header.encoding == "ascii":
            return _read_ascii(header, spelling, start, file.read())
        with mmap(file.fileno(), 0, access=ACCESS_READ) as data:
            for element in header.elements:
                element.start, element.stop = start, _binary_end(header, element, data, start)
                start = element.stop
            if data[start : start + 64].strip(b"\0\t\n\r "):
                raise _too_long(path)
    return _BinarySource(header, spelling)


class _BinarySource(Source):
    def __init__(self, header: Header, spelling: dict[str, str]) -> None:
        self.header = self.layout = header
        self.name, self.count, self.spelling = header.path.name, header.vertices.count, spelling
        self.field_names = tuple(name for name in spelling if name not in AXES)

    @property
    def crs(self) -> str | None:
        return _declared_crs(self.header)

    def chunks(self, fields: Sequence[str], size: int) -> Iterator[Cloud]:
        path, vertices = self.header.path, self.header.vertices
        dtype = np.dtype([(each.name, each.type) for each in vertices.properties])
        for start in range(0, self.count, size):
            wanted = min(size, self.count - start)
            records = np.fromfile(path, dtype, wanted, offset=vertices.start + start * dtype.itemsize)
            if len(records) < wanted:
                raise cut_short(path, self.count, start + len(records))
            yield cloud_of(self.name, records, self.spelling, fields, self.crs)


def _declared_crs(header: Header) -> str | None:
    return next(
        (line.removeprefix(CRS_COMMENT) for line in header.comments if line.startswith(CRS_COMMENT)), None
    )


def _binary_end(header: Header, element: Element, data: mmap, start: int) -> int:
    """Where an element ends, which takes a walk through it if it holds lists of several lengths."""
    least = sum((each.length_type or each.type).itemsize for each in element.properties)
    if element.count * least > len(data) - start:
        raise _cut_short(header, element, (len(data) - start) // least)
    if not element.count or not any(each.length_type for each in element.properties):
        return start + element.count * least
    order = "big" if header.encoding == "binary_big_endian" else "little"
    steps = [
        (each.length_type.itemsize if each.length_type else 0, each.type.itemsize)
        for each in element.properties
    ]

    def item_end(at: int, length_bytes: list[int]) -> int:
        for prefix, size in steps:
            length_bytes += range(at, at + prefix)
            at += prefix + size * (int.from_bytes(data[at : at + prefix], order) if prefix else 1)  # type: ignore[arg-type]
        return at

    # Nearly every mesh has only triangles, and then each length is the same as in the first item.
    length_bytes: list[int] = []
    stride = item_end(start, length_bytes) - start
    stop = start + element.count * stride
    if stop <= len(data) and all(
        data[at:stop:stride].count(data[at]) == element.count for at in length_bytes
    ):
        return stop
    for done in range(element.count):
        if (start := item_end(start, [])) > len(data):
            raise _cut_short(header, element, done)
    return start


def _read_ascii(header: Header, spelling: dict[str, str], offset: int, data: bytes) -> Source:
    from fewpoint.io.formats.rows import TextRows, narrowed

    letters = np.frombuffer(data + b"\n", np.uint8)
    ends = np.flatnonzero(letters == ord("\n"))
    is_filled = np.maximum.reduceat(letters, np.append(0, ends[:-1] + 1)) > ord(" ")
    bounds, done = np.append(0, ends[is_filled] + 1).clip(max=len(data)), 0
    for element in header.elements:
        count = element.count if element.properties else 0
        if done + count >= len(bounds):
            raise _cut_short(header, element, len(bounds) - 1 - done)
        element.start, element.stop = offset + int(bounds[done]), offset + int(bounds[done + count])
        done += count
    if done < len(bounds) - 1:
        raise _too_long(header.path)

    properties = header.vertices.properties
    start, stop = header.vertices.start - offset, header.vertices.stop - offset
    first_line = header.line_count + 1 + data.count(b"\n", 0, start)
    rows = TextRows(header.path, memoryview(data)[start:stop], first_line, len(properties))
    # Coordinates keep every digit that was written, even if they are declared as float.
    axes = [spelling[axis] for axis in AXES]
    names = [each.name for each in properties]
    parsed = rows.parse(axes=[names.index(axis) for axis in axes], numeric=range(len(names)))
    columns = [
        (each.name, values if each.name in axes else narrowed(values, each.type))
        for each, values in zip(properties, parsed, strict=True)
    ]
    if len(columns[0][1]) != header.vertices.count:
        raise FewpointError(
            f"{header.path} is damaged: its lines are not one for each vertex. Export it again."
        )
    return Loaded.from_columns(header.path.name, columns, crs=_declared_crs(header), layout=header)


def _cut_short(header: Header, element: Element, held: int) -> FewpointError:
    things = "points" if element is header.vertices else f"items of '{element.name}'"
    return cut_short(header.path, element.count, held, things)


def _too_long(path: Path) -> FewpointError:
    return FewpointError(
        f"{path} holds more than its header declares, so it may be damaged. Export it again."
    )
