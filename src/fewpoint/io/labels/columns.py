"""Which column of a label file holds what."""

import re
from collections.abc import Callable, Sequence

from fewpoint.io.fields import plain

CLASS_COLUMNS = ("class", "classification", "label", "classname", "classid", "classcode", "category")
INSTANCE_COLUMNS = ("instance", "instanceid", "object")
PAINTED_COLUMNS = ("paintedpoints",)
SCAN_COLUMNS = ("scan", "scanname")
DEFAULT_NAME = re.compile(r"(point|pt|p|label)\s*[#_]?\s*\d+|#\d+", re.IGNORECASE)

_CODES = ("code", "featurecode", "pointcode", "fieldcode")
_DESCRIPTIONS = ("description", "desc", "rawdescription", "fulldescription", "pointdescription")
_MOSTLY_DISTINCT = 0.8  # a surveyor may measure a point twice


def find_column(header: Sequence[str], spellings: Sequence[str]) -> int | None:
    """The position of the column with the first of these names that the header has."""
    keys = [plain(cell) for cell in header]
    return next((keys.index(spelling) for spelling in spellings if spelling in keys), None)


def class_candidates(header: Sequence[str]) -> list[int]:
    """The columns that may hold the classes, the likeliest first."""
    keys = [plain(cell) for cell in header]
    letter = ["d"] if {"n", "e"} <= set(keys) else []  # as in P,N,E,Z,D
    spellings = (*CLASS_COLUMNS, *_CODES, "name", *_DESCRIPTIONS, *letter)
    return [keys.index(spelling) for spelling in spellings if spelling in keys]


def class_column(header: Sequence[str], column: Callable[[int], Sequence[object]]) -> int | None:
    """The column of classes. A survey export has several that could be, some empty or only naming points."""
    empty = []
    for at in class_candidates(header):
        key = plain(header[at])
        cells = [text for cell in column(at) if cell is not None and (text := str(cell).strip())]
        if key == "class" or (key in CLASS_COLUMNS and not cells):
            return at
        if not cells:
            empty.append(at)
        elif key in _CODES or not _are_point_ids(cells, by_count=key == "name"):
            return at
    return next(iter(empty), None)


def _are_point_ids(cells: Sequence[str], *, by_count: bool) -> bool:
    """Whether cells are like `Point #3` or, `by_count`, are numbered names that hardly repeat."""
    numbered = {cell for cell in cells if re.search(r"\d", cell)}
    is_counted = by_count and len(numbered) > max(_MOSTLY_DISTINCT * len(cells), 1)
    return is_counted or all(map(DEFAULT_NAME.fullmatch, cells))
