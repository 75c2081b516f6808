"""Counting the points of a LAS file, whose header may never have been brought up to date."""

import logging
from collections.abc import Sequence
from pathlib import Path

import laspy
import numpy as np

from fewpoint.io.source import cut_short

log = logging.getLogger(__name__)

_SAMPLE = 1000
_NEAR = 100  # times the extent of the points that the header does count


def count_uncompressed(path: Path, header: laspy.LasHeader, counts: Sequence[int], end: int) -> int:
    """The points that a file holds. Fewer than it promises are an error, unless it shows that it is whole.

    Args:
        counts: Each count that the header gives, the foremost first.
        end: Where the extended records start, or else the file's size.
    """
    promised, size = counts[0], header.point_format.size
    room, spare = divmod(max(0, end - header.offset_to_point_data), size)
    if room == promised or (room and not spare and room in counts):
        return room
    if room < promised:
        if spare or end == path.stat().st_size:
            raise cut_short(path, promised, room)
        return room
    records = np.memmap(path, np.uint8, "r", header.offset_to_point_data, (room, size))
    held = room
    while held > promised and not records[held - 1].any():  # padding
        held -= 1
    if not promised and spare and held == room:
        raise ValueError("it ends within a point")
    if promised and held > promised and not _lie_near(records[promised:held], records[:promised], header):
        log.warning(
            "%s: %d bytes after its points are not points.", path.name, (room - promised) * size + spare
        )
        return promised
    return held


def _lie_near(others: np.ndarray, counted: np.ndarray, header: laspy.LasHeader) -> bool:
    """Whether records have positions in the scan's region, as other data that is read as points does not."""
    new, old = (
        np.array(each[:: 1 + len(each) // _SAMPLE, :12]).view("<i4").astype(float)
        for each in (others, counted)
    )
    with np.errstate(all="ignore"):
        extent = np.fmax(np.ptp(old, axis=0), (header.maxs - header.mins) / header.scales).max()
    return bool(np.median(np.abs(new - old.mean(0)).max(1)) <= _NEAR * extent)
