"""The simulated world: rolling terrain, and streets lined with houses, trees, cars and lamp posts."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fewpoint.simulation.shapes import Foliage, Solid, box

GROUND, TREE, BUILDING, CAR, POLE = 2, 5, 6, 64, 65
CLASS_NAMES = {GROUND: "ground", TREE: "high vegetation", BUILDING: "building", CAR: "car", POLE: "pole"}

_STREET_GAP, _STREET_WIDTH, _PLOT_WIDTH = 42.0, 8.0, 17.0
_ROOFS = np.array([(165, 88, 66), (112, 112, 118), (140, 104, 84), (176, 174, 168), (84, 88, 96)])
_PAINTS = np.array([(215, 215, 218), (48, 50, 56), (160, 44, 44), (50, 80, 150), (135, 138, 142)])


@dataclass(frozen=True, eq=False)
class Thing:
    """One object. Its shapes lie within `reach` of `base` horizontally, and under `height` above it."""

    code: int
    base: np.ndarray
    reach: float
    height: float
    shapes: list[Solid | Foliage]
    colour: np.ndarray
    reflectance: float


class Suburb:
    """A square of `size` metres, with a street along x through its middle."""

    def __init__(self, size: float, rng: np.random.Generator) -> None:
        self._size, self._rng = size, rng
        self._phases = rng.uniform(0, 2 * np.pi, 4)

    def terrain(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        a, b, c, d = self._phases
        hills = 1.6 * np.sin(x / 31 + a) + 1.2 * np.sin(y / 23 + b)
        return hills + 0.15 * np.sin(x / 3.7 + c) * np.sin(y / 4.3 + d)

    def ground_look(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The (N, 3) colour and (N,) reflectance of asphalt, grass or dry earth."""
        off_street = np.abs((y - self._size / 2 + _STREET_GAP / 2) % _STREET_GAP - _STREET_GAP / 2)
        paved = off_street < _STREET_WIDTH / 2
        dry = 0.5 + 0.5 * np.sin(x / 5.1 + 2 * np.sin(y / 7.3)) * np.sin(y / 4.1 + self._phases[0])
        colour = np.array([88, 122, 66]) + dry[:, None] * np.array([58, 18, 30])
        colour[paved] = (98, 98, 104)
        return colour, np.where(paved, 0.2, 0.5 - 0.15 * dry)

    def things(self) -> Iterator[Thing]:
        rng, size = self._rng, self._size
        plots = max(round(size / _PLOT_WIDTH), 1)
        streets = int(size / 2 / _STREET_GAP + 0.25)
        for street in size / 2 + _STREET_GAP * np.arange(-streets, streets + 1):
            for number, x in enumerate((np.arange(plots) + 0.5) * size / plots):
                for side in (-1, 1):
                    first = number == 0  # every kind of thing stands at the start of each street
                    if side < 0 if first else rng.random() < 0.62:
                        yield self._house(x + rng.uniform(-1, 1), street + side * rng.uniform(10.5, 12))
                        if rng.random() < 0.5:
                            yield self._tree(x + rng.uniform(-7, 7), street + side * 19.5)
                    else:
                        for dx, dy in [(-4, 9), (4, 11), (-1, 16.5)][: rng.integers(2, 4)]:
                            yield self._tree(x + dx + rng.normal(0, 0.7), street + side * dy)
                    for dx in (-4, 4):
                        if (first and dx < 0) or rng.random() < 0.35:
                            yield self._car(x + dx + rng.uniform(-1, 1), street + side * 2.7)
                side = 1 if number % 2 else -1
                yield self._lamp_post(x + rng.uniform(-1, 1), street + side * 4.4, side)

    def _base(self, x: float, y: float) -> np.ndarray:
        return np.array([x, y, self.terrain(np.array(x), np.array(y))])

    def _house(self, x: float, y: float) -> Thing:
        rng, base = self._rng, self._base(x, y)
        length, width, turn = rng.uniform(8.5, 12.5), rng.uniform(6.5, 8.5), rng.normal(0, 0.08)
        pitch = rng.uniform(0.45, 0.85) if rng.random() < 0.75 else 0
        height = rng.uniform(3, 6.5) + pitch * width / 2
        footing = base - (0, 0, 1)
        shapes: list[Solid | Foliage] = [box(footing, (length, width, height + 1), turn, pitch=pitch)]
        shapes.append(box(footing + np.array([length / 4, 1, 0]), (0.8, 0.8, height + 1.7)))
        if rng.random() < 0.5:
            wing = footing + np.array([-length / 5, rng.choice([-1.5, 1.5]), 0])
            shapes.append(box(wing, (width + 1, 5, height), turn + np.pi / 2, pitch=pitch))
        return Thing(BUILDING, base, 9, height + 1, shapes, rng.choice(_ROOFS), rng.uniform(0.25, 0.6))

    def _tree(self, x: float, y: float) -> Thing:
        rng, base = self._rng, self._base(x, y)
        radius, height = rng.uniform(2, 3.2), rng.uniform(7, 13)
        radii = np.array([radius, radius, 0.33 * height])
        middle = base + np.array([0, 0, 0.65 * height])
        shapes: list[Solid | Foliage] = [box(base, (0.4, 0.4, 0.6 * height)), Foliage(middle, 0.8 * radii, 1)]
        for direction in rng.normal(size=(6, 3)):
            bough = middle + 0.55 * radii * direction / np.linalg.norm(direction)
            shapes.append(Foliage(bough, 0.5 * radii, 0.9))
        colour = np.array([62, 104, 52]) + rng.normal(0, 9, 3)
        return Thing(TREE, base, 1.1 * radius, height, shapes, colour, rng.uniform(0.25, 0.4))

    def _car(self, x: float, y: float) -> Thing:
        rng, base = self._rng, self._base(x, y)
        length, turn = rng.uniform(3.9, 4.8), rng.normal(0, 0.04)
        body = box(base + np.array([0, 0, 0.25]), (length, 1.8, 0.7), turn, pitch=0.1)
        cabin = box(base + np.array([-0.3, 0, 0.8]), (0.55 * length, 1.6, 0.7), turn, pitch=0.15)
        return Thing(CAR, base, 2.7, 1.6, [body, cabin], rng.choice(_PAINTS), rng.uniform(0.1, 0.7))

    def _lamp_post(self, x: float, y: float, side: int) -> Thing:
        base, height = self._base(x, y), self._rng.uniform(7, 8.5)
        arm = box(base + np.array([0, -0.9 * side, height - 0.3]), (0.32, 2, 0.2))
        post = box(base, (0.35, 0.35, height))  # wider than a real post, as a laser's footprint makes it
        return Thing(POLE, base, 2, height, [post, arm], np.array([150, 152, 156]), 0.35)
