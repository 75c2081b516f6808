"""Trees, bushes and hedges, of random shapes."""

import numpy as np

from pretraining.kinds import Kind
from pretraining.noise import log_uniform
from pretraining.site import BALL, CYLINDER, ROUNDED, Site, turned


def tree(site: Site, tallest: float = 20) -> None:
    rng = site.rng
    height, depth = log_uniform(rng, 2.5, tallest), log_uniform(rng, 0.2, 3)
    bare = min(rng.uniform(0.1, 0.45) * height, rng.uniform(1.8, 6))
    girth, width = height * rng.uniform(0.02, 0.05), height * rng.uniform(0.35, 1)
    lean = turned(rng.normal(0, 0.05), 0) @ turned(rng.normal(0, 0.05), 1)
    stem = (girth, girth, bare + 0.3 * (height - bare) + 0.3)
    site.add(Kind.TRUNK, (0, 0, -0.3), stem, CYLINDER, rough=0.015, lean=lean)
    if rng.random() < 0.2:  # a conifer, in tiers
        for share in np.linspace(0, 0.85, 6):
            size = ((1 - share) * 0.7 * width,) * 2 + (0.25 * (height - bare),)
            site.add(Kind.CROWN, (0, 0, 0.6 * bare + share * (height - bare)), size, BALL, depth=depth / 2)
        return
    for _ in range(rng.integers(0, 4)):
        fork = turned(rng.uniform(0, 7), 2) @ turned(rng.uniform(0.3, 0.9), 0)
        site.add(Kind.CROWN, lean[:, 2] * bare, (girth / 2, girth / 2, width / 2), CYLINDER, lean=fork)
    _foliage(site, Kind.CROWN, bare, np.array([width, width, height - bare]), depth, 12)


def bush(site: Site, tallest: float = 3.5) -> None:
    rng = site.rng
    height = log_uniform(rng, 0.35, tallest)
    size = np.array([*(0.4 + height * rng.uniform(0.6, 2.2, 2)), 1.3 * height])
    depth = log_uniform(rng, 0.04, 0.5) * height**0.5
    if rng.random() < 0.25:  # clipped
        shape = (ROUNDED, BALL)[rng.integers(2)]
        site.add(
            Kind.SHRUB, (0, 0, -0.3 * height), size, shape, depth=depth / 2, rough=rng.uniform(0.01, 0.08)
        )
    else:
        _foliage(site, Kind.SHRUB, -0.3 * height, size, depth, 5)


def hedge(site: Site, length: float) -> None:
    rng = site.rng
    height, width, depth = (
        log_uniform(rng, 0.6, 3.5),
        log_uniform(rng, 0.5, 2.4),
        log_uniform(rng, 0.03, 0.35),
    )
    unkempt = rng.uniform(0, 0.2) if rng.random() < 0.6 else 0.01
    for x in np.arange(0.6, length, 1.1) - length / 2:
        size = np.array([1.8, width, height + 0.3]) * np.exp(rng.normal(0, unkempt, 3))
        foot = (x, width / 2 + rng.normal(0, unkempt / 2), -0.3)
        site.add(
            Kind.SHRUB, foot, size, ROUNDED if unkempt > 0.05 else (0, 0.55, 0.55), depth=depth, rough=0.04
        )


def _foliage(site: Site, kind: Kind, bottom: float, size: np.ndarray, depth: float, clumps: int) -> None:
    rng = site.rng
    site.add(kind, (0, 0, bottom + 0.05 * size[2]), 0.85 * size, BALL, depth=2 * depth)
    for direction in rng.normal(size=(clumps, 3)):
        clump = size * rng.uniform(0.2, 0.5, 3)
        middle = (size - clump) / 2 * direction / np.linalg.norm(direction) * rng.uniform(0.7, 1.1)
        site.add(
            kind,
            middle + np.array([0, 0, bottom + (size[2] - clump[2]) / 2]),
            clump,
            BALL,
            depth=depth,
            rough=0.08,
        )
