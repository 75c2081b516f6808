"""Naming the columns of a table that has no header."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from fewpoint.core.errors import FewpointError
from fewpoint.io.fields import AXES, COLOURS

log = logging.getLogger(__name__)

_SAMPLE = 10_000


def name_columns(path: Path, columns: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
    """Find x, y, z and colour. Other columns could hold anything, so they are `column4` and so on."""
    names = [f"column{i + 1}" for i in range(len(columns))]
    numeric = [values.dtype.kind in "uif" for values in columns]
    skipped = int(len(columns) > 3 and numeric[0] and _is_row_number(columns[0]))
    first = next((i for i in range(skipped, len(columns) - 2) if all(numeric[i : i + 3])), None)
    if first is None:
        raise FewpointError(f"{path} does not have three columns of numbers side by side for x, y and z.")
    names[first : first + 3] = AXES
    rest = first + 3
    has_intensity = path.suffix.lower() == ".pts" and len(columns) - rest in (1, 4)
    if has_intensity:
        names[rest] = "intensity"
    starts = [at for at in range(rest + has_intensity, rest + 2) if _is_colour(columns[at : at + 3])]
    if starts:  # with both x y z i r g b and x y z r g b label about, take the three that vary together
        at = max(starts, key=lambda at: _likeness(columns[at : at + 3])) if len(starts) > 1 else starts[0]
        names[at : at + 3] = COLOURS
        if at > rest:
            names[rest] = "intensity"
    if len(columns) > 3:
        log.info("%s names no columns, so they are taken as: %s.", path.name, " ".join(names))
    return dict(zip(names, columns, strict=True))


def _is_row_number(values: np.ndarray) -> bool:
    return (
        len(values) > 2
        and values[0] % 1 == 0
        and float(values[1]) - float(values[0]) == 1
        and (np.diff(values.astype(float)) == 1).all()
    )


def _is_colour(columns: Sequence[np.ndarray]) -> bool:
    if len(columns) < 3 or any(values.dtype.kind not in "uif" for values in columns):
        return False
    sample = _sample(columns)
    is_whole = ((sample >= 0) & (sample < 2**16) & (np.floor(sample) == sample)).all()
    is_fraction = ((sample >= 0) & (sample <= 1)).all()
    is_normal = is_fraction and np.allclose(np.linalg.norm(sample, axis=0), 1, atol=0.02)
    # Small whole numbers are more likely to be classes, ids and return numbers.
    return bool(not is_normal and (sample.max(1).min() > 31 if is_whole else is_fraction))


def _likeness(columns: Sequence[np.ndarray]) -> float:
    return -float(np.ptp(_sample(columns), axis=0).mean())


def _sample(columns: Sequence[np.ndarray]) -> np.ndarray:
    return np.array([values[:: 1 + len(values) // _SAMPLE] for values in columns], np.float64)
