"""Buildings, from sheds to halls and city blocks. Each is centred on its site, with its length along x."""

from typing import NamedTuple, Self

import numpy as np

from fewpoint.core.kinds import Kind
from pretraining.bodies import BOX, CYLINDER, DOME, middles, vectors
from pretraining.randomness import log_uniform, pick
from pretraining.site import Site
from pretraining.things import roofs

_FOOTING = 12.0
"""How far walls go down, so that they meet a slope."""


class Facade(NamedTuple):
    """A grid of windows, in metres, which lie `reveal` behind the wall's face."""

    storey: float
    bay: float
    window_width: float
    window_height: float
    reveal: float
    rough: float

    @classmethod
    def random(cls, rng: np.random.Generator) -> Self:
        storey, bay = rng.uniform(2.7, 3.8), rng.uniform(2, 4.5)
        width = bay * (rng.uniform(0.25, 0.6) if rng.random() < 0.8 else 0.9)
        height = storey * rng.uniform(0.35, 0.65)
        return cls(storey, bay, width, height, rng.uniform(0.06, 0.35), rng.uniform(0, 0.15) ** 2)


def house(site: Site, length: float, width: float, height: float) -> None:
    """A house or a block of flats, with wings, porches and balconies."""
    rng, facade = site.rng, Facade.random(site.rng)
    roof = pick(
        rng, {roofs.gable: 5, roofs.hip: 3, roofs.mansard: 0.5, roofs.lean_to: 0.5, roofs.flat: height / 3}
    )
    _block(site, length, width, height, facade, roof)
    for _ in range(rng.integers(0, 3)):
        wing = site.at(rng.uniform(-0.5, 0.5) * length, rng.uniform(-0.2, 0.6) * width, turn=np.pi / 2)
        roof = pick(rng, {roofs.gable: 2, roofs.flat: 1, roofs.lean_to: 1})
        _block(
            wing,
            rng.uniform(0.5, 0.8) * width,
            rng.uniform(2.5, 7),
            rng.uniform(2.3, height + 0.5),
            facade,
            roof,
        )
    for _ in range(rng.integers(0, 3)):
        foot = (
            rng.uniform(-0.4, 0.4) * length,
            rng.choice([-0.5, 0.5]) * width,
            rng.choice([-0.5, 2.3, 2.3]),
        )
        site.add(Kind.FACADE, foot, rng.uniform((1, 0.3, 0.2), (4, 3, 0.9)))
    if height > 5.5 and site.shows(0.7) and rng.random() < 0.5:
        _balconies(site.at(turn=rng.choice([0, np.pi])).at(y=-width / 2), length, height, facade)


def shed(site: Site) -> None:
    length, width, height = site.rng.uniform((2, 2, 1.9), (6, 4, 2.7))
    site.add(Kind.FACADE, (0, 0, -2), (length, width, height + 2))
    pick(site.rng, {roofs.gable: 1, roofs.lean_to: 1})(site.at(z=height), length, width)


def hall(site: Site, length: float, width: float) -> None:
    """A factory, a store or a sports hall, of one span or several, with annexes."""
    rng, facade = site.rng, Facade.random(site.rng)._replace(storey=20, bay=8)
    height = log_uniform(rng, 3.5, 15)
    roof = pick(rng, {roofs.flat: 5, roofs.gable: 2, roofs.vault: 1, roofs.lean_to: 1})
    spans = 1 if roof is roofs.flat else int(width / rng.uniform(8, 40)) + 1
    _walls(site, length, width, height, facade)
    for y in middles(spans, width):
        roof(site.at(0, y, height), length, width / spans)
    for _ in range(rng.integers(0, 4)):
        x, y, long, wide = rng.uniform((-0.4, -0.4, 0.15, 0.15), (0.4, 0.4, 0.5, 0.5)) * (
            length,
            width,
            length,
            width,
        )
        _block(site.at(x, y), long, wide, height * rng.uniform(0.5, 1.7), facade, roofs.flat)


def courtyard_block(site: Site, length: float, width: float) -> None:
    """Rows of houses round a yard, with lower buildings in it. Each house is an object."""
    rng = site.rng
    deep, height = min(rng.uniform(9, 17), length / 2.5, width / 2.5), log_uniform(rng, 7, 26)
    uneven, roof = rng.choice([0, 0.08, 0.25]), pick(rng, {roofs.gable: 3, roofs.mansard: 1, roofs.flat: 2})
    for side, (long, out) in enumerate([(length, width), (width - deep, length)] * 2):
        row = site.at(turn=side * np.pi / 2).at(y=(deep - out) / 2)
        count = int(long / rng.uniform(12, 70)) + 1
        for x in middles(count, long):
            if rng.random() < 0.92:
                own = height * np.exp(rng.normal(0, uneven))
                _block(row.at(x).apart(), long / count, deep, own, Facade.random(rng), roof)
    yard = np.array([length, width]) - 2 * deep
    for _ in range(rng.integers(0, 5)):
        inner = site.at(*yard * rng.uniform(-0.4, 0.4, 2)).apart()
        long, wide = 3 + yard * rng.uniform(0.1, 0.6, 2)
        _block(
            inner,
            long,
            wide,
            rng.uniform(2.5, height),
            Facade.random(rng),
            pick(rng, {roofs.flat: 2, roofs.hip: 1}),
        )


def landmark(site: Site, length: float, width: float) -> None:
    """An odd pile: wings at several heights and angles, with towers, spires, domes or tanks."""
    rng, facade = site.rng, Facade.random(site.rng)
    height, skew = log_uniform(rng, 5, 25), rng.choice([0, 0.5])
    roof = pick(rng, {roofs.flat: 4, roofs.hip: 2, roofs.gable: 2, roofs.vault: 1})
    for _ in range(rng.integers(3, 10)):
        x, y = rng.uniform(-0.3, 0.3, 2) * (length, width)
        wing = site.at(x, y, turn=rng.integers(2) * np.pi / 2 + rng.normal(0, skew))
        long, wide = min(length, width) * rng.uniform((0.4, 0.18), (0.9, 0.5)) + 3
        _block(wing, long, wide, max(3, height * rng.uniform(0.3, 1.4)), facade, roof)
    for _ in range(rng.integers(0, 3)):
        x, y = rng.uniform(-0.35, 0.35, 2) * (length, width)
        side = rng.uniform(4, 14)
        top = height * rng.uniform(1, 2.5)
        is_round = rng.random() < 0.5
        site.add(Kind.FACADE, (x, y, -_FOOTING), (side, side, top + _FOOTING), CYLINDER if is_round else BOX)
        cap = DOME if is_round else BOX._replace(slope_x=1, slope_y=1)
        site.add(Kind.ROOF, (x, y, top), (side + 0.3, side + 0.3, side * log_uniform(rng, 0.05, 2)), cap)


def canopy(site: Site, length: float, width: float, height: float) -> None:
    """A roof on posts, as over a platform or petrol pumps."""
    site.add(Kind.ROOF, (0, 0, height), (length, width, 0.4))
    x = np.linspace(-0.45, 0.45, int(length / 8) + 2) * length
    site.add(Kind.FACADE, vectors(x, 0, -3), (0.3, 0.3, height + 3))


def _block(site: Site, length: float, width: float, height: float, facade: Facade, roof: roofs.Roof) -> None:
    _walls(site, length, width, height, facade)
    roof(site.at(z=height), length, width)


def _walls(site: Site, length: float, width: float, height: float, facade: Facade) -> None:
    """A core of glass behind piers and spandrels, so that the windows have reveals."""
    size = np.array([length, width, height + _FOOTING])
    if not site.shows(0.35):
        site.add(Kind.FACADE, (0, 0, -_FOOTING), size)
        return
    site.add(Kind.WINDOW, (0, 0, -_FOOTING), size - 2 * facade.reveal * np.array([1, 1, 0.1]), dark=0.55)
    sills = np.arange(0.9, height - facade.window_height - 0.2, facade.storey)
    bottom, top = np.r_[-_FOOTING, sills + facade.window_height], np.r_[sills, height]
    site.add(Kind.FACADE, vectors(0, 0, bottom), vectors(length, width, top - bottom), rough=facade.rough)
    for axis in (0, 1):
        bays = int(size[axis] / facade.bay) * (site.rng.random() < 0.85)
        centres = middles(bays, size[axis])
        start = np.r_[-size[axis] / 2, centres + facade.window_width / 2]
        stop = np.r_[centres - facade.window_width / 2, size[axis] / 2]
        foot = vectors((start + stop) / 2, np.array([[-0.5], [0.5]]) * (size[1 - axis] - 0.4), 0)
        piers = vectors(stop - start, 0.4, height)
        site.at(turn=axis * np.pi / 2).add(Kind.FACADE, foot, piers, rough=facade.rough)


def _balconies(front: Site, length: float, height: float, facade: Facade) -> None:
    rng = front.rng
    wide, deep = min(rng.uniform(2, 8), length / 2), rng.uniform(0.7, 1.8)
    x = np.arange(wide / 2 - length / 2, length / 2 - wide / 2, wide * rng.uniform(1, 2.5))[:, None]
    z = np.arange(facade.storey, height - 2, facade.storey)
    front.add(Kind.FACADE, vectors(x, -deep / 2, z), (wide, deep, 0.2))
    front.add(Kind.FACADE, vectors(x, -deep, z), (wide, 0.08, 1.1), depth=rng.choice([0, 0.15]))
