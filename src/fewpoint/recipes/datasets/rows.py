"""The text files of S3DIS and ShapeNet-Part: rows of numbers, a few of them damaged in the download."""

import io
import logging
import re
from contextlib import suppress
from pathlib import Path

import numpy as np

from fewpoint.core.errors import FewpointError

log = logging.getLogger(__name__)

_PLAIN = b"0123456789+-.eE \t\n"
_NUMBER = rb"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"


def read_text(path: Path) -> str:
    """The text of a file, in which a byte that is not UTF-8 becomes a character that matches nothing."""
    try:
        return path.read_text("utf-8-sig", errors="replace")
    except OSError as error:
        raise FewpointError(
            f"Cannot read {path}: {error.strerror}. Check that the download is whole."
        ) from error


def read_rows(path: Path, columns: int) -> np.ndarray:
    """(lines, columns) float64, skipping blank lines. A damaged line is reported, and its row is NaN."""
    text = read_text(path).encode()
    if not text.strip():
        log.warning(f"{path} is empty. Check that the download is whole.")
        return np.zeros((0, columns))
    if not text.translate(None, _PLAIN):  # NumPy would take some control bytes for spaces
        with suppress(ValueError):
            if (rows := np.loadtxt(io.BytesIO(text), ndmin=2)).shape[1] == columns:
                return rows

    whole = re.compile(rb"[ \t]*" + rb"[ \t]+".join([_NUMBER] * columns) + rb"[ \t]*")
    lines = {number: line for number, line in enumerate(text.split(b"\n"), 1) if line.strip(b" \t")}
    damaged = [number for number, line in lines.items() if not whole.fullmatch(line)]
    if 2 * len(damaged) > len(lines):
        raise FewpointError(f"{path}: most lines do not hold {columns} numbers. Download it again.")
    log.warning(f"{path}: dropped {len(damaged)} damaged line(s), the first being line {damaged[0]:,}.")
    lines.update(dict.fromkeys(damaged, b"nan " * columns))
    return np.loadtxt(io.BytesIO(b"\n".join(lines.values())), ndmin=2)


def undamaged(rows: np.ndarray) -> np.ndarray:
    return rows[np.isfinite(rows).all(1)]
