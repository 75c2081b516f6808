"""Furniture. Each piece fills a rectangle that is centred on its site, and has its back toward +y."""

import numpy as np

from fewpoint.core.kinds import Kind
from pretraining.bodies import BOX, CYLINDER, ROUNDED, Shape, directions, middles, turned, vectors
from pretraining.site import Site
from pretraining.things import items

_SIDES = np.array([-0.5, 0.5])
_PADDED = Shape(0.38, 0.38, 0.38)


def bare_table(site: Site, length: float, width: float, height: float) -> None:
    rng = site.rng
    thickness = rng.uniform(0.02, 0.06)
    leg = rng.uniform(0.03, 0.08)
    is_round = length < 1.3 * width and rng.random() < 0.4
    site.add(
        Kind.TABLE, (0, 0, height - thickness), (length, width, thickness), CYLINDER if is_round else BOX
    )
    if is_round:
        site.add(
            Kind.TABLE, (0, 0, 0), [(2 * leg, 2 * leg, height - 0.01), (width / 2, width / 2, 0.03)], CYLINDER
        )
    elif rng.random() < 0.25:
        site.add(Kind.TABLE, vectors(_SIDES * (length - 0.1), 0, 0), (0.03, 0.9 * width, height - 0.01))
    else:
        site.add(
            Kind.TABLE,
            vectors(_SIDES[:, None] * (length - 0.15), _SIDES * (width - 0.15), 0),
            (leg, leg, height - 0.01),
        )
        site.add(Kind.TABLE, (0, 0, height - rng.uniform(0.05, 0.14)), (length - 0.12, width - 0.12, 0.04))


def low_table(site: Site, length: float, width: float) -> None:
    height = site.rng.uniform(0.35, 0.6)
    bare_table(site, length, width, height)
    _laden(site.at(z=height), 0.8 * length, 0.8 * width)


def dining_set(site: Site, length: float, width: float) -> None:
    """A table with chairs along both sides, some of them pushed in."""
    rng, seed = site.rng, site.rng.integers(2**32)
    height = rng.uniform(0.7, 0.78)
    bare_table(site, length, width - 0.7, height)
    _laden(site.at(z=height), 0.75 * length, 0.75 * (width - 0.7))
    seats = max(1, int(length / 0.65))
    for turn in (0, np.pi):
        for x in middles(seats, length):
            if rng.random() < 0.85:
                place = site.at(turn=turn).at(x, width / 2 - rng.uniform(0.05, 0.45), turn=rng.normal(0, 0.2))
                _chair(place.apart(), np.random.default_rng(seed))


def desk(site: Site, length: float, width: float) -> None:
    rng = site.rng
    height = rng.uniform(0.7, 0.78)
    bare_table(site, length, width, height)
    _laden(site.at(z=height), 0.85 * length, 0.8 * width)
    if rng.random() < 0.5:
        site.add(Kind.TABLE, (length / 2 - 0.25, 0, 0.03), (0.42, 0.9 * width, height - 0.1))
    for x in rng.uniform(-0.3, 0.3, rng.integers(0, 3)):
        items.monitor(
            site.at(x * length, 0.25 * width, height, turn=rng.normal(0, 0.3)).apart(), rng.uniform(0.35, 0.6)
        )
    if rng.random() < 0.85:
        _chair(
            site.at(
                rng.normal(0, 0.2), -width / 2 - rng.uniform(0, 0.4), turn=rng.normal(np.pi, 0.6)
            ).apart(),
            rng,
        )


def chair(site: Site, length: float, width: float) -> None:
    _chair(site.at(*site.rng.uniform(-0.1, 0.1, 2) * (length, width), turn=site.rng.normal(0, 0.4)), site.rng)


def sofa(site: Site, length: float, width: float) -> None:
    """A sofa with cushions or, if it is short, an armchair."""
    rng, kind = site.rng, Kind.SOFA if length > 1.2 else Kind.CHAIR
    seat, back, arm = rng.uniform((0.38, 0.4, 0.1), (0.48, 0.62, 0.25))
    plump = rng.uniform(0.36, 0.5)
    soft, seats = Shape(plump, plump, plump), max(1, round(length / 0.8))
    site.add(kind, (0, 0, rng.uniform(0, 0.1)), (length - 0.04, width - 0.04, 0.25), _PADDED)
    site.add(kind, (0, width / 2 - 0.09, 0.1), (length, 0.18, seat + back - 0.2), _PADDED)
    site.add(
        kind,
        vectors(_SIDES * (length - arm), 0, 0.05),
        (arm, width, seat + rng.uniform(0.05, 0.25)),
        soft,
        rough=0.004,
    )
    x, each = middles(seats, length - 2 * arm), (length - 2 * arm) / seats
    site.add(kind, vectors(x, -0.08, seat - 0.2), (each, width - 0.14, 0.2), soft, rough=0.005)
    site.add(
        kind,
        vectors(x, width / 2 - 0.32, seat - 0.05),
        (each, 0.22, back),
        soft,
        rough=0.007,
        lean=turned(-0.25, 0),
    )
    for along in rng.uniform(-0.4, 0.4, rng.integers(0, 2 * seats)):
        pillow = site.at(along * length, 0, seat, turn=rng.normal(0, 0.4)).apart()
        pillow.add(
            Kind.ITEM,
            (0, 0, 0),
            (0.42, 0.16, 0.4),
            Shape(0.4, 0.9, 0.4),
            rough=0.007,
            lean=turned(-rng.uniform(0.3, 1), 0),
        )


def bed(site: Site, length: float, width: float) -> None:
    rng = site.rng
    height = rng.uniform(0.42, 0.7)
    site.add(Kind.BED, (0, 0, rng.uniform(0, 0.18)), (length, width, height - 0.2), _PADDED)
    site.add(Kind.BED, (0, width / 2 - 0.03, 0), (length + 0.05, 0.06, height + rng.uniform(0.1, 0.7)))
    site.add(
        Kind.BED,
        (0, -0.1, height - 0.3),
        (length + 0.08, width - 0.15, 0.3),
        _PADDED,
        rough=rng.uniform(0.004, 0.025),
    )
    x = _SIDES * length / 2 if length > 1.3 else np.zeros(1)
    site.add(Kind.BED, vectors(x, width / 2 - 0.3, height - 0.04), (0.65, 0.42, 0.18), ROUNDED, rough=0.01)
    items.strew(site.at(z=height), 0.8 * length, 0.6 * width, rng.poisson(1), 0.5)


def cabinet(site: Site, length: float, width: float) -> None:
    """A chest, a sideboard or a wardrobe."""
    rng = site.rng
    height = rng.uniform(0.45, 1.3) if rng.random() < 0.65 else rng.uniform(1.7, 2.15)
    _carcass(site, length, width, height)
    if height < 0.9 and length > 0.9 and rng.random() < 0.4:
        items.monitor(site.at(z=height).apart(), length * rng.uniform(0.5, 0.9))
    else:
        _laden(site.at(z=height), length, width)


def kitchen(site: Site, length: float, width: float) -> None:
    """Units under a worktop, and cupboards on the wall above."""
    rng = site.rng
    _carcass(site, length, width - 0.04, 0.87)
    site.add(Kind.CABINET, (0, 0, 0.87), (length, width, 0.04))
    items.strew(site.at(y=0.1, z=0.91), length, width / 2, rng.poisson(4 * length), 0.35)
    if rng.random() < 0.85:
        _carcass(
            site.at(y=width / 2 - 0.17, z=rng.uniform(1.3, 1.5)).apart(),
            length * rng.uniform(0.6, 1),
            0.34,
            rng.uniform(0.6, 0.9),
        )


def shelves(site: Site, length: float, width: float) -> None:
    """A bookcase, or boards on the wall."""
    rng = site.rng
    height = rng.uniform(0.9, 2.2)
    gap = rng.uniform(0.28, 0.45)
    is_hung = rng.random() < 0.25
    bookish = rng.random()
    levels = np.arange(1.1, 2.2, gap) if is_hung else np.arange(0.05, height, gap)
    site.add(Kind.SHELF, vectors(0, 0, levels), (length, width, 0.025))
    if not is_hung:
        site.add(
            Kind.SHELF,
            vectors(np.linspace(-0.5, 0.5, int(length / 0.9) + 2) * length, 0, 0),
            (0.025, width, levels[-1]),
        )
        site.add(Kind.SHELF, (0, width / 2, 0), (length, 0.01, levels[-1]))
    for z in levels + 0.025:
        if rng.random() < bookish + 0.2:
            items.books(site.at(y=0.12 - width / 2, z=z), length - 0.08, gap - 0.04)
        else:
            items.strew(site.at(z=z), length - 0.1, width / 2, rng.poisson(4 * length), 0.7 * gap)


def _carcass(site: Site, length: float, width: float, height: float) -> None:
    """A box on a plinth, with doors or drawers and their handles."""
    columns, rows = max(1, round(length / 0.5)), site.rng.choice([1, max(1, int(height / 0.25))])
    site.add(
        Kind.CABINET,
        [(0, 0.03, 0), (0, 0.01, 0.08)],
        [(length - 0.02, width - 0.08, 0.1), (length, width - 0.02, height - 0.08)],
    )
    wide, tall = length / columns, (height - 0.1) / rows
    fronts = vectors(
        (np.arange(columns)[:, None] + 0.5) * wide - length / 2,
        0.01 - width / 2,
        0.09 + np.arange(rows) * tall,
    )
    site.add(Kind.CABINET, fronts, (wide - 0.015, 0.025, tall - 0.015))
    site.add(Kind.CABINET, fronts + np.array([0, -0.025, 0.6 * tall]), (0.12, 0.03, 0.02))


def _laden(top: Site, length: float, width: float) -> None:
    rng = top.rng
    items.strew(top, length, width, rng.poisson(length * width * rng.uniform(0, 14)), 0.35)
    if rng.random() < 0.25:
        items.ornament(top.at(rng.uniform(-0.4, 0.4) * length, 0.2 * width))


def _chair(site: Site, make: np.random.Generator) -> None:
    """On four legs or on a swivel. Chairs of one `make` are alike."""
    side, seat, back, padding = make.uniform((0.38, 0.42, 0.3, 0.03), (0.52, 0.5, 0.6, 0.1))
    site.add(Kind.CHAIR, (0, 0, seat - padding), (side, side, padding), Shape(0.58, 0.58, 0.1))
    rest, gap = site.at(y=side / 2 - 0.02, z=seat), back * make.uniform(0, 0.65)
    lean = turned(-make.uniform(0.03, 0.25), 0)
    rest.add(
        Kind.CHAIR, lean[:, 2] * gap, (side, 0.7 * padding, back - gap), Shape(0.56, 0.1, 0.56), lean=lean
    )
    slats = np.linspace(-0.42, 0.42, make.integers(2, 6)) * side
    rest.add(Kind.CHAIR, vectors(slats, 0, -0.03), (0.03, 0.02, gap + 0.08), lean=lean)
    if make.random() < 0.35:
        site.add(Kind.CHAIR, (0, 0, 0.08), (0.06, 0.06, seat - 0.1), CYLINDER)
        site.rods(Kind.CHAIR, (0, 0, 0.12), 0.32 * directions(np.arange(5) * 1.257, 0.15), 0.045)
    else:
        corners = vectors(_SIDES[:, None] * (side - 0.06), _SIDES * (side - 0.06), seat - 0.02)
        site.rods(Kind.CHAIR, corners * (1.15, 1.15, 0), corners, make.uniform(0.02, 0.045))
    if make.random() < 0.4:
        site.add(Kind.CHAIR, vectors(_SIDES * (side + 0.04), 0.03, seat + 0.2), (0.05, 0.8 * side, 0.03))
        site.add(Kind.CHAIR, vectors(_SIDES * (side + 0.04), -0.05, seat - 0.03), (0.025, 0.04, 0.24))
