"""The points of one scan or survey, read once and then fetched by place, in bounded memory.

Each chunk of a file is put in an order that keeps neighbours together, and cut into blocks whose bounds stay
in memory. So a box of points is a few reads, whatever the size of the scan and the order of its points.
"""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fewpoint.core import progress
from fewpoint.core.cloud import Cloud, has_position, unmasked
from fewpoint.core.errors import FewpointError
from fewpoint.core.spill import Shelf, Spill
from fewpoint.data.channels import FieldSummary, match_colour_depths
from fewpoint.geometry.tiles import Box, compact_order
from fewpoint.io import Frame, Scan, find_field, metric_frame
from fewpoint.io.fields import is_one_number, is_withheld

log = logging.getLogger(__name__)

BLOCK = 2048
SAMPLE_STRIDE = 251

Holds = Callable[[np.ndarray], np.ndarray]
"""Tells which of (N, 3) positions lie in an area."""


@dataclass(frozen=True)
class Chunk:
    """One chunk of one scan.

    Attributes:
        scan: The scan's number in the store.
        first: The key of its first point. Keys count points over all the store's scans.
        length: Its number of points.
        classes: The classes that it came with, if they may be needed again.
        withheld: The positions in it of withheld points.
    """

    scan: int
    first: int
    length: int
    classes: Shelf | None
    withheld: Shelf


class _Piece(NamedTuple):
    chunk: Chunk
    blocks: list[Shelf]
    block_of: Shelf  # for each of the chunk's points, the number of its block in the piece
    bounds: np.ndarray
    sample: np.ndarray


def has_class_codes(scan: Scan) -> bool:
    """Whether a scan came with classes that a prediction could keep."""
    name = "classification"
    return name in scan.field_names and (scan.is_las or is_one_number(scan.head([name]).fields[name]))


def not_numbers(scan: Scan, name: str) -> FewpointError:
    return FewpointError(
        f"{scan.name}: '{name}' is needed, but does not hold one number per point. "
        "Replace any text in it with numbers."
    )


def usable_points(
    scan: Scan, frame: Frame, cloud: Cloud, fields: Sequence[str]
) -> tuple[np.ndarray, np.ndarray, list[np.ndarray], int]:
    """Of a chunk's points that have a position and are not withheld: those (M, 3) positions and their index.

    Then the whole columns of `fields`, and the number of points that stand for rays with no return.
    """
    for name in fields:
        if not is_one_number(cloud.fields[name]):
            raise not_numbers(scan, name)
    xyz = frame.apply(cloud.xyz)
    placed = has_position(xyz)
    index = np.flatnonzero(placed & ~is_withheld(cloud))
    columns = [unmasked(scan.source.with_missing(name, cloud.fields[name])) for name in fields]
    unplaced = int(has_position(cloud.xyz[~placed]).sum())
    return xyz if len(index) == len(xyz) else xyz[index], index, columns, unplaced


class PointStore:
    """The points that have a position and are not withheld, as records of `xyz`, `key` and raw `values`.

    Args:
        scans: Parts of one scene, which give each other context.
        fields: The fields to hold in `values`.
        keep_classes: Whether to set aside the classes that every point came with.
        frames: The frame of each scan, if that is known.
        spill: Where to set points aside, if that is shared with other stores.

    Attributes:
        firsts: The first key of each scan, and then the number of keys.
        low, high: (B, 3) the bounds of each block.
        samples: For each scan, the (S, 3) positions of evenly spaced points, each standing for `stride`.
        summaries: Of each scan's fields.
        tilings: Those that have been worked out, since each new label would ask again.
    """

    def __init__(
        self,
        scans: Sequence[Scan],
        fields: Sequence[str],
        *,
        keep_classes: bool = False,
        frames: Sequence[Frame] = (),
        spill: Spill | None = None,
    ) -> None:
        self.fields, self.spill, self.firsts = list(fields), spill or Spill(), np.zeros(1, np.int64)
        self.scans: list[Scan] = []
        self.frames: list[Frame] = []
        self.summaries: list[FieldSummary] = []
        self.samples: list[np.ndarray] = []
        self.tilings: dict[tuple[float, ...], list[Box]] = {}
        self._unplaced = 0
        total, pieces = sum(scan.count for scan in scans), []
        self.stride = int(np.clip(total // 2000, 1, SAMPLE_STRIDE))
        self._keep_classes = keep_classes
        self._dtype = np.dtype(
            [("xyz", "f8", 3), ("key", "i8"), ("values", "f4", (len(fields),))], align=True
        )
        for number, scan in enumerate(scans):
            frame = frames[number] if frames else metric_frame(scan, like=self.frames[0] if number else None)
            summary = FieldSummary(fields)
            own = list(self._read(scan, frame, summary, total))
            if len(scans) > 1:
                self._let_go(scan)
            self.firsts = np.r_[self.firsts, self.firsts[-1] + scan.count]
            self.scans.append(scan)
            self.frames.append(frame)
            self.summaries.append(summary)
            self.samples.append(np.concatenate([np.zeros((0, 3)), *(piece.sample for piece in own)]))
            pieces += own
        if self._unplaced and self.scans:
            log.info(
                f"{self.name}: {self._unplaced:,} points stand for rays with no return, and get no class."
            )
        match_colour_depths(self.summaries)
        self.chunks = [piece.chunk for piece in pieces]
        self._pieces = [(piece.block_of, len(piece.blocks)) for piece in pieces]
        self._blocks = [block for piece in pieces for block in piece.blocks]
        self.low, self.high = np.hsplit(
            np.concatenate([np.zeros((0, 6)), *(piece.bounds for piece in pieces)]), 2
        )
        self.sample = np.concatenate([np.zeros((0, 3)), *self.samples])

    @property
    def name(self) -> str:
        return self.scans[0].name + (f" and {len(self.scans) - 1} more" if len(self.scans) > 1 else "")

    @property
    def metres_per_unit(self) -> float | None:
        return next((frame.metres_per_unit for frame in self.frames if frame.metres_per_unit), None)

    def read(self, blocks: np.ndarray) -> np.ndarray:
        """The records of these blocks, given in ascending order. They come chunk by chunk."""
        shelves = [self._blocks[block] for block in blocks]
        return self.spill.get(*shelves) if shelves else np.empty(0, self._dtype)

    def holding(self, keys: np.ndarray) -> np.ndarray:
        """A (B,) mask of blocks, which between them hold every usable one of these ascending keys."""
        masks = [np.zeros(0, bool)]
        for chunk, (block_of, blocks) in zip(self.chunks, self._pieces, strict=True):
            own = keys[slice(*np.searchsorted(keys, [chunk.first, chunk.first + chunk.length]))] - chunk.first
            masks.append(np.zeros(blocks, bool))
            if blocks and len(own):
                masks[-1][self.spill.get(block_of.part(int(own[0]), int(own[-1]) + 1))[own - own[0]]] = True
        return np.concatenate(masks)

    def _read(self, scan: Scan, frame: Frame, summary: FieldSummary, total: int) -> Iterator[_Piece]:
        names = [find_field(scan, name) for name in self.fields]
        others = (
            ["withheld", "classification"] if self._keep_classes or "withheld" in scan.field_names else []
        )
        needed = [*names, *(name for name in others if name in scan.field_names)]
        for start, cloud, holds in self._clouds(scan, needed):
            xyz, index, columns, unplaced = usable_points(scan, frame, cloud, names)
            withheld, before = np.flatnonzero(is_withheld(cloud)), cloud.fields.get("classification")
            classes, first = None, int(self.firsts[-1]) + start
            if holds:
                xyz, index = xyz[held := holds(xyz)], index[held]
            else:
                self._unplaced += unplaced
                if before is not None and is_one_number(before) and (self._keep_classes or len(withheld)):
                    classes = self.spill.put(before)
            chunk = Chunk(len(self.scans), first, len(cloud), classes, self.spill.put(withheld))
            yield self._shelve(chunk, xyz, index, columns, summary)
            progress.report("Reading", first + len(cloud), total)

    def _clouds(self, scan: Scan, fields: Sequence[str]) -> Iterator[tuple[int, Cloud, Holds | None]]:
        """The chunks of the next scan, each with its start and any area that its points must lie in."""
        start = 0
        for cloud in scan.chunks(fields):
            yield start, cloud, None
            start += len(cloud)

    def _let_go(self, scan: Scan) -> None:
        scan.release()

    def _shelve(
        self,
        chunk: Chunk,
        xyz: np.ndarray,
        index: np.ndarray,
        columns: list[np.ndarray],
        summary: FieldSummary,
    ) -> _Piece:
        """Set aside the usable points of a chunk, which lie at `xyz` and have this `index` in the columns."""
        sample = xyz[:: self.stride].copy()
        if not len(xyz):
            return _Piece(chunk, [], self.spill.put(np.zeros(0, np.uint16)), np.zeros((0, 6)), sample)
        order = compact_order(xyz[:, :2])
        xyz, index = xyz.take(order, axis=0), index.take(order)
        records = np.empty(len(index), self._dtype)
        records["xyz"], records["key"] = xyz, chunk.first + index
        for number, (name, column) in enumerate(zip(self.fields, columns, strict=True)):
            values = column.take(index)
            with np.errstate(over="ignore"):
                records["values"][:, number] = values
            summary.add(name, values)
        shelf, starts = self.spill.put(records), np.arange(0, len(index), BLOCK)
        bounds = np.hstack([np.minimum.reduceat(xyz, starts), np.maximum.reduceat(xyz, starts)])
        block_of = np.zeros(chunk.length, np.min_scalar_type(len(starts)))
        block_of[index] = np.arange(len(index)) // BLOCK
        blocks = [shelf.part(start, start + BLOCK) for start in starts.tolist()]
        return _Piece(chunk, blocks, self.spill.put(block_of), bounds, sample)
