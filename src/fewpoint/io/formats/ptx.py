"""PTX, read only: for each station a header of ten lines, then a line for each cell of its grid."""

import re
from mmap import ACCESS_READ, mmap
from pathlib import Path

import numpy as np

from fewpoint.core.errors import FewpointError
from fewpoint.io.fields import AXES, COLOURS, STATION
from fewpoint.io.formats.counts import note_count
from fewpoint.io.formats.rows import TextRows
from fewpoint.io.source import Loaded, Source, cut_short
from fewpoint.io.table import decimal_mark, parse_number

_FIELDS = {3: (), 4: ("intensity",), 6: COLOURS, 7: ("intensity", *COLOURS)}
_GRID = rb"[ \t]*(\d{1,9})[ \t\r]*\n\s*(\d{1,9})[ \t\r]*\n"
_HEADER = re.compile(rb"(?:\xef\xbb\xbf|[\r\n]*)" + _GRID + rb"((?:\s*\S.*(?:\n|\Z)){8})")
_NEXT_HEADER = re.compile(rb"\n" + _GRID)
_HEADER_NUMBERS = 4 * 3 + 4 * 4  # the scanner's place and axes, then the transform
_ORIGIN = rb"(?:-?0(?:[.,]0*)?[ \t]+){3}"
_RETURN = re.compile(rb"(?m)^[ \t]*(?!%s)\S.*" % _ORIGIN)
_BARE_CELL = re.compile(rb"(?m)^(%s\S+)[ \t\r]*$" % _ORIGIN)


def read(path: Path) -> Source:
    stations, promised, start, line = [], 0, 0, 1
    with path.open("rb") as file, mmap(file.fileno(), 0, access=ACCESS_READ) as data:
        # Stations are found by their headers, so a wrong count loses none of their points.
        for stop in [*(found.start() + 1 for found in _NEXT_HEADER.finditer(data, 8)), len(data)]:
            text = data[start:stop]
            cells, columns = _station(path, text, line)
            held = len(columns["x"]) if columns else 0
            if held < cells and stop == len(data):
                raise cut_short(path, promised + cells, promised + held)
            stations += [columns] if held else []
            promised, start, line = promised + cells, stop, line + text.count(b"\n")
    if not stations:
        raise FewpointError(f"{path} holds no points. Check how it was exported.")
    counts = [len(columns["x"]) for columns in stations]
    note_count(path, promised, sum(counts))
    joined = {
        name: np.concatenate(
            [
                columns.pop(name) if name in columns else np.full(count, np.nan, np.float32)
                for columns, count in zip(stations, counts, strict=True)
            ]
        )
        for name in (*AXES, *_FIELDS[7])
        if any(name in columns for columns in stations)
    }
    if len(stations) > 1:
        joined[STATION] = np.repeat(np.arange(len(counts), dtype=np.min_scalar_type(len(counts))), counts)
    return Loaded.from_columns(path.name, joined.items())


def _station(path: Path, text: bytes, line: int) -> tuple[int, dict[str, np.ndarray]]:
    """The number of cells that a station's header promises, and its columns, moved by its transform."""
    header = _HEADER.match(text)
    if header is None or (transform := _transform(path, header[3])) is None:
        raise FewpointError(
            f"{path} line {line}: a PTX station starts with its columns, rows, position, three axes and a "
            "4 by 4 transform, but this one is damaged or cut short. Export it again."
        )
    cells, body, line = int(header[1]) * int(header[2]), text[header.end() :], line + header[0].count(b"\n")
    if not (first := _RETURN.search(body) or re.search(rb"\S.*", body)):
        return cells, {}
    if (width := len(first[0].split())) not in _FIELDS:
        line += body.count(b"\n", 0, first.start())
        raise FewpointError(
            f"{path} line {line} has {width} values, but a PTX point has 4 or 7. Export it again."
        )
    if width == 7:  # some programs give no colour to a cell with no return
        body = _BARE_CELL.sub(rb"\1 0 0 0", body)
    values = TextRows(path, body, line, width).parse(axes=range(3), numeric=range(width))
    local = np.stack(values[:3], axis=1, dtype=np.float64)
    local[~local.any(1)] = np.nan
    with np.errstate(invalid="ignore", over="ignore"):
        xyz = local @ transform[:3, :3] + transform[3, :3]
    return cells, dict(zip((*AXES, *_FIELDS[width]), (*xyz.T, *values[3:]), strict=True))


def _transform(path: Path, lines: bytes) -> np.ndarray | None:
    """The (4, 4) matrix that multiplies a row (x, y, z, 1); None if these lines do not end in one."""
    words = lines.decode(errors="replace").split()
    mark = decimal_mark(str(path), words)
    numbers = np.array([parse_number(word, mark) for word in words], np.float64)
    if len(numbers) != _HEADER_NUMBERS or not np.isfinite(numbers).all():
        return None
    transform = numbers[-16:].reshape(4, 4)
    return transform if np.allclose(transform[:, 3], (0, 0, 0, 1), atol=1e-4) else None
