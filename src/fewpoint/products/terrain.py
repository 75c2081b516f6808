"""The terrain of a scan or survey of any size: a surface through its ground, sampled at the cells' centres.

Gaps are spanned by Delaunay triangles. One whose circle lies within a block's halo is the same from either
side of a border, so blocks leave no seams. Wider gaps are spanned by one coarser network over the whole.
"""

from collections.abc import Collection, Iterable
from functools import cached_property

import numpy as np
from scipy import ndimage

from fewpoint.core.cloud import Prediction, has_position
from fewpoint.core.spill import Shelf, Spill
from fewpoint.products.blocks import SIDE, Block, BlockStore, around, by_block, lowest_in_cells
from fewpoint.products.ground import ground_nodes
from fewpoint.products.mapping import MapFrame
from fewpoint.products.triangles import Tin

HALO = 64
"""In cells, which is also the widest gap that is spanned at full detail."""
_MOST_COARSE = 60_000


def default_cell(view: MapFrame) -> float:
    """A metre, to one digit in the scan's unit, unless that is far from the distance between its points."""
    return float(f"{np.clip(view.metre, view.spacing / 4, 50 * view.spacing):.1g}")


class Terrain:
    """Blocks are computed when they are first needed, and then wait in a temporary file.

    Attributes:
        cell: The side of a cell. Cells count from the origin of the coordinates.
    """

    def __init__(self, nodes: BlockStore, cell: float) -> None:
        self.cell, self._nodes, self._spill = cell, nodes, Spill()
        self._near_ground = {near for block in nodes for near in around(block)}
        self._shelves: dict[Block, tuple[Shelf, Shelf]] = {}

    @classmethod
    def of(
        cls,
        chunks: Iterable[tuple[np.ndarray, Prediction]],
        codes: Collection[int],
        cell: float,
        spacing: float,
    ) -> "Terrain | None":
        """Through the points that have these codes; None if there are none."""
        nodes = ground_nodes(chunks, codes, cell, spacing)
        return cls(nodes, cell) if list(nodes) else None

    def at(self, xyz: np.ndarray) -> np.ndarray:
        """(N,) the elevation under (N, 3) points, or NaN under those with no position."""
        z, placed = np.full(len(xyz), np.nan), np.flatnonzero(has_position(xyz))
        xy = xyz[placed, :2] / self.cell
        for block, rows in by_block(xy):
            if block in self._near_ground:
                grid, places = self._grids(block)[0], xy[rows] - np.multiply(block, SIDE) + 0.5
                z[placed[rows]] = ndimage.map_coordinates(grid, places.T, order=1, mode="nearest")
            else:
                z[placed[rows]] = self._coarse.at(xy[rows])[0]
        return z

    def block(self, block: Block) -> tuple[np.ndarray, np.ndarray]:
        """(SIDE, SIDE) by column and row: the elevations, and whether each cell has ground all around it."""
        heights, enclosed = self._grids(block)
        return heights[1:-1, 1:-1], enclosed[1:-1, 1:-1]

    def _grids(self, block: Block) -> tuple[np.ndarray, np.ndarray]:
        """As `block`, with a border of one cell."""
        if block not in self._shelves:
            heights, enclosed = self._computed(block)
            self._shelves[block] = self._spill.put(heights.ravel()), self._spill.put(enclosed.ravel())
        heights, enclosed = (self._spill.get(shelf).reshape(SIDE + 2, -1) for shelf in self._shelves[block])
        return heights, enclosed

    def _computed(self, block: Block) -> tuple[np.ndarray, np.ndarray]:
        nodes, corner = self._nodes.read(block, HALO), np.multiply(block, SIDE) - HALO
        cells = np.floor(nodes[:, :2] - corner).astype(int).clip(0, SIDE + 2 * HALO - 1)
        heights = _planes(nodes[:, :3] - np.c_[cells + corner + 0.5, np.zeros(len(cells))], cells)
        # No other node is a corner of a triangle over a gap.
        is_rim = ndimage.maximum_filter(np.isnan(heights), 3)[*cells.T]
        heights = heights[HALO - 1 : 1 - HALO, HALO - 1 : 1 - HALO]
        gaps, enclosed = np.isnan(heights), np.ones(heights.shape, bool)
        centres = np.argwhere(gaps) + corner + HALO - 0.5
        z, radius = Tin(nodes[is_rim]).at(centres) if is_rim.any() else np.full((2, len(centres)), np.inf)
        if (wide := radius > HALO / 2 - 1).any():
            z[wide] = self._coarse.at(centres[wide])[0]
        heights[gaps], enclosed[gaps] = z, ~wide
        return heights, enclosed

    @cached_property
    def _coarse(self) -> Tin:
        nodes, side = np.zeros((0, 3)), 0.5
        for block in self._nodes:
            nodes = lowest_in_cells(np.r_[nodes, self._nodes.read(block)], side)
            while len(nodes) > _MOST_COARSE:
                nodes = lowest_in_cells(nodes, side := 2 * side)
        return Tin(nodes)


def _planes(offsets: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """The height at the centre of each cell with a node in all four quarters, and NaN elsewhere.

    That spares triangulating open ground. The nodes' (N, 3) `offsets` are from the centres of their `cells`.
    """
    side = SIDE + 2 * HALO
    number, heights = cells @ (side, 1), np.full(side * side, np.nan)
    rows = np.flatnonzero(np.bincount(number, minlength=len(heights))[number] == 4)
    full = rows[np.argsort(number[rows], kind="stable")].reshape(-1, 4)
    middle = offsets[full].mean(1)
    xy, z = np.split(offsets[full] - middle[:, None], [2], axis=2)
    slopes = np.linalg.solve(xy.mT @ xy + 1e-4 * np.eye(2), xy.mT @ z)[..., 0]
    heights[number[full[:, 0]]] = middle[:, 2] - (slopes * middle[:, :2]).sum(1)
    return heights.reshape(side, side)
