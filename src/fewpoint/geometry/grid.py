"""Sparse grids: the occupied cells of each level, as sorted integer keys.

A key packs a cell's x, y and z, in that order. Sorted keys therefore run column by column, and a cell's
neighbours are found by walking pointers along them, with no search and no hash table.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fewpoint.geometry.kernels import kernel

BITS = 21
Y_STEP = 1 << BITS
X_STEP = 1 << 2 * BITS
_AXIS = Y_STEP - 1
_PARENT_BITS = (_AXIS >> 1) * (1 + Y_STEP + X_STEP)
_LAST_KEY = np.iinfo(np.int64).max


@dataclass(frozen=True)
class View:
    """One way to lay the grid over a scan: a turn about z in radians, a scale, and a shift in voxels."""

    angle: float = 0.0
    scale: float = 1.0
    shift: tuple[float, float, float] = (0.0, 0.0, 0.0)

    @classmethod
    def random(cls, rng: np.random.Generator) -> Self:
        x, y, z = rng.uniform(0, 1024, 3)
        return cls(rng.uniform(0, 2 * np.pi), float(np.exp(rng.uniform(-0.1, 0.1))), (x, y, z))

    def place(self, xyz: np.ndarray, voxel: float, levels: int) -> np.ndarray:
        """(N, 3) positions in voxels, moved by whole top-level cells to lie near zero."""
        cos, sin = np.cos(self.angle), np.sin(self.angle)
        matrix = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]) * (self.scale / voxel)
        middle = np.median(xyz[:: len(xyz) // 255 + 1], axis=0) @ matrix + self.shift
        top = 2.0 ** (levels - 1)
        position = np.empty((len(xyz), 3))
        _transform(np.ascontiguousarray(xyz), matrix, self.shift - np.round(middle / top) * top, position)
        return position


@dataclass(frozen=True, eq=False)
class Cells:
    """The occupied cells of one level.

    Attributes:
        keys: (V + 1,) int64, ascending. The last is larger than any cell's, and stops every pointer.
        of: The cell of each item of the level below: of each point, on the finest level.
    """

    keys: np.ndarray
    of: np.ndarray

    def __len__(self) -> int:
        return len(self.keys) - 1

    @classmethod
    def group(cls, keys: np.ndarray) -> Self:
        unique, of = np.empty(len(keys) + 1, np.int64), np.empty(len(keys), np.int32)
        count = _number(keys, np.argsort(keys), unique, of)
        unique[count] = _LAST_KEY
        return cls(unique[: count + 1], of)

    @classmethod
    def around(cls, position: np.ndarray) -> Self:
        """The unit voxels that hold (N, 3) positions. Space wraps round after two million of them."""
        keys = np.empty(len(position), np.int64)
        _pack(position, keys)
        return cls.group(keys)

    def parents(self) -> Self:
        return self.group((self.keys[:-1] >> 1) & _PARENT_BITS)

    def stack(self, levels: int) -> list[Self]:
        """These cells and their ancestors, from fine to coarse."""
        stack = [self]
        while len(stack) < levels:
            stack.append(stack[-1].parents())
        return stack

    def columns(self) -> Self:
        return self.group(self.keys[:-1] & ~_AXIS)


@dataclass(frozen=True, eq=False)
class Ladder:
    """The cells above some items, on every level, numbered as the rows of one table.

    Attributes:
        cells: For each level, the cells that hold any of the items, ascending.
        rows: For each level, its rows of the table.
        first: (M,) int32, the row of each item's finest cell.
        up: For each row below the top level, the row of its parent.
    """

    cells: list[np.ndarray]
    rows: list[slice]
    first: np.ndarray
    up: np.ndarray

    def __len__(self) -> int:
        return self.rows[-1].stop

    @classmethod
    def above(cls, items: np.ndarray, levels: list[Cells]) -> Self:
        cells, rows, links, start = [], [], [], 0
        for level in levels:
            holders, wanted = level.of[items], np.zeros(len(level), bool)
            wanted[holders] = True
            items = np.flatnonzero(wanted)
            row_of = np.empty(len(level), np.int32)
            row_of[items] = np.arange(start, start + len(items))
            cells.append(items)
            rows.append(slice(start, start := start + len(items)))
            links.append(row_of[holders])
        return cls(cells, rows, links[0], np.concatenate([*links[1:], np.zeros(len(items), np.int32)]))


def thin(position: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In each unit cell the point nearest its middle, and for each of the (N, 3) points its cell."""
    cells = Cells.around(position)
    kept = np.empty(len(cells), np.int64)
    _nearest_middle(position, cells.of, kept)
    return kept, cells.of.astype(np.int64)


@kernel
def _nearest_middle(position: np.ndarray, cell: np.ndarray, kept: np.ndarray) -> None:
    least = np.full(len(kept), np.inf)
    for i in range(len(position)):
        square = 0.0
        for k in range(3):
            square += (position[i, k] - np.floor(position[i, k]) - 0.5) ** 2
        if square < least[cell[i]]:
            least[cell[i]], kept[cell[i]] = square, i


@kernel
def neighbours(keys: np.ndarray, cell: int, pointers: np.ndarray, found: np.ndarray) -> int:
    """Put the occupied cells among the 27 around `cell` in `found`, and return their number.

    `pointers` holds nine zeros at first, and cells must be visited in ascending order.
    """
    count = 0
    for column in range(9):
        lowest = keys[cell] + (column // 3 - 1) * X_STEP + (column % 3 - 1) * Y_STEP - 1
        at = pointers[column]
        while keys[at] < lowest:
            at += 1
        pointers[column] = at
        while keys[at] <= lowest + 2:
            found[count] = at
            count += 1
            at += 1
    return count


@kernel
def _transform(xyz: np.ndarray, matrix: np.ndarray, shift: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(xyz)):
        for k in range(3):
            out[i, k] = (
                xyz[i, 0] * matrix[0, k] + xyz[i, 1] * matrix[1, k] + xyz[i, 2] * matrix[2, k] + shift[k]
            )


@kernel
def _pack(position: np.ndarray, keys: np.ndarray) -> None:
    for i in range(len(position)):
        key = np.int64(0)
        for k in range(3):
            key = key << BITS | (np.int64(np.floor(position[i, k])) + Y_STEP // 2) & _AXIS
        keys[i] = np.minimum(key, _LAST_KEY - 2 * X_STEP)  # a neighbour's key must not overflow


@kernel
def _number(keys: np.ndarray, order: np.ndarray, unique: np.ndarray, of: np.ndarray) -> int:
    count, last = 0, -1
    for i in order:
        count += keys[i] != last
        last = keys[i]
        unique[count - 1] = last
        of[i] = count - 1
    return count
