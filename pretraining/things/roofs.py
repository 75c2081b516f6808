"""Roofs. Each covers a rectangle that is centred on its site, at the height of the eaves."""

from collections.abc import Callable

import numpy as np

from fewpoint.core.kinds import Kind
from pretraining.bodies import BOX, PRISM, VAULT, Shape, turned, vectors
from pretraining.site import Site

Roof = Callable[[Site, float, float], None]


def flat(site: Site, length: float, width: float) -> None:
    """With a parapet, and with plant or rows of skylights."""
    rng, sides = site.rng, np.array([-0.5, 0.5])
    eaves, parapet = rng.uniform(0.02, 0.6), rng.uniform(0.3, 1.2)
    site.add(Kind.ROOF, (0, 0, 0), (length + eaves, width + eaves, 0.2))
    if rng.random() < 0.5:
        site.add(Kind.ROOF, vectors(sides * length, 0, 0), (0.3, width, parapet))
        site.add(Kind.ROOF, vectors(0, sides * width, 0), (length, 0.3, parapet))
    count = rng.poisson(min(length * width / 100, 20) * rng.random())
    size = rng.uniform((0.6, 0.6, 0.5), (4, 4, 2.8), (count, 3))
    site.add(Kind.ROOF, rng.uniform(-0.4, 0.4, (count, 3)) * (length, width, 0), size)
    if width > 12 and rng.random() < 0.3:
        x = np.arange(-0.4 * length, 0.4 * length, rng.uniform(3, 12))
        site.add(Kind.ROOF, vectors(x, 0, 0.2), (1.8, 0.7 * width, 0.6), Shape(slope_x=1), dark=rng.random())


def gable(site: Site, length: float, width: float) -> None:
    rng = site.rng
    if length < 1.3 * width and width < 1.6 * length and rng.random() < 0.4:
        site, length, width = site.at(turn=np.pi / 2), width, length
    rise, eaves = _rise(site, width), rng.uniform(0.05, 0.7)
    pitch = np.arctan(2 * rise / width)
    site.add(Kind.FACADE, (0, 0, 0), (length, width, rise), PRISM)
    size = (length + eaves, 0.15, width / 2 / np.cos(pitch) + eaves)
    lean = turned(np.array([-1, 1]) * (np.pi / 2 + pitch), 0)
    site.add(Kind.ROOF, (0, 0, rise + 0.1), size, lean=lean, dark=_slate(site))
    _fittings(site, length, width, rise)


def hip(site: Site, length: float, width: float) -> None:
    span, eaves = min(length, width), site.rng.uniform(0.1, 1.4)
    rise, shape = _rise(site, span), Shape(slope_x=span / length, slope_y=span / width)
    site.add(Kind.ROOF, (0, 0, -0.05), (length + eaves, width + eaves, rise), shape, dark=_slate(site))
    _fittings(site, length - 0.6 * span, width, rise)


def mansard(site: Site, length: float, width: float) -> None:
    rise, inset = site.rng.uniform(2, 3.5), min(site.rng.uniform(1.5, 4), length / 2, width / 2)
    site.add(
        Kind.ROOF,
        (0, 0, 0),
        (length + 0.1, width + 0.1, rise),
        Shape(slope_x=inset / length, slope_y=inset / width),
    )
    site.add(Kind.ROOF, (0, 0, rise), (length - inset, width - inset, 0.1 * width), PRISM)
    _fittings(site, length, width, rise + 0.1 * width)


def lean_to(site: Site, length: float, width: float) -> None:
    """One slope. Side by side, they make a sawtooth."""
    rise = min(width * site.rng.uniform(0.05, 0.3), 3)
    shear = np.array([[1, 0, 0], [0, 1, 0], [0, rise / width, 1]])
    site.add(Kind.FACADE, (0, 0, -rise / 2), (length, width, rise), lean=shear)
    site.add(Kind.ROOF, (0, 0, rise / 2), (length + 0.4, width + 0.4, 0.15), lean=shear)


def vault(site: Site, length: float, width: float) -> None:
    site.add(Kind.ROOF, (0, 0, 0), (length + 0.2, width + 0.2, width * site.rng.uniform(0.1, 0.35)), VAULT)


def _rise(site: Site, span: float) -> float:
    return min(span / 2 * np.tan(site.rng.uniform(0.2, 0.9)), site.rng.uniform(3, 7))


def _slate(site: Site) -> float:
    """A few roofs are so dark or wet that they return little."""
    return site.rng.uniform(0.3, 0.95) if site.rng.random() < 0.04 else 0


def _fittings(site: Site, length: float, width: float, rise: float) -> None:
    """Chimneys and dormers."""
    rng = site.rng
    if width < 5 or not site.shows(1.5):
        return
    count = rng.integers(0, 3 + int(length / 12))
    foot = rng.uniform(-1, 1, (count, 3)) * (0.4 * length, 0.2 * width, 0)
    site.add(Kind.ROOF, foot, rng.uniform((0.4, 0.4, rise), (0.9, 1.5, rise + 1.2), (count, 3)))
    if rise > 2.5 and rng.random() < 0.4:
        wide = rng.uniform(1.2, 3)
        foot = vectors(np.arange(-0.3 * length, 0.35 * length, wide * rng.uniform(1.5, 3)), 0, 0.3)
        site.add(Kind.ROOF, foot, (wide, 0.8 * width, 0.5 * rise), BOX)
        site.add(
            Kind.ROOF,
            foot + np.array([0, 0, 0.5 * rise]),
            (wide + 0.3, 0.83 * width, 0.2 * wide),
            Shape(slope_x=1),
        )
