"""Bushes and hedges."""

import numpy as np

from fewpoint.core.kinds import Kind
from pretraining.bodies import BALL, ROUNDED, Shape, vectors
from pretraining.randomness import log_uniform, unit_vectors
from pretraining.site import Site


def bush(site: Site, tallest: float = 3.5) -> None:
    rng = site.rng
    height = log_uniform(rng, 0.35, tallest)
    size = np.array([*(0.4 + height * rng.uniform(0.6, 2.2, 2)), 1.3 * height])
    depth, foot = log_uniform(rng, 0.04, 0.5) * height**0.5, np.array([0, 0, -0.3 * height])
    if rng.random() < 0.2:  # clipped
        shape = (ROUNDED, BALL)[rng.integers(2)]
        site.add(Kind.SHRUB, foot, size, shape, depth=depth / 2, rough=rng.uniform(0.01, 0.08))
        return
    site.add(Kind.SHRUB, foot, 0.85 * size, BALL, depth=2 * depth)
    count = int(np.clip(height / site.assembly.spacing, 2, 24))
    clump = size * rng.uniform(0.4, 1, (count, 3)) * min(0.55, 1.6 / count**0.5)
    middle = (
        foot
        + size * (0, 0, 0.5)
        + (size - clump) / 2 * unit_vectors(rng, count) * rng.uniform(0.7, 1.1, (count, 1))
    )
    site.add(Kind.SHRUB, middle - clump * (0, 0, 0.5), clump, BALL, depth=depth, rough=0.06)
    if site.shows(0.1):
        site.rods(Kind.SHRUB, foot / 3, middle, 0.015 * height)


def hedge(site: Site, length: float) -> None:
    rng = site.rng
    height = log_uniform(rng, 0.6, 3.5)
    width = log_uniform(rng, 0.5, 2.4)
    depth = log_uniform(rng, 0.03, 0.35)
    unkempt, x = rng.uniform(0, 0.2) if rng.random() < 0.6 else 0.01, np.arange(0.6, length, 1.1) - length / 2
    size = np.array([1.8, width, height + 0.3]) * np.exp(rng.normal(0, unkempt, (len(x), 3)))
    foot = vectors(x, width / 2 + rng.normal(0, unkempt / 2, len(x)), -0.3)
    site.add(
        Kind.SHRUB, foot, size, ROUNDED if unkempt > 0.05 else Shape(0, 0.55, 0.55), depth=depth, rough=0.04
    )
