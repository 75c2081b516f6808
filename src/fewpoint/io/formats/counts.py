"""Files that hold another number of points than their header says."""

import logging
from collections.abc import Sequence
from mmap import mmap
from pathlib import Path

import numpy as np

from fewpoint.core.errors import FewpointError

log = logging.getLogger(__name__)

_PAGE = 4096  # PCL pads a file with up to this many zeros
_SAMPLE = 10_000


def note_count(path: Path, promised: int, held: int) -> None:
    if promised != held:
        log.warning(f"{path.name} says that it has {promised:,} points, but has {held:,}. All are read.")


def too_long(path: Path) -> FewpointError:
    return FewpointError(
        f"{path} holds more than its header declares, so it may be damaged. Export it again."
    )


def is_padding(data: bytes | mmap, start: int) -> bool:
    """Whether only a few zeros or blanks follow `start`."""
    return len(data) - start <= _PAGE and not data[start:].strip(b"\0\t\n\r ")


def are_implausible(coordinates: np.ndarray, farthest: float) -> np.ndarray:
    """Which numbers look like other bytes read as floats."""
    with np.errstate(invalid="ignore"):
        sizes = np.abs(coordinates.astype(np.float64))
        return (np.isfinite(sizes) & (sizes > farthest)) | ((sizes > 0) & (sizes < 1e-30))


def surplus_records(path: Path, data: bytes | mmap, start: int, dtype: np.dtype, axes: Sequence[str]) -> int:
    """How many more points follow the declared ones, which end at `start`. Anything else there is refused."""
    if is_padding(data, start):
        return 0
    count = (len(data) - start) // dtype.itemsize
    sample = np.frombuffer(data[start : start + min(count, _SAMPLE) * dtype.itemsize], dtype)
    if not is_padding(data, start + count * dtype.itemsize) or any(
        are_implausible(sample[axis], 1e12).mean() > 0.01 for axis in axes
    ):
        raise too_long(path)
    return count
