"""False echoes: mirror images, multipath below the ground, and birds, dust and haze above it."""

import numpy as np

from fewpoint.core.kinds import Kind
from pretraining.randomness import log_uniform
from pretraining.scene import Scan
from pretraining.terrain import Terrain


def with_mirror_images(scan: Scan, scanner: np.ndarray, terrain: Terrain, rng: np.random.Generator) -> Scan:
    """Some patches act as mirrors, as puddles and car doors do, so that their echoes seem to lie beyond."""
    shift = np.zeros_like(scan.xyz)
    for middle in rng.choice(scan.xyz, rng.integers(0, 6) if len(scan.xyz) else 0):
        patch = np.flatnonzero(np.square(scan.xyz - middle).sum(1) < log_uniform(rng, 0.1, 0.7) ** 2)
        patch = patch[rng.random(len(patch)) < rng.uniform(0.05, 0.7)]
        shift[patch] = (
            (scan.xyz[patch] - scanner) * log_uniform(rng, 0.1, 2) * rng.normal(1, 0.1, (len(patch), 1))
        )
    mirrored = np.count_nonzero(shift, axis=1) > 0
    return Scan.joined([scan.subset(~mirrored), _noise((scan.xyz + shift)[mirrored], terrain)])


def with_outliers(scan: Scan, spacing: float, terrain: Terrain, rng: np.random.Generator) -> Scan:
    """Adds points below the ground and above the scan's own: single ones, and a few clusters."""
    parts = [scan]
    for sign in (-1, 1):
        if not len(scan.xyz) or rng.random() < 0.45:
            continue
        xyz, count = scan.xyz, int(log_uniform(rng, 2, 150))
        sizes = np.where(rng.random(count) < min(0.2, 3 / count), rng.integers(2, 25, count), 1)
        seeds = rng.choice(xyz, count) if sign > 0 else terrain.onto(rng.choice(xyz, count))
        nearest = 8 * spacing if sign > 0 else min(6 * spacing, 1.5)
        seeds[:, 2] += sign * nearest * log_uniform(rng, 3, 30) ** rng.random(count)
        spread = np.array([1.2 * spacing, 1.2 * spacing, 0.15 * nearest])
        parts.append(_noise(seeds.repeat(sizes, 0) + rng.normal(0, spread, (sizes.sum(), 3)), terrain))
    return Scan.joined(parts)


def _noise(xyz: np.ndarray, terrain: Terrain) -> Scan:
    height = xyz[:, 2] - terrain.height(xyz)
    kind = np.where(height < 0, Kind.LOW_NOISE, Kind.HIGH_NOISE).astype(np.uint8)
    return Scan(xyz, kind, height, np.zeros(len(xyz), np.int32))
