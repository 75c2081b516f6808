"""The terrain model and the canopy height model, as GeoTIFFs on one grid."""

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from scipy import ndimage

from fewpoint.core.built_in import EVERY
from fewpoint.core.classes import STANDARD_CODES, ClassTable, class_key
from fewpoint.core.cloud import Prediction
from fewpoint.core.errors import FewpointError
from fewpoint.io.gis.rasters import write_raster
from fewpoint.products.blocks import SIDE, Block, BlockStore, around, lowest_in_cells
from fewpoint.products.mapping import MapFrame
from fewpoint.products.terrain import Terrain

NOT_CANOPY = (6, 7, 13, 14, 15, 16, 17, 18, 19, 64, 65, 66)
"""The standard and built-in codes of what is built, parked or noise. It counts as a canopy of no height."""
GAP = 1.5
"""The scan covers the cells within this many spacings of a point, and those beside a point's own."""
FEWEST = 10
"""Cells with points in a block and those around it, below which those are strays and widen no raster."""
_MOST_CELLS = 2**36


class Rasters:
    """The highest point of the canopy in each cell that a scan or survey has points in."""

    def __init__(
        self,
        chunks: Iterable[tuple[np.ndarray, Prediction]],
        classes: ClassTable,
        ground: Collection[int],
        view: MapFrame,
        terrain: Terrain,
    ) -> None:
        self._view, self._terrain, self._tops = view, terrain, BlockStore(3, partial(lowest_in_cells, side=1))
        self._reach = int(np.clip(np.ceil(GAP * view.spacing / terrain.cell), 1, SIDE))
        bare = [*ground, *_not_canopy(classes)]
        boxes: dict[Block, np.ndarray] = {}
        for xyz, prediction in chunks:
            heights = np.where(np.isin(prediction.classes, bare), 0, xyz[:, 2] - terrain.at(xyz))
            self._tops.add(lowest_in_cells(np.c_[xyz[:, :2] / terrain.cell, -heights.clip(0)], 1))
        counts = {}
        for block in self._tops:
            xy = self._tops.read(block)[:, :2]
            counts[block], boxes[block] = len(xy), np.stack([np.floor(xy.min(0)), np.ceil(xy.max(0))])
        least = min(FEWEST, max(counts.values()))
        self._blocks = [each for each in counts if sum(counts.get(near, 0) for near in around(each)) >= least]
        corners = np.concatenate([boxes[block] for block in self._blocks]).astype(np.int64)
        self._low, self._high = corners.min(0), np.maximum(corners.max(0), corners.min(0) + 1)

    def write_terrain(self, path: Path) -> None:
        def ground(block: Block) -> np.ndarray:
            heights, is_bridged = self._terrain.block(block)
            return np.where(is_bridged | ~np.isnan(self._canopy(block)), heights, np.nan)

        self._write(path, ground)

    def write_canopy(self, path: Path) -> None:
        self._write(path, self._canopy)

    def _canopy(self, block: Block) -> np.ndarray:
        """(SIDE, SIDE) by column and row. A cell with no point gets the mean of those within reach."""
        reach, rows = self._reach, self._tops.read(block, self._reach)
        tops = np.full((SIDE + 2 * reach,) * 2, np.nan)
        np.fmax.at(
            tops, tuple((np.floor(rows[:, :2]) - np.multiply(block, SIDE) + reach).astype(int).T), -rows[:, 2]
        )
        sums, shares = (
            ndimage.uniform_filter(each, 2 * reach + 1)
            for each in (np.nan_to_num(tops), 1.0 - np.isnan(tops))
        )
        filled = np.divide(sums, shares, out=np.full_like(sums, np.nan), where=shares > 1e-9).clip(0)
        return np.where(np.isnan(tops), filled, tops)[reach:-reach, reach:-reach]

    def _write(self, path: Path, values_of: Callable[[Block], np.ndarray]) -> None:
        (columns, rows), scale = (self._high - self._low).tolist(), self._view.frame.height_scale
        if columns * rows > _MOST_CELLS:
            raise FewpointError(
                f"Cannot write {path}: it would be {columns:,} by {rows:,} cells. Give a larger "
                "--resolution, or remove the points that lie far from the rest."
            )

        def blocks() -> Iterator[tuple[int, int, np.ndarray]]:
            for block in self._blocks:
                corner = np.multiply(block, SIDE)
                low, high = np.maximum(corner, self._low), np.minimum(corner + SIDE, self._high)
                if (high <= low).any():  # its only points lie on the raster's edge
                    continue
                values = values_of(block)[*map(slice, low - corner, high - corner)]
                yield int(self._high[1] - high[1]), int(low[0] - self._low[0]), values.T[::-1] / scale

        bounds = self._view.on_map(np.stack([self._low, self._high]) * self._terrain.cell).ravel().tolist()
        write_raster(path, blocks(), (rows, columns), tuple(bounds), self._view.crs)


def _not_canopy(classes: ClassTable) -> list[int]:
    """A code that the user named otherwise means something else."""
    usual = {*EVERY.values(), *STANDARD_CODES}
    return [
        code
        for code in NOT_CANOPY
        if class_key(name := classes.get(code, str(code))) in usual or (name == str(code) and code < 64)
    ]
