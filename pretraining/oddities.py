"""Scans of things of no known kind, which teach the merge network what to do where the encoder is lost.

Lengths are in point spacings. No scanner is simulated: points are strewn over the surfaces.
"""

import numpy as np

from fewpoint.core.kinds import Kind
from pretraining.bodies import turned
from pretraining.randomness import log_uniform
from pretraining.scene import Scan

POINTS, MOST_THINGS = 25_000, 60


def oddities(rng: np.random.Generator) -> Scan:
    """Things of one to three designs, which stand on or over a floor and often touch."""
    size, noise, variety = log_uniform(rng, 2.5, 16), log_uniform(rng, 0.02, 0.5), rng.uniform(0, 0.35)
    designs, lift = rng.integers(2**32, size=rng.integers(1, 4)), size * rng.uniform(0, 1) ** 2
    hidden = rng.normal([0, 0, -1], 0.7) * (rng.random() < 0.5)  # what faces this way is not seen
    things: list[np.ndarray] = []
    places, reaches = np.zeros((0, 2)), np.zeros(0)
    while sum(map(len, things)) < POINTS and len(things) < MOST_THINGS:
        xyz = _thing(
            np.random.default_rng(rng.choice(designs)), size * rng.lognormal(0, variety), hidden, rng
        )
        xyz = xyz @ turned(rng.uniform(0, 7), 2)
        xyz -= [*xyz[:, :2].mean(0), xyz[:, 2].min() - lift]
        reach = np.quantile(np.hypot(*xyz[:, :2].T), 0.95)
        place = _beside(places, reaches + reach, rng)
        things.append(xyz + np.r_[place, 0])
        places, reaches = np.vstack([places, place]), np.r_[reaches, reach]
    low, high = places.min(0) - 2 * size, places.max(0) + 2 * size
    count = min(int(np.prod(high - low) * rng.uniform(0.3, 1)), POINTS)
    parts = [np.c_[rng.uniform(low, high, (count, 2)), np.zeros(count)], *things]
    instance = np.arange(len(parts)).repeat([len(part) for part in parts])
    xyz = rng.normal(np.concatenate(parts), noise)
    return Scan(xyz, np.where(instance > 0, Kind.CLUTTER, Kind.EARTH), xyz[:, 2], instance)


def _thing(
    design: np.random.Generator, size: float, hidden: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """A chain of balls, boxes, rods, sheets or puffs."""
    parts, joint = [], np.zeros(3)
    count = design.choice([1, 1, 2, 3, 5])
    for _ in range(count):
        axes = size / count**0.4 * design.lognormal(0, design.choice([0.05, 0.3, 0.8]), 3).clip(0.05, 2.2)
        squareness, is_puff = design.choice([2, 20]), design.random() < 0.2
        turn = turned(design.uniform(0, 7), 0) if design.random() < 0.4 else np.eye(3)
        normal = rng.normal(size=(int(4 * axes @ np.roll(axes, 1)) + 20, 3))
        normal = normal[(normal @ turn @ hidden <= 0.3) | (np.arange(len(normal)) < 10)]
        xyz = normal / 2 if is_puff else normal / np.linalg.norm(normal, squareness, 1, keepdims=True)
        parts.append(xyz * axes @ turn + joint)
        joint = joint + design.uniform(-1, 1, 3) * axes @ turn
    return np.concatenate(parts)


def _beside(places: np.ndarray, gaps: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A place about its gap from one of the others, and not much less from any."""
    while len(places):
        other, angle = rng.integers(len(places)), rng.uniform(0, 7)
        apart = gaps[other] * (rng.uniform(0.85, 1.1) if rng.random() < 0.6 else rng.uniform(1, 2))
        place = places[other] + apart * np.array([np.cos(angle), np.sin(angle)])
        if (np.hypot(*(places - place).T) > 0.85 * gaps).all():
            return place
    return np.zeros(2)
