"""Overhead lines: lattice pylons or poles, and the wires that hang between them."""

from itertools import pairwise

import numpy as np

from fewpoint.core.kinds import Kind
from pretraining.bodies import CYLINDER, vectors
from pretraining.site import Assembly, Site


def transmission_line(assembly: Assembly, bases: np.ndarray, height: float) -> None:
    """Pylons on (K, 3) bases, with conductors on one to three pairs of arms under an earth wire."""
    rng = assembly.rng
    arms = height * (0.88 - rng.uniform(0.12, 0.17) * np.arange(rng.integers(1, 4)))
    reach = height * rng.uniform(0.13, 0.24, len(arms)) * (1.5 if len(arms) == 1 else 1)
    hang, width = 0.06 * height, height * rng.uniform(0.13, 0.24)
    clamps = vectors(
        0, np.outer([-1, 1] if len(arms) == 3 else [-1, -0.55, 0.55, 1], reach), arms - hang
    ).reshape(-1, 3)
    bundle = vectors(0, np.array([-0.2, 0.2] if rng.random() < 0.5 else [0]), 0)
    sites = _sites(assembly, bases)
    for site in sites:
        _pylon(site, height, width, arms, reach)
        site.rods(Kind.PYLON, clamps, clamps + np.array([0, 0, hang]), 0.2)
    sag = (arms[-1] - hang) * rng.uniform(0.15, 0.5)
    string(sites, clamps[:, None] + bundle, sag, rng.uniform(0.025, 0.045))
    string(sites, np.array([[[0, 0, height]]]), 0.7 * sag, 0.018)


def pole_line(assembly: Assembly, bases: np.ndarray) -> None:
    """Poles on (K, 3) bases, with wires on a cross-arm and cables below it."""
    rng, sites = assembly.rng, _sites(assembly, bases)
    height, arm = rng.uniform(7, 12), rng.uniform(0.2, 1.3)
    for site in sites:
        site.add(Kind.POLE, (0, 0, -1), (0.28, 0.28, height + 1), CYLINDER._replace(dome=0.5))
        site.add(Kind.POLE, (0, 0, height - 0.4), (0.1, 2 * arm + 0.2, 0.12))
    wires = np.linspace(-arm, arm, rng.integers(1, 5))
    cables = height - rng.uniform(1, 3.5, rng.integers(0, 4))
    clamps = np.concatenate([vectors(0, wires, height - 0.2), vectors(0, 0.15, cables)])
    string(sites, clamps[:, None], rng.uniform(0.2, 1.2), rng.uniform(0.01, 0.03))


def string(sites: list[Site], clamps: np.ndarray, sag: float, girth: float) -> None:
    """Hang parabolas from each site to the next. Of (W, S, 3) clamps, each W is an object of S strands."""
    t = np.linspace(0, 1, 25)[:, None]
    for one, other in pairwise(sites):
        for strands in clamps:
            start, end = ((site.base + strands @ site.frame.T)[:, None] for site in (one, other))
            points = start + t * (end - start) - 4 * t * (1 - t) * (0, 0, sag)
            one.assembly.site().tube(Kind.WIRE, points, girth)


def _sites(assembly: Assembly, bases: np.ndarray) -> list[Site]:
    ahead = np.gradient(bases, axis=0)
    return [assembly.site(base, np.arctan2(y, x)) for base, (x, y, _) in zip(bases, ahead, strict=True)]


def _pylon(site: Site, height: float, width: float, arms: np.ndarray, reach: np.ndarray) -> None:
    """Four legs that draw in toward the arms, with cross-bracing between them."""
    corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2

    def rings(z: np.ndarray) -> np.ndarray:
        across = width * np.interp(z, [-2, arms[-1], arms[0], height], [1, 0.3, 0.2, 0.03])[:, None]
        return vectors(across * corners[:, 0], across * corners[:, 1], z[:, None])

    ring = rings((height + 2) * np.linspace(0, 1, 13) ** 0.7 - 2)
    beside = np.roll(ring, 1, 1)
    site.rods(Kind.PYLON, ring[:-1], ring[1:], 0.006 * height)
    for start, end in [(ring[:-1], beside[1:]), (beside[:-1], ring[1:]), (ring[1:], beside[1:])]:
        site.rods(Kind.PYLON, start, end, 0.0025 * height)
    tips = vectors(0, reach[:, None] * np.sign(corners[:, 1]), arms[:, None])
    below, above = rings(arms), rings(arms + 0.06 * height)
    site.rods(Kind.PYLON, np.stack([below, above]), tips, 0.004 * height)
    t = np.linspace(0, 0.8, 5)[:, None, None, None]
    site.rods(Kind.PYLON, below + t * (tips - below), above + (t + 0.15) * (tips - above), 0.002 * height)
