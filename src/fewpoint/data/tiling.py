"""A store's points as a model sees them: in its units, on one grid, with normalised channels."""

import math
from functools import cached_property

import numpy as np

from fewpoint.data.plan import Plan
from fewpoint.data.store import PointStore
from fewpoint.geometry.kernels import kernel
from fewpoint.geometry.tiles import Box, split
from fewpoint.io import Frame

TILE_POINTS = 550_000
_OFF_GRID = np.array([0.318309886, 0.367879441, 0.414213562])  # keeps rounded coordinates off cell borders
_WILDEST = 100.0
_LANDMARKS, _SAME_PLACE = 8, 0.05  # the second in voxels


def unit_scale(store: PointStore | Frame, metres_per_unit: float | None) -> float:
    """What brings a store's lengths to this unit. Where either is not declared, they are taken to agree."""
    return store.metres_per_unit / metres_per_unit if store.metres_per_unit and metres_per_unit else 1.0


def anchor_of(low: np.ndarray, middle: np.ndarray, voxel: float) -> np.ndarray:
    """(3,) the grid's corner, for points with this lowest corner and median, all in one unit."""
    near = middle - low < 1e8 * voxel  # a wild outlier must not cost precision
    return np.where(near, low, middle) - _OFF_GRID * voxel


class TiledScene:
    """A scan or survey of any size, loaded a box at a time.

    The grid is anchored at the points' lowest corner, so neither their order nor a shift moves it.

    Attributes:
        own: The numbers of the scans to predict. Any others are context.
    """

    def __init__(self, store: PointStore, plan: Plan, anchor: np.ndarray | None = None) -> None:
        self.store, self.plan, self.own = store, plan, list(range(len(store.scans)))
        self.scale = unit_scale(store, plan.metres_per_unit)
        self.anchor = np.zeros(3) if anchor is None else anchor
        if anchor is None and len(store.sample):
            self.anchor = anchor_of(
                store.low.min(0), np.median(store.sample, axis=0), plan.voxel / self.scale
            )
        self._columns = np.array([store.fields.index(channel.name) for channel in plan.channels], np.int64)
        self._gains = np.zeros((len(store.scans), len(plan.channels)))
        self._ranges = np.zeros((*self._gains.shape, 2), np.float32)
        for number, summary in enumerate(store.summaries):
            for column, channel in enumerate(plan.channels):
                self._gains[number, column] = summary.gains[channel.name] / channel.spread
                measured = summary.measured(channel.name)
                self._ranges[number, column] = measured.low, measured.high
        self._shifts = np.array([channel.centre / channel.spread for channel in plan.channels])
        self._low, self._high = self.place(store.low), self.place(store.high)

    def place(self, xyz: np.ndarray) -> np.ndarray:
        """Positions in the store's frame, brought to this one."""
        return (xyz - self.anchor) * self.scale

    def landmarks(self) -> tuple[tuple[float, ...], ...]:
        """A few of its points, which tell nothing of where in the world it lies."""
        sample = self.place(self.store.sample)
        return tuple(map(tuple, sample[:: len(sample) // _LANDMARKS + 1].tolist()))

    def wanted(self, xyz: np.ndarray, keys: np.ndarray, margin: float) -> np.ndarray:
        """Which of some loaded points are its own, or within `margin` of those."""
        return np.ones(len(keys), bool)

    def originals(self, xyz: np.ndarray, keys: np.ndarray) -> np.ndarray | None:
        """For each of some loaded points, the one of them that it repeats, or itself; None if all do that."""
        return None

    @cached_property
    def at_home(self) -> bool:
        return self.has_landmarks()

    def has_landmarks(self) -> bool:
        """Whether this is the scan that the plan was made for, in any order, format, unit or position."""
        tolerance = _SAME_PLACE * self.plan.voxel
        return bool(self.plan.landmarks) and all(
            (np.abs(self.load(Box.around(mark[None], tolerance))[0][:, 2] - mark[2]) < tolerance).any()
            for mark in np.array(self.plan.landmarks)
        )

    def tiles(self) -> list[Box]:
        """Boxes that hold each point once, with borders between the pyramid's top-level cells."""
        parts = math.ceil(len(self.store.sample) * self.store.stride / TILE_POINTS)
        parts += parts % 2 * (parts > 1)  # an even number keeps two cores busy
        known, key = self.store.tilings, (*self.anchor, self.scale, self.plan.coarsest_voxel, parts)
        if key not in known:
            known[key] = split(self.place(self.store.sample)[:, :2], parts, self.plan.coarsest_voxel)
        return list(known[key])

    def load(self, box: Box, among: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """(N, 3) positions from the anchor, (N, C) channels, and (N,) keys in the store, chunk by chunk.

        `among` is a mask from `PointStore.holding`, to read only those blocks.
        """
        blocks = np.arange(len(self._low)) if among is None else np.flatnonzero(among)
        blocks = blocks[box.grown(self.plan.voxel).meets(self._low[blocks], self._high[blocks])]
        parts = []
        for some in np.array_split(blocks, len(blocks) // 64 + 1):  # a few at a time stay in the cache
            records = self.store.read(some)
            xyz, keys = np.empty((len(records), 3)), np.empty(len(records), np.int64)
            channels = np.empty((len(records), len(self._columns)), np.float32)
            words = records.view(np.uint8).reshape(len(records), records.dtype.itemsize)
            count = _select(
                *(words.view(np.float64), words.view(np.int64), words.view(np.float32)),
                *(np.array([box.left, box.bottom, box.right, box.top]), self.anchor, self.scale),
                *(self.store.firsts, self._columns, self._gains, self._shifts, self._ranges),
                *(xyz, channels, keys),
            )
            parts.append((xyz[:count], channels[:count], keys[:count]))
        xyz, channels, keys = map(np.concatenate, zip(*parts, strict=True))
        return xyz, channels, keys


@kernel
def _select(
    doubles: np.ndarray,
    integers: np.ndarray,
    floats: np.ndarray,
    box: np.ndarray,
    anchor: np.ndarray,
    scale: float,
    firsts: np.ndarray,
    columns: np.ndarray,
    gains: np.ndarray,
    shifts: np.ndarray,
    ranges: np.ndarray,
    xyz: np.ndarray,
    channels: np.ndarray,
    keys: np.ndarray,
) -> int:
    """Convert the records inside `box`. The first three arguments are the records, seen as each type.

    A value outside the range of the measurements is missing, and becomes the mean.
    """
    count = scan = 0
    for i in range(len(doubles)):
        x, y = (doubles[i, 0] - anchor[0]) * scale, (doubles[i, 1] - anchor[1]) * scale
        if box[0] <= x < box[2] and box[1] <= y < box[3]:
            xyz[count, 0], xyz[count, 1], xyz[count, 2] = x, y, (doubles[i, 2] - anchor[2]) * scale
            keys[count] = integers[i, 3]
            while keys[count] >= firsts[scan + 1]:
                scan += 1
            for c in range(len(columns)):
                raw = floats[i, 8 + columns[c]]
                value = min(_WILDEST, max(-_WILDEST, raw * gains[scan, c] - shifts[c]))
                channels[count, c] = value if ranges[scan, c, 0] <= raw <= ranges[scan, c, 1] else 0.0
            count += 1
    return count
