"""The small things that lie about on tables, shelves and floors."""

import numpy as np

from fewpoint.core.kinds import Kind
from pretraining.bodies import BALL, BOX, CYLINDER, DOME, ROUNDED, Shape, directions, turned, vectors
from pretraining.randomness import log_uniform, pick
from pretraining.site import Site
from pretraining.things import plants


def strew(top: Site, length: float, width: float, count: int, largest: float = 0.3) -> None:
    """Items on a rectangle about the site. They may touch, and small ones may stand on flat ones."""
    rng, placed = top.rng, list[tuple[complex, float, float]]()  # the middle, the radius, and any flat top
    for _ in range(count):
        size = log_uniform(rng, 0.25 * largest, largest)
        x, y = rng.uniform(-0.5, 0.5, 2) * np.maximum((length - size / 2, width - size / 2), 0)
        under = [z for middle, radius, z in placed if abs(middle - x - 1j * y) < 0.8 * (radius + size / 2)]
        if all(under):
            z = max(under, default=0)
            item = pick(rng, {_carton: 5, _tin: 2, _bottle: 2, _cup: 2, _bowl: 1.5, _pile: 1.5, _lump: 3})
            flat_top = item(top.at(x, y, z, turn=rng.uniform(0, 7)).apart(), size)
            placed.append((x + 1j * y, size / 2, z + flat_top if flat_top and not z else 0))


def books(shelf: Site, length: float, tallest: float) -> None:
    """Runs of books along x, with gaps. Each run is an object."""
    rng, x = shelf.rng, -length / 2
    while x < length / 2 - 0.1:
        run = min(rng.uniform(0.1, 0.7), length / 2 - x)
        thickness = rng.uniform(0.015, 0.05, int(run / 0.034) + 1)
        size = vectors(
            thickness,
            rng.uniform(0.15, 0.24, len(thickness)),
            tallest * rng.uniform(0.65, 0.95, len(thickness)),
        )
        foot = vectors(x + np.cumsum(thickness) - thickness / 2, 0, 0)
        shelf.apart().add(Kind.BOOK, foot, size, lean=turned(rng.choice([0, 0, 0.2]), 1))
        x += run + rng.exponential(0.15)


def monitor(site: Site, width: float) -> None:
    site.add(
        Kind.SCREEN,
        (0, 0, 0.1),
        (width, site.rng.uniform(0.03, 0.08), 0.6 * width),
        dark=site.rng.random() ** 3,
    )
    site.add(Kind.SCREEN, [(0, 0.03, 0), (0, 0.04, 0)], [(0.4 * width, 0.18, 0.015), (0.06, 0.04, 0.25)])


def lamp(site: Site, height: float) -> None:
    shade = 0.15 + 0.17 * height
    site.add(Kind.LAMP, (0, 0, 0), [(0.7 * shade, 0.7 * shade, 0.03), (0.03, 0.03, 0.9 * height)], CYLINDER)
    site.add(
        Kind.LAMP,
        (0, 0, height - 0.7 * shade),
        (shade, shade, 0.7 * shade),
        Shape(1, 1, dome=0.6, hollow=True),
    )


def ornament(site: Site) -> None:
    """A table lamp or a small plant."""
    (lamp if site.rng.random() < 0.5 else plants.potted)(site.apart(), site.rng.uniform(0.25, 0.55))


# Each of these builds an item about `size` wide, and returns the height of its flat top, or 0 if it has none.


def _carton(site: Site, size: float) -> float:
    sides = size * site.rng.uniform((0.8, 0.25, 0.15), (1, 0.8, 1.3))
    is_open = site.rng.random() < 0.12
    site.add(Kind.ITEM, (0, 0, 0), sides, BOX._replace(hollow=is_open))
    return 0 if is_open else sides[2]


def _tin(site: Site, size: float) -> float:
    girth = size * site.rng.uniform(0.4, 0.8)
    if site.rng.random() < 0.2:
        site.rods(Kind.ITEM, (-size / 2, 0, girth / 2), (size / 2, 0, girth / 2), girth)
        return 0
    height = size * site.rng.uniform(0.4, 1.5)
    site.add(Kind.ITEM, (0, 0, 0), (girth, girth, height), CYLINDER)
    return height


def _bottle(site: Site, size: float) -> float:
    girth, height = size * site.rng.uniform((0.35, 0.7), (0.6, 1.3))
    site.add(Kind.ITEM, (0, 0, 0), [(girth, girth, height), (girth / 3, girth / 3, 1.5 * height)], CYLINDER)
    site.add(Kind.ITEM, (0, 0, height), (girth, girth, 0.3 * height), DOME)
    return 0


def _cup(site: Site, size: float) -> float:
    girth, taper = 0.7 * size, site.rng.uniform(1, 2)
    height = girth * site.rng.uniform(0.9, 1.5)
    site.add(Kind.ITEM, (0, 0, 0), (girth, girth, height), Shape(taper, taper, dome=1 - taper, hollow=True))
    if site.rng.random() < 0.6:
        handle = 0.3 * height * directions(0, np.linspace(-1.8, 1.8, 6)) + (0.48 * girth, 0, height / 2)
        site.tube(Kind.ITEM, handle, 0.12 * girth)
    return 0


def _bowl(site: Site, size: float) -> float:
    site.add(
        Kind.ITEM,
        (0, 0, 0),
        (size, size, size * site.rng.uniform(0.1, 0.5)),
        Shape(5, 5, dome=-4, hollow=True),
    )
    return 0


def _pile(site: Site, size: float) -> float:
    rng, height = site.rng, 0.0
    for thickness in rng.uniform(0.01, 0.045, rng.integers(1, 6)):
        book = site.at(rng.normal(0, 0.04 * size), 0, height, turn=rng.normal(0, 0.2)).apart()
        book.add(Kind.BOOK, (0, 0, 0), (size * rng.uniform(0.8, 1), 0.7 * size, thickness))
        height += thickness
    return height


def _lump(site: Site, size: float) -> float:
    """A fruit, a bag, a toy or a heap of cloth."""
    count, shape = site.rng.integers(1, 6), (BALL, ROUNDED)[site.rng.integers(2)]
    foot = (
        size
        * site.rng.uniform((-0.2, -0.2, 0), (0.2, 0.2, 0.3), (count, 3))
        * (np.arange(count) > 0)[:, None]
    )
    site.add(Kind.ITEM, foot, size * site.rng.uniform(0.35, 0.8, (count, 3)), shape, rough=0.015 * size)
    return 0
