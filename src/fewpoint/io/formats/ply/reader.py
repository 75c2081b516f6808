"""Finding and reading the vertices of a PLY file."""

from collections.abc import Iterator, Sequence
from mmap import ACCESS_READ, mmap
from pathlib import Path

import numpy as np

from fewpoint.core.cloud import Cloud
from fewpoint.core.errors import FewpointError
from fewpoint.io.fields import AXES
from fewpoint.io.formats.counts import is_padding, note_count, surplus_records, too_long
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
            if not is_padding(data, start):
                _add_surplus(header, spelling, data)
    return _BinarySource(header, spelling)


def _add_surplus(header: Header, spelling: dict[str, str], data: mmap) -> None:
    """Take what follows the declared elements as more vertices, if those come last."""
    vertices, dtype = header.vertices, _record_type(header)
    if any(element.stop > vertices.stop for element in header.elements):
        raise too_long(header.path)
    more = surplus_records(header.path, data, vertices.stop, dtype, [spelling[axis] for axis in AXES])
    note_count(header.path, vertices.count, vertices.count + more)
    vertices.count += more


def _record_type(header: Header) -> np.dtype:
    return np.dtype([(each.name, each.type) for each in header.vertices.properties])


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
        dtype = _record_type(self.header)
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
    promised, header.vertices.count = header.vertices.count, _ascii_count(header, data, bounds)
    for element in header.elements:
        count = element.count if element.properties else 0
        if done + count >= len(bounds):
            raise _cut_short(header, element, len(bounds) - 1 - done)
        element.start, element.stop = offset + int(bounds[done]), offset + int(bounds[done + count])
        done += count
    if done < len(bounds) - 1:
        raise too_long(header.path)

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
    note_count(header.path, promised, header.vertices.count)
    return Loaded.from_columns(header.path.name, columns, crs=_declared_crs(header), layout=header)


def _ascii_count(header: Header, data: bytes, bounds: np.ndarray) -> int:
    """The lines that the other elements leave, where they are plainly the vertices; else the declared count.

    Args:
        bounds: Where each line starts, and the last one ends.
    """
    vertices, lines = header.vertices, len(bounds) - 1
    counts = [element.count if element.properties else 0 for element in header.elements]
    at = header.elements.index(vertices)
    first, stop = sum(counts[:at]), lines - sum(counts[at + 1 :])

    def is_vertex(line: int) -> bool:
        values = data[bounds[line] : bounds[line + 1]].split() if 0 <= line < lines else []
        return len(values) == len(vertices.properties)

    may_be_cut = stop == lines and stop - first < vertices.count
    is_framed = is_vertex(first) and is_vertex(stop - 1) and not (is_vertex(first - 1) or is_vertex(stop))
    return stop - first if first < stop and is_framed and not may_be_cut else vertices.count


def _cut_short(header: Header, element: Element, held: int) -> FewpointError:
    things = "points" if element is header.vertices else f"items of '{element.name}'"
    return cut_short(header.path, element.count, held, things)
