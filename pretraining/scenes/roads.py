"""The plan of a district: roads, and along each side a row of plots."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from pretraining.randomness import log_uniform

Along = TypeVar("Along", float, np.ndarray)

STYLES = "town", "suburb", "country", "car park"


@dataclass(frozen=True, eq=False)
class Side:
    """One side of a road. Each of the (P,) arrays has a value for each plot, and lengths are in metres.

    Going out from the edge of the road come a parking bay, the kerb, a verge, the pavement, and the yard.

    Attributes:
        start: Where the plot starts along the road.
        style: One of `STYLES`.
        bay: Where the parking bay ends, from the road's edge.
        verge: Where the verge ends.
        front: Where the pavement ends and the yard starts.
        setback: Where the building stands.
        kerb: The kerb's height.
        drive: The width of the paved way from the road, at the start of the plot.
        bank: The yard's slope, away from the road.
    """

    start: np.ndarray
    style: np.ndarray
    bay: np.ndarray
    verge: np.ndarray
    front: np.ndarray
    setback: np.ndarray
    kerb: np.ndarray
    drive: np.ndarray
    bank: np.ndarray

    @classmethod
    def random(cls, rng: np.random.Generator, usual: str) -> "Side":
        lengths = rng.uniform(9, 28, 20)

        def runs(values: np.ndarray, change: float) -> np.ndarray:
            """Neighbouring plots are mostly alike."""
            return values[np.cumsum(rng.random(len(values)) < change) % len(values)]

        def width(chance: np.ndarray | float, low: float, high: float) -> np.ndarray:
            return (runs(rng.random(20), 0.2) < chance) * runs(rng.uniform(low, high, 20), 0.15)

        style = runs(np.where(rng.random(20) < 0.7, usual, rng.choice(STYLES, 20)), 0.4)
        rural = style == "country"
        bay = width(np.where(rural, 0.04, 0.25), 1.9, 2.5 if rng.random() < 0.7 else 5.5)
        bay *= rng.random(20) < 0.8
        verge = bay + width(np.where(rural, 0.7, 0.2), 0.7, 4.5)
        front = verge + width(np.where(rural, 0.3, 0.9), 1.1, 3.2 if rng.random() < 0.8 else 6)
        yard = np.where(style == "town", width(0.4, 1, 5), rng.uniform(1.5, 11, 20))
        kerb = runs(rng.choice([0.03, 0.06, 0.09, 0.11, 0.13, 0.15], 20), 0.25)
        kerb *= np.where(rural & (verge > bay), rng.random(20), 1)
        drive = (rng.random(20) < np.where(rural, 0.1, 0.6)) * rng.uniform(1.5, 7, 20)
        bank = rng.normal(0.02, 0.04) + np.where(rural, 1, 0.3) * rng.normal(0, 0.15)
        bank = bank * np.ones(20)
        return cls(
            np.cumsum(lengths) - lengths.sum() / 2, style, bay, verge, front, front + yard, kerb, drive, bank
        )

    def plot_at(self, along: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.start[1:], along)


@dataclass(frozen=True, eq=False)
class Arc:
    """An arc of a circle, which bends to the left if its radius is positive."""

    through: np.ndarray
    heading: float
    radius: float

    def frame(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How far points lie along the arc, and to its left."""
        x, y = x - float(self.through[0]), y - float(self.through[1])
        cos, sin, radius = float(np.cos(self.heading)), float(np.sin(self.heading)), self.radius
        ahead, inward = (x * cos + y * sin) / radius, 1 - (y * cos - x * sin) / radius
        return radius * np.arctan2(ahead, inward), radius * (1 - np.sqrt(ahead * ahead + inward * inward))

    def place(self, along: Along, left: float) -> tuple[Along, Along, Along]:
        """The x and y that `frame` gives these for, and the heading there."""
        heading, arm = self.heading + along / self.radius, self.radius - left
        x = self.through[0] - self.radius * np.sin(self.heading) + arm * np.sin(heading)
        y = self.through[1] + self.radius * np.cos(self.heading) - arm * np.cos(heading)
        return x, y, heading


@dataclass(frozen=True, eq=False)
class Road(Arc):
    """An arc with a `Side` on its left and one on its right."""

    half_width: float
    camber: float
    sides: tuple[Side, Side]


def random_roads(side: float, rng: np.random.Generator) -> list[Road]:
    """A road through the middle of a square, and up to three that cross it or run beside it."""
    usual, heading, roads = str(rng.choice(STYLES, p=[0.3, 0.42, 0.23, 0.05])), rng.uniform(0, 7), []
    for number in range(1 + rng.binomial(3, min(side / 250, 0.6))):
        through, turn = np.full(2, side / 2), heading
        if number % 2:
            through = through + side * rng.uniform(-0.35, 0.35) * np.array([np.cos(heading), np.sin(heading)])
            turn += np.pi / 2 + rng.normal(0, 0.3)
        elif number:
            apart = rng.choice([-1, 1]) * rng.uniform(12, 60)
            through = through + apart * np.array([-np.sin(heading), np.cos(heading)])
        radius = float(rng.choice([-1, 1]) * log_uniform(rng, 50, 4000))
        half_width = rng.uniform(2.1, 4.2) if rng.random() < 0.8 else rng.uniform(4, 8)
        sides = Side.random(rng, usual), Side.random(rng, usual)
        roads.append(Road(through, turn, radius, half_width, rng.uniform(0, 0.03), sides))
    return roads
