"""What people build and leave about: houses, fences, posts, vehicles and odds and ends."""

import numpy as np

from pretraining.kinds import Kind
from pretraining.noise import log_uniform
from pretraining.site import BALL, BOX, CYLINDER, ROUNDED, Site, turned


def house(site: Site, length: float, width: float, height: float) -> None:
    """A house whose front is centred on the site, with wings, balconies and chimneys."""
    rng = site.rng
    ridge = _block(site, 0, width / 2, length, width, height)
    for _ in range(rng.integers(0, 3)):
        x, y = rng.uniform(-0.5, 0.5) * length, rng.uniform(0.15, 1.1) * width
        _block(site, x, y, rng.uniform(2, 7), rng.uniform(0.4, 0.7) * width, rng.uniform(2.3, height + 1))
    for _ in range(rng.integers(0, 4)):
        size = rng.uniform((0.4, 0.4, 0.5), (2, 2, 2))
        site.add(Kind.ROOF, (rng.uniform(-0.4, 0.4) * length, rng.uniform(0.3, 0.7) * width, ridge - 1), size)
    for _ in range(rng.integers(0, 4)):
        foot = (rng.uniform(-0.4, 0.4) * length, 0, rng.choice([-0.5, 2.3, 2.3, min(5.2, height - 1)]))
        site.add(Kind.WALL, foot, rng.uniform((1, 0.3, 0.2), (4, 2.6, 1.3)), depth=rng.choice([0, 0.3]))


def _block(site: Site, x: float, y: float, length: float, width: float, height: float) -> float:
    """Walls under a flat or a pitched roof. Returns the height of the top."""
    rng = site.rng
    site.add(Kind.WALL, (x, y, -4), (length, width, height + 4), rough=rng.uniform(0, 0.2) ** 2)
    eaves, across = rng.uniform(0.05, 0.7), np.eye(3)
    if rng.random() < 0.3:
        site.add(Kind.ROOF, (x, y, height), (length + eaves, width + eaves, 0.2))
        for side in (-0.5, 0.5) * rng.integers(2):  # a parapet
            site.add(Kind.ROOF, (x + side * length, y, height), (0.3, width, 0.7))
            site.add(Kind.ROOF, (x, y + side * width, height), (length, 0.3, 0.7))
        return height + 0.8
    if rng.random() < 0.35:
        length, width, across = width, length, turned(np.pi / 2, 2)
    pitch = min(rng.uniform(0.2, 0.9), np.arctan(min(height, 5) / (width / 2)))
    rise = np.tan(pitch) * width / 2
    gable = across @ np.array(
        [[1, 0, 0], [0, width / 2, width / 2], [0, -rise, rise]]
    )  # a diamond's top half
    site.add(Kind.WALL, np.array([x, y, height]) - gable[:, 2] / 2, (length, 1, 1), lean=gable)
    for side in (-1, 1):
        size = (length + eaves, 0.15, width / 2 / np.cos(pitch) + eaves)
        site.add(
            Kind.ROOF, (x, y, height + rise + 0.1), size, lean=across @ turned(side * (np.pi / 2 + pitch), 0)
        )
    return height + rise


def shed(site: Site) -> None:
    length, width, height = site.rng.uniform((2, 2, 1.9), (6, 4, 2.7))
    _block(site, 0, 0, length, width, height)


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
    for x in np.linspace(-length / 2, length / 2, int(length / rng.uniform(1.8, 3)) + 2):
        site.add(Kind.FENCE, (x, 0, -1), (post, post, height + 1.08))


def guard_rail(site: Site, length: float) -> None:
    site.add(Kind.FENCE, (0, 0, 0.42), (length, 0.1, 0.33), rough=0.02)
    for x in np.arange(-length / 2, length / 2, 2):
        site.add(Kind.FENCE, (x, 0.1, -0.5), (0.08, 0.1, 1.2))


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
        site.add(Kind.CLUTTER, (0.07, 0, height - size[2]), size, lean=turned(rng.normal(0, 0.5), 2))


def vehicle(site: Site) -> None:
    """A car or, less often, a van or a lorry. Rays pass through windows, and dark paint loses some."""
    rng = site.rng
    length, width, height = rng.uniform((3.5, 1.6, 1.35), (4.9, 1.9, 1.75))
    waist, cabin, dark = rng.uniform(0.58, 0.68) * height, rng.uniform(0.5, 0.72), rng.uniform(0, 0.7) ** 2
    if rng.random() < 0.12:
        length, width, height = np.array([4.8, 1.9, 1.9]) * rng.uniform(1, 2) ** np.array([1, 0.4, 0.8])
        waist, cabin = 0.5 * height, 0.9
        site.add(
            Kind.VEHICLE, (-0.14 * length, 0, 0.4), (0.72 * length, width, height - 0.4), (0, 0.52, 0.52)
        )
    back = -(1 - cabin) * length * rng.uniform(0.15, 0.45)
    site.add(Kind.VEHICLE, (0, 0, 0.2), (length, width, waist - 0.2), (0.7, 0.42, 0.3), rough=0.02, dark=dark)
    size = (cabin * length * 1.1, 0.94 * width, 2 * (height - waist))
    glass = log_uniform(rng, 0.15, 2)
    site.add(
        Kind.VEHICLE, (back, 0, 2 * waist - height), size, (0.95, 0.6, 0.62), depth=glass, dark=0.3 + dark
    )
    site.add(
        Kind.VEHICLE, (back, 0, height - 0.1), (0.65 * cabin * length, 0.72 * width, 0.1), ROUNDED, dark=dark
    )
    for x in (-0.31 * length, 0.31 * length):
        for y in (0.12 - width / 2, width / 2 - 0.12):
            site.add(Kind.VEHICLE, (x, y, 0), (0.65, 0.22, 0.65), (1, 0, 1), dark=0.2)


def person(site: Site) -> None:
    """Someone standing, a parked bicycle, or both."""
    rng, which = site.rng, site.rng.random()
    if which < 0.7:
        tall = rng.uniform(0.8, 1.05)
        for y in (-0.1, 0.1):
            site.add(Kind.PERSON, (rng.normal(0, 0.12), y, 0), (0.17, 0.17, 0.95 * tall), CYLINDER)
        site.add(Kind.PERSON, (0, 0, 0.85 * tall), (0.3, 0.52, 0.7 * tall), (0.7, 0.7, 0.4), rough=0.02)
        site.add(Kind.PERSON, (0, 0, 1.53 * tall), (0.2, 0.19, 0.25), BALL)
    if which > 0.5:
        site.add(Kind.PERSON, (0, 0, 0), (1.75, 0.25, 1.05), (0.7, 0, 0.6), depth=0.3)


def clutter(site: Site) -> None:
    """A bin, a cabinet, a table or a heap."""
    rng = site.rng
    size = rng.uniform((0.4, 0.3, 0.4), (1.2, 1, 1.5)) * np.array(
        [rng.choice([1, 1, 2.5]), rng.choice([1, 1, 2]), 1]
    )
    shape = (BOX, BOX, ROUNDED, CYLINDER)[rng.integers(4)]
    site.add(Kind.CLUTTER, (0, 0, -0.1), size, shape, depth=rng.choice([0, 0, 0.4]), rough=0.01)
