"""The ground of a scene, as maps."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import map_coordinates

from fewpoint.core.kinds import Kind
from pretraining.randomness import field


class Lot(NamedTuple):
    """A rectangle on the map: its middle, its heading, and its length along that."""

    x: float
    y: float
    heading: float
    length: float
    width: float

    @classmethod
    def at(cls, middle: np.ndarray, heading: float, length: float = 0, width: float = 0) -> "Lot":
        return cls(middle[0], middle[1], heading, length, width)

    def part(self, along: float, left: float, length: float, width: float, turn: float = 0) -> "Lot":
        """Another rectangle, placed in this one's frame."""
        middle = self.x + 1j * self.y + (along + 1j * left) * np.exp(1j * self.heading)
        return Lot(middle.real, middle.imag, self.heading + turn, length, width)


class Terrain:
    """A square of `side` metres with a corner at the origin. Each map is indexed by x and then y.

    Attributes:
        floor: The height of the bare ground, or of the water on it.
        grass: The height of the herbs on it.
        kind: A `Kind`.
        taken: Where nothing more may be built or planted.
        x, y: The coordinates of the maps' rows and columns, shaped to broadcast.
    """

    def __init__(self, side: float, pixels: int, kind: Kind = Kind.EARTH) -> None:
        self.side, self.pixel = side, side / (pixels - 1)
        self.floor, self.grass = np.zeros((2, pixels, pixels), np.float32)
        self.kind, self.taken = np.full((pixels, pixels), kind, np.uint8), np.zeros((pixels, pixels), bool)
        axis = np.linspace(0, side, pixels, dtype=np.float32)
        self.x, self.y = axis[:, None], axis[None]

    def noise(self, metres: float, rng: np.random.Generator) -> np.ndarray:
        """A map of about unit spread, whose bumps are some `metres` wide."""
        return field(rng, self.floor.shape, metres / self.pixel)

    def index(self, x: np.ndarray | float, y: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
        """The pixels nearest to these places."""
        i, j = (np.rint(each / self.pixel).astype(np.int64) for each in (x, y))
        return np.minimum(np.maximum(i, 0), len(self.floor) - 1), np.minimum(
            np.maximum(j, 0), len(self.floor) - 1
        )

    def height(self, xy: np.ndarray) -> np.ndarray:
        """The floor under (N, 2) or (N, 3) points."""
        return map_coordinates(self.floor, xy[:, :2].T / self.pixel, float, order=1, mode="nearest")

    def slope(self) -> np.ndarray:
        """A map of the floor's rise over its run."""
        return np.hypot(*np.gradient(self.floor, self.pixel))

    def onto(self, xy: np.ndarray) -> np.ndarray:
        """(N, 3) points on the floor."""
        return np.column_stack([xy[:, :2], self.height(xy)])

    def base(self, x: float, y: float) -> tuple[float, float, float]:
        return x, y, float(self.floor[self.index(x, y)])

    def holds(self, xy: np.ndarray) -> np.ndarray:
        return (xy[:, 0] >= 0) & (xy[:, 0] <= self.side) & (xy[:, 1] >= 0) & (xy[:, 1] <= self.side)

    def vacant(self, xy: np.ndarray) -> np.ndarray:
        """Those of (N, 2) places that are on the map and not taken, as (M, 3) points on the floor."""
        return self.onto(xy[self.holds(xy) & ~self.taken[self.index(xy[:, 0], xy[:, 1])]])

    def around(self, lot: Lot, margin: float = 0) -> tuple[tuple[slice, slice], np.ndarray]:
        """A window of the maps, and how far outside the lot each of its pixels is."""
        reach = np.hypot(lot.length, lot.width) / 2 + margin
        rows, columns = (
            slice(*(max(0, int((middle + side) / self.pixel) + 1) for side in (-reach, reach)))
            for middle in lot[:2]
        )
        x, y = self.x[rows] - float(lot.x), self.y[:, columns] - float(lot.y)
        cos, sin = float(np.cos(lot.heading)), float(np.sin(lot.heading))
        along, left = np.abs(x * cos + y * sin), np.abs(y * cos - x * sin)
        return (rows, columns), np.maximum(along - float(lot.length) / 2, left - float(lot.width) / 2)

    def is_free(self, lot: Lot) -> bool:
        window, outside = self.around(lot)
        return bool((outside < 0).any() and not self.taken[window][outside < 0].any())

    def claim(self, lot: Lot, kind: Kind = Kind.PAVEMENT) -> None:
        """Pave what is free of a lot, and mark it as taken."""
        window, outside = self.around(lot)
        own = (outside < 0) & ~self.taken[window]
        self.kind[window][own], self.taken[window][own] = kind, True

    def level(self, lot: Lot, height: float, batter: float) -> None:
        """Cut and fill a lot to one height, with banks of slope `batter`. What is taken stays as it is."""
        margin = min(15 / batter, 15)
        window, outside = self.around(lot, margin)
        floor, slack = self.floor[window], batter * np.maximum(outside, 0)
        np.copyto(
            floor,
            np.clip(floor, height - slack, height + slack),
            where=~self.taken[window] & (outside < margin),
        )
