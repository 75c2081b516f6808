"""What stands about outdoors: fences, posts, vehicles, people, and odds and ends."""

import numpy as np

from fewpoint.core.kinds import Kind
from pretraining.bodies import BALL, BOX, CYLINDER, DOME, ROUNDED, Shape, turned, vectors
from pretraining.randomness import log_uniform
from pretraining.site import Site


def fence(site: Site, length: float) -> None:
    """Boards, pickets, wire or a wall, perhaps on a plinth."""
    rng = site.rng
    height, thickness = rng.uniform(0.7, 1.9), rng.uniform(0.03, 0.08)
    if rng.random() < 0.45:
        plinth = rng.uniform(0.2, 0.7) if rng.random() < 0.6 else height
        site.add(Kind.FENCE, (0, 0, -1), (length, rng.uniform(0.15, 0.35), plinth + 1), rough=0.008)
    depth = thickness * log_uniform(rng, 0.3, 6) * (rng.random() < 0.7)
    site.add(Kind.FENCE, (0, 0, -1), (length, thickness, height + 1), depth=depth, rough=rng.uniform(0, 0.03))
    post = rng.uniform(0.05, 0.12) if rng.random() < 0.8 else 0.35
    x = np.linspace(-length / 2, length / 2, int(length / rng.uniform(1.8, 3)) + 2)
    site.add(Kind.FENCE, vectors(x, 0, -1), (post, post, height + 1.08))


def guard_rail(site: Site, length: float) -> None:
    site.add(Kind.FENCE, (0, 0, 0.42), (length, 0.1, 0.33), rough=0.02)
    site.add(Kind.FENCE, vectors(np.arange(-length / 2, length / 2, 2), 0.1, -0.5), (0.08, 0.1, 1.2))


def pole(site: Site) -> None:
    """A bollard, a sign or a street lamp."""
    rng = site.rng
    height = rng.choice([rng.uniform(0.7, 1.2), rng.uniform(2.3, 3.8), rng.uniform(4, 10)], p=[0.2, 0.4, 0.4])
    girth = rng.uniform(0.07, 0.17) + 0.014 * height
    site.add(Kind.POLE, (0, 0, -0.3), (girth, girth, height + 0.3), CYLINDER)
    if height > 4:
        arm = rng.uniform(0.4, 2)
        site.add(Kind.POLE, (0, 0.2 - arm / 2, height - 0.1), (0.25, arm, 0.18), ROUNDED)
    elif height > 2 and rng.random() < 0.8:
        size = rng.uniform((0.04, 0.4, 0.3), (0.06, 0.9, 1.1))
        site.add(Kind.SIGN, (0.07, 0, height - size[2]), size, lean=turned(rng.normal(0, 0.5), 2))


def vehicle(site: Site) -> None:
    """A car or, less often, a van or a lorry. Rays pass through windows, and dark paint loses some."""
    rng = site.rng
    length, width, height = rng.uniform((3.5, 1.6, 1.35), (4.9, 1.9, 1.75))
    waist, cabin, dark = rng.uniform(0.58, 0.68) * height, rng.uniform(0.5, 0.72), rng.uniform(0, 0.7) ** 2
    if rng.random() < 0.12:
        length, width, height = np.array([4.8, 1.9, 1.9]) * rng.uniform(1, 2) ** np.array([1, 0.4, 0.8])
        waist, cabin = 0.5 * height, 0.9
        site.add(
            Kind.VEHICLE, (-0.14 * length, 0, 0.4), (0.72 * length, width, height - 0.4), Shape(0, 0.52, 0.52)
        )
    back = -(1 - cabin) * length * rng.uniform(0.15, 0.45)
    site.add(
        Kind.VEHICLE, (0, 0, 0.2), (length, width, waist - 0.2), Shape(0.7, 0.42, 0.3), rough=0.02, dark=dark
    )
    size = (cabin * length * 1.1, 0.94 * width, 2 * (height - waist))
    glass = log_uniform(rng, 0.15, 2)
    site.add(
        Kind.VEHICLE,
        (back, 0, 2 * waist - height),
        size,
        Shape(0.95, 0.6, 0.62),
        depth=glass,
        dark=0.3 + dark,
    )
    site.add(
        Kind.VEHICLE, (back, 0, height - 0.1), (0.65 * cabin * length, 0.72 * width, 0.1), ROUNDED, dark=dark
    )
    wheels = vectors(np.array([[-0.31], [0.31]]) * length, np.array([-1, 1]) * (width / 2 - 0.12), 0)
    site.add(Kind.VEHICLE, wheels, (0.65, 0.22, 0.65), Shape(1, 0, 1), dark=0.2)


def carriage(site: Site, length: float) -> None:
    """A railway coach or a goods wagon."""
    height, roundness = site.rng.uniform(2.6, 3.2), site.rng.choice([0, 0.55, 0.65, 1])
    site.add(Kind.VEHICLE, (0, 0, 1), (length - 0.8, 2.9, height), Shape(0, roundness, roundness), rough=0.01)
    site.add(Kind.VEHICLE, vectors(np.array([-0.33, 0.33]) * length, 0, 0.15), (3.2, 2.2, 1), depth=0.3)


def person(site: Site) -> None:
    rng, tall = site.rng, site.rng.uniform(0.8, 1.05)
    legs = vectors(rng.normal(0, 0.12, 2), np.array([-0.1, 0.1]), 0)
    site.add(Kind.PERSON, legs, (0.17, 0.17, 0.95 * tall), CYLINDER)
    site.add(Kind.PERSON, (0, 0, 0.85 * tall), (0.3, 0.52, 0.7 * tall), Shape(0.7, 0.7, 0.4), rough=0.01)
    site.add(Kind.PERSON, (0, 0, 1.53 * tall), (0.2, 0.19, 0.25), BALL)


def bicycle(site: Site) -> None:
    site.add(Kind.CLUTTER, (0, 0, 0), (1.75, 0.25, 1.05), Shape(0.7, 0, 0.6), depth=0.3)
    if site.rng.random() < 0.4:
        person(site.apart())


def clutter(site: Site) -> None:
    """A bin, a cabinet, a table or a heap."""
    rng = site.rng
    size = rng.uniform((0.4, 0.3, 0.4), (1.2, 1, 1.5)) * np.array(
        [rng.choice([1, 1, 2.5]), rng.choice([1, 1, 2]), 1]
    )
    shape = (BOX, BOX, ROUNDED, CYLINDER)[rng.integers(4)]
    site.add(Kind.CLUTTER, (0, 0, -0.1), size, shape, depth=rng.choice([0, 0, 0.4]), rough=0.01)


def boulder(site: Site) -> None:
    size = log_uniform(site.rng, 0.3, 2) * site.rng.uniform((0.7, 0.7, 0.5), (1.5, 1.5, 1))
    shape, lean = (ROUNDED, BALL, DOME)[site.rng.integers(3)], turned(site.rng.normal(0, 0.3), 0)
    site.add(Kind.ROCK, (0, 0, -0.45 * size[2]), size, shape, rough=0.03 * size[2], lean=lean)
