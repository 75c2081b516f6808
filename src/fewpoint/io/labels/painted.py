"""Painted labels: one row of a clicks file that stands for many points.

The row's x, y and z are its first point. Its `painted_points` cell holds the steps from each point to the
next, as `pX_Y_Z:DATA`. X, Y and Z are the decimal places kept on each axis. DATA is URL-safe base 64 of zlib
of the steps, as zigzag-coded 32-bit numbers: the lowest bytes of all come first, and x before y and z.
"""

import base64
import math
import re
import zlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fewpoint.core.errors import FewpointError
from fewpoint.io.labels.marks import Marks

MOST_POINTS = 2000
"""In one row, whose cell then fits in the 32,767 characters that a spreadsheet allows."""

_DIGITS, _MOST_PLACES = 6, 12  # the first is how finely a row's extent is divided, at least
_CELL = re.compile(r"p(\d\d?)_(\d\d?)_(\d\d?):([\w=-]+)", re.ASCII)


def pack(xyz: np.ndarray) -> str:
    """The cell for a row that lies at the first of these (K, 3) positions; empty if that is the only one."""
    if len(xyz) < 2:
        return ""
    offsets = (xyz - xyz[0]).T
    places = [_places(axis) for axis in offsets]
    steps = np.diff(np.rint(offsets * 10.0 ** np.array(places)[:, None])).astype(np.int64)
    zigzag = np.ascontiguousarray((steps << 1) ^ (steps >> 63), "<u4")
    data = zlib.compress(zigzag.view(np.uint8).reshape(-1, 4).T.tobytes())
    return f"p{'_'.join(map(str, places))}:{base64.urlsafe_b64encode(data).decode()}"


def unpacked(marks: Marks, cells: Sequence[str]) -> tuple[Marks, np.ndarray]:
    """Positions with a row for each painted point too, and the (M,) row that each comes from."""
    offsets = [_offsets(cell, marks, i) if cell else np.zeros((1, 3)) for i, cell in enumerate(cells)]
    source = np.repeat(np.arange(len(marks)), [len(each) for each in offsets])
    moves = np.concatenate([np.zeros((0, 3)), *offsets])
    rounding = np.maximum(marks.rounding, np.abs(moves).max(0, initial=0) * 10.0**-_DIGITS)
    return replace(marks, rows=marks.rows[source], xyz=marks.xyz[source] + moves, rounding=rounding), source


def _places(offsets: np.ndarray) -> int:
    """The fewest decimal places that lose nothing, as in a LAS file, or else enough to tell points apart."""
    extent = np.abs(offsets).max() or 1.0
    most = int(np.clip(math.ceil(_DIGITS - math.log10(extent)), 0, _MOST_PLACES))
    lost = (np.abs(offsets.round(places) - offsets).max() for places in range(most))
    return next((places for places, error in enumerate(lost) if error < 0.5 * 10.0**-most), most)


def _offsets(cell: str, marks: Marks, row: int) -> np.ndarray:
    try:
        if not (parts := _CELL.fullmatch(cell)):
            raise ValueError
        inflater = zlib.decompressobj()
        data = inflater.decompress(base64.urlsafe_b64decode(parts[4]), 12 * MOST_POINTS)
        if not inflater.eof:
            raise ValueError
        planes = np.frombuffer(data, np.uint8).reshape(4, 3, -1)
    except (ValueError, zlib.error):
        raise FewpointError(
            f"{marks.where(row)}: its 'painted_points' cell is not as the labeller wrote it. Remove the "
            "row, or rename the column if it is one of your own."
        ) from None
    zigzag = np.tensordot(256 ** np.arange(4), planes, 1)
    steps = np.cumsum((zigzag >> 1) ^ -(zigzag & 1), axis=1).T
    return np.vstack([np.zeros(3), steps / 10.0 ** np.array(parts.groups()[:3], int)])
