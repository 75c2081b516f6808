"""The ground of a district, as maps: hills, and on them roads, kerbs, pavements, banks and grass."""

import numpy as np

from pretraining.kinds import Kind
from pretraining.noise import field, log_uniform
from pretraining.rays import PIXEL, SIDE
from pretraining.roads import Road

_PIXELS = int(SIDE / PIXEL)


class Ground:
    """Each map is indexed by x and then y.

    Attributes:
        floor: The height of the bare ground.
        grass: The height of the plants on it.
        kind: A `Kind`.
        edge: The distance out from the nearest road's edge, which is negative on a road.
    """

    def __init__(self, roads: list[Road], hilliness: float, rng: np.random.Generator) -> None:
        def noise(metres: float) -> np.ndarray:
            return field(rng, _PIXELS, metres / PIXEL)

        axis = np.arange(_PIXELS, dtype=np.float32) * PIXEL
        frames = [road.frame(axis[:, None], axis[None]) for road in roads]
        edges = np.stack(
            [np.abs(left) - road.half_width for road, (_, left) in zip(roads, frames, strict=True)]
        )
        corner, nearest = rng.uniform(0.5, 3), edges.argmin(0)
        self.edge = edges.min(0)
        self.edge -= corner * np.log(np.exp((self.edge - edges) / corner).sum(0))  # rounds the junctions
        self.floor, self.kind = np.empty_like(self.edge), np.empty(self.edge.shape, np.uint8)
        for number, (road, (along, left)) in enumerate(zip(roads, frames, strict=True)):
            for sign in (0, 1):
                own = (nearest == number) & ((left < 0) == sign)
                self.floor[own], self.kind[own] = _cross_section(road, sign, along[own], self.edge[own], rng)

        earth, wild = self.kind == Kind.EARTH, np.clip((self.edge - 3) / 15, 0, 1)
        slope = rng.normal(0, hilliness, 2).astype(np.float32)
        self.floor += slope[0] * axis[:, None] + slope[1] * axis[None] + 14 * hilliness * noise(60)
        self.floor += (0.01 + wild * (0.05 + 3 * hilliness)) * noise(7)
        self.floor += wild * 8 * hilliness * rng.random() * np.tanh(rng.uniform(5, 30) * noise(20))  # scarps
        self.floor += np.where(earth, log_uniform(rng, 0.008, 0.05), 0.002) * (noise(1.5) + 0.7 * noise(0.4))
        lush = log_uniform(rng, 0.025, 0.2) * np.exp(0.5 * noise(12) + 0.4 * noise(0.6))
        self.grass = earth * np.minimum(lush, 1.0)

    @staticmethod
    def pixel(x: np.ndarray | float, y: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
        """The index of a place in the maps."""
        i, j = (np.clip(np.rint(each / PIXEL), 0, _PIXELS - 1).astype(np.int64) for each in (x, y))
        return i, j


def _cross_section(
    road: Road, sign: int, along: np.ndarray, edge: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The height and kind of the ground at these places on one side of a road."""
    side = road.sides[sign]
    plot = side.plot_at(along)
    bay, front, kerb = side.bay[plot], side.front[plot], side.kerb[plot]
    yard = np.maximum(edge - front, 0)
    drive = (along - side.start[plot] < side.drive[plot]) & (edge < side.setback[plot] + 4)
    paved_yard = (rng.random(len(side.start)) < np.where(side.style == "town", 0.5, 0.1))[plot]

    kind = np.full(len(edge), Kind.EARTH, np.uint8)
    kind[(side.style == "car park")[plot] & (yard > 1.5) & (yard < 18)] = Kind.PARKING
    kind[drive | ((edge > side.verge[plot]) & (edge < np.where(paved_yard, side.setback[plot], front)))] = (
        Kind.PAVEMENT
    )
    kind[edge < bay] = Kind.PARKING
    kind[edge < 0] = Kind.ROAD

    height = (
        road.camber * np.clip(-edge, 0, road.half_width) * np.clip(1 + edge / road.half_width / 2, 0.5, 1)
    )
    height += rng.uniform(0, 0.04) * (edge > 0) + rng.uniform(0, 0.03) * np.clip(edge, 0, 4)
    height += np.where(drive, 0.3 * kerb, kerb) * np.clip((edge - bay) / PIXEL + 0.5, 0, 1)
    height += np.where(drive, 0.7 * kerb, 0) * np.clip(edge - bay, 0, 1)
    height += side.bank[plot] * np.minimum(yard, rng.uniform(2, 12)) * np.clip(2 - edge / 20, 0, 1)
    height += (
        (kind == Kind.EARTH)
        * (rng.random(len(side.start)) ** 5 * 0.4 * (side.style != "country"))[plot]
        * (yard > 0)
        * (yard < 15)
    )
    ditch = rng.uniform(0, 0.6) * (rng.random() < 0.4) * (side.style == "country")[plot]
    return height - ditch * np.clip(1 - np.abs(yard - 2.5) / 1.5, 0, 1), kind
