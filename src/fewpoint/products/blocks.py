"""A grid of cells over a survey of any size, cut into square blocks that wait in a temporary file."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import product

import numpy as np

from fewpoint.core.spill import Shelf, Spill
from fewpoint.geometry.voxels import group_by_voxel

SIDE = 256
"""The cells along a block."""
_MOST_ROWS = 16 * SIDE**2

Block = tuple[int, int]
"""A block's column and row, counted east and north from the origin of the coordinates."""


def by_block(xy: np.ndarray) -> Iterator[tuple[Block, np.ndarray]]:
    """Each block that holds any of these (N, 2) positions, which are in cells, with its rows."""
    order, bounds = group_by_voxel(np.pad(xy[:, :2], ((0, 0), (0, 1))), SIDE)
    for rows in np.split(order, bounds[1:-1]) if len(xy) else ():
        column, row = np.floor(xy[rows[0], :2] / SIDE).tolist()
        yield (int(column), int(row)), rows


def around(block: Block) -> list[Block]:
    """A block and the eight that touch it."""
    return [(block[0] + east, block[1] + north) for east, north in product((-1, 0, 1), repeat=2)]


def lowest_in_cells(rows: np.ndarray, side: float) -> np.ndarray:
    """Of rows that start with x, y and z, the lowest in each square of this side, whatever their order."""
    cells = np.floor(rows[:, :2] / side)
    order = np.lexsort((rows[:, 1], rows[:, 0], rows[:, 2], cells[:, 1], cells[:, 0]))
    return rows[order[np.diff(cells[order], axis=0, prepend=np.nan).any(1)]]


class BlockStore:
    """Rows of numbers that start with x and y in cells, fetched by block.

    Args:
        pool: Merges the rows of one place. It bounds what a block holds, however many chunks come back to it.
    """

    def __init__(self, width: int, pool: Callable[[np.ndarray], np.ndarray] | None = None) -> None:
        self._width, self._pool, self._spill = width, pool, Spill()
        self._shelves: defaultdict[Block, list[Shelf]] = defaultdict(list)

    def __iter__(self) -> Iterator[Block]:
        return iter(sorted(self._shelves))

    def add(self, rows: np.ndarray) -> None:
        for block, own in by_block(rows):
            self._shelves[block].append(self._spill.put(rows[own].astype(np.float64).ravel()))
            if self._pool and sum(shelf.length for shelf in self._shelves[block]) > _MOST_ROWS * self._width:
                self._shelves[block] = [self._spill.put(self._pool(self.read(block)).ravel())]

    def read(self, block: Block, margin: float = 0) -> np.ndarray:
        """The rows in a block and within `margin` ≤ `SIDE` cells of it."""
        parts, corner = [np.zeros((0, self._width))], np.multiply(block, SIDE)
        for shelf in (
            shelf for each in (around(block) if margin else [block]) for shelf in self._shelves.get(each, ())
        ):
            rows = self._spill.get(shelf).reshape(-1, self._width)
            local = rows[:, :2] - corner
            parts.append(rows[((local >= -margin) & (local < SIDE + margin)).all(1)])
        return np.concatenate(parts)
