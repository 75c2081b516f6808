"""Herbs, organ by organ: each stalk, leaf and fruit is an object."""

import numpy as np

from fewpoint.core.kinds import Kind
from pretraining.bodies import BALL, CYLINDER, Shape, directions, vectors
from pretraining.randomness import log_uniform, pick
from pretraining.site import Site


def potted(site: Site, height: float) -> None:
    rng = site.rng
    width = (0.06 + 0.15 * height) * rng.uniform(0.8, 1.5)
    deep, taper = width * rng.uniform(0.5, 1.1), rng.uniform(1.1, 2.2)
    site.add(Kind.POT, (0, 0, 0), (width, width, deep), Shape(taper, taper, dome=1 - taper, hollow=True))
    site.add(Kind.POT, (0, 0, 0.75 * deep), (0.92 * width, 0.92 * width, 0.1 * deep), CYLINDER, rough=0.003)
    pick(rng, {cereal: 4, broad_leaved: 4, rosette: 1.5})(site.at(z=0.8 * deep).apart(), height)


def cereal(site: Site, height: float) -> None:
    """Like maize or sorghum: long, arching blades on alternate sides of one stalk."""
    rng = site.rng
    count, top = int(np.clip(3 + 6 * height * rng.uniform(0.7, 1.3), 4, 17)), height * rng.uniform(0.45, 0.85)
    girth, droop, twist = 0.006 + 0.012 * height, rng.uniform(0.4, 2.2), np.pi if rng.random() < 0.7 else 2.4
    stalk = _stalk(site, top, girth)
    for number, share in enumerate(np.linspace(0.1, 1, count) ** rng.uniform(0.6, 1)):
        length = min(0.75 * height, 1) * (0.45 + 0.55 * np.sin(2.6 * share)) * rng.uniform(0.8, 1.15)
        leaf = site.at(*_along(stalk, share), turn=twist * number + rng.normal(0, 0.35)).apart()
        _blade(
            leaf,
            length,
            length * rng.uniform(0.08, 0.14),
            rng.uniform(0.7, 1.1) + 0.4 * share,
            droop * rng.uniform(0.3, 1.4),
        )
    if height > 1.4 and rng.random() < 0.5:
        ear, tassel = _along(stalk, 0.5), directions(rng.uniform(0, 7, 8), rng.uniform(0.5, 1.5, 8))
        site.apart().rods(Kind.FRUIT, ear, ear + 0.28 * directions(rng.uniform(0, 7), 1.15), 0.06, BALL)
        site.apart().rods(Kind.FRUIT, stalk[-1], stalk[-1] + 0.3 * tassel, 0.007)


def broad_leaved(site: Site, height: float) -> None:
    """Like a bean, a tomato or a house plant: wide leaves on petioles, round a stalk and its side shoots."""
    rng = site.rng
    size = (0.04 + 0.14 * height) * log_uniform(rng, 0.6, 1.5)
    slim = rng.uniform(0.3, 0.9)
    fruit = rng.choice([0, 0.2])
    girth, shoots = 0.004 + 0.01 * height, rng.integers(1, 5)
    for shoot in range(shoots):
        own = site.at(z=0.12 * height * shoot, turn=2.4 * shoot, tilt=rng.uniform(0.4, 0.9) * (shoot > 0))
        stalk = _stalk(own, height * (0.55 if shoot else 0.9), girth)
        for number, share in enumerate(np.linspace(0.25, 1, rng.integers(4, 9))):
            node = own.at(*_along(stalk, share), turn=2.4 * number + rng.normal(0, 0.3))
            length = size * rng.uniform(0.6, 1.3)
            tip = length * rng.uniform(0.2, 0.9) * directions(0, rng.uniform(0.2, 1))
            node.rods(Kind.STALK, (0, 0, 0), tip, girth / 2)
            _blade(node.at(*tip).apart(), length, slim * length, rng.normal(0.2, 0.4), rng.uniform(0.2, 1.3))
            if rng.random() < fruit:
                node.apart().add(Kind.FRUIT, tip / 2 - (0, 0, 0.4 * size), np.full(3, 0.35 * size), BALL)


def rosette(site: Site, height: float) -> None:
    """Like a beet or a lettuce: leaves straight from the ground, the inner ones the most upright."""
    rng = site.rng
    slim, droop = log_uniform(rng, 0.1, 0.6), rng.uniform(0.3, 1.5)
    for number, share in enumerate(np.linspace(0, 1, rng.integers(6, 18))):
        length = min(height, 0.7) * (1 - 0.4 * share) * rng.uniform(0.8, 1.2)
        leaf = site.at(z=0.02, turn=2.4 * number + rng.normal(0, 0.2)).apart()
        _blade(leaf, length, slim * length, 0.6 + 0.85 * share, droop * rng.uniform(0.6, 1.2))


def _stalk(site: Site, height: float, girth: float) -> np.ndarray:
    bends = np.cumsum(site.rng.normal(0, 0.012 * height, (7, 3)), 0) * (1, 1, 0)
    points = vectors(0, 0, np.linspace(-0.02, height, 7)) + bends - bends[0]
    site.tube(Kind.STALK, points, girth * np.linspace(1.1, 0.6, 6))
    return points


def _along(points: np.ndarray, share: float) -> np.ndarray:
    return np.array([np.interp(share, np.linspace(0, 1, len(points)), axis) for axis in points.T])


def _blade(site: Site, length: float, width: float, rise: float, droop: float) -> None:
    """A folded, twisted and wavy leaf, which sets off along x at the angle `rise` and bends by `droop`."""
    rng = site.rng
    steps, strips = (
        int(np.clip(each / site.assembly.spacing / 2.5, 2, most)) for each, most in [(length, 28), (width, 6)]
    )
    t, across = np.linspace(0, 1, steps + 2)[:, None], np.linspace(-1, 1, strips + 1)
    angle, roll = rise - droop * t**1.6, rng.normal(0, 0.6) * t
    midrib = (
        np.cumsum(directions(rng.normal(0, 0.3) * t, angle) * (t > 0)[..., None], 0) * length / (steps + 1)
    )
    half = width / 2 * np.sin(np.pi * (0.03 + 0.95 * t) ** 0.75) ** 0.8
    lift = np.abs(across) * rng.uniform(0.1, 0.7) + across**2 * rng.uniform(0, 0.3) * np.sin(
        t * rng.uniform(10, 30) + across
    )
    side = half * (across * np.cos(roll) - lift * np.sin(roll))
    up = half * (across * np.sin(roll) + lift * np.cos(roll))
    site.sheet(Kind.LEAF, midrib + vectors(-up * np.sin(angle), side, up * np.cos(angle)), 0.001)
