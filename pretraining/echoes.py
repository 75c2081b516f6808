"""What a ray brings back: lost, noisy, repeated and mirrored echoes."""

from typing import NamedTuple

import numpy as np

from pretraining.district import District
from pretraining.kinds import Kind
from pretraining.noise import log_uniform
from pretraining.rays import GROUND, NOTHING


class Echoes(NamedTuple):
    """(N, 3) positions, the `Kind` of each, and its height above the bare ground."""

    xyz: np.ndarray
    kind: np.ndarray
    height: np.ndarray


class Beam(NamedTuple):
    """How far a beam gets into leaves, against a thin one, and the share of it that passes sparse ones."""

    reach: float = 1.0
    passing: float = 0.0


def trace(
    district: District,
    origin: np.ndarray,
    direction: np.ndarray,
    error: np.ndarray,
    beam: Beam,
    rng: np.random.Generator,
) -> tuple[Echoes, np.ndarray]:
    """The echoes of rays, each with its `error` of range, and the ray that gave each echo."""
    ground, found = district.ground, []
    ray = np.arange(len(origin))
    while len(ray):
        distance, hit = district.caster.cast(origin, direction, beam.reach, rng)
        origin, direction, ray, distance, hit = (
            each[hit != NOTHING] for each in (origin, direction, ray, distance, hit)
        )
        on_body = hit != GROUND
        distance += error[ray] + on_body * 0.3 * district.rough[hit] * rng.standard_normal(len(hit))
        xyz = origin + distance[:, None] * direction
        xyz += direction * (on_body * district.rough[hit] * _bumps(xyz, hit))[:, None]
        at = ground.pixel(xyz[:, 0], xyz[:, 1])
        kind, height = np.where(on_body, district.kind[hit], ground.kind[at]), xyz[:, 2] - ground.floor[at]
        grazing = 1 / (1 + (np.abs(direction[:, 2]) / rng.uniform(0.02, 0.06)) ** 4)
        lost = np.where(on_body, district.dark[hit], grazing * (kind != Kind.EARTH)) + rng.uniform(0, 0.08)
        window = (kind == Kind.WALL) & _windows(xyz, height, hit)
        xyz[window] += direction[window] * np.where(rng.random(window.sum()) < 0.7, 0.18, 1.5)[:, None]
        kept = rng.random(len(hit)) > lost + 0.5 * window
        found.append((xyz[kept], kind[kept], height[kept], ray[kept]))
        onward = on_body & (rng.random(len(hit)) < beam.passing * np.tanh(1.5 * district.bodies.depth[hit]))
        origin, direction, ray = xyz[onward] + 0.8 * direction[onward], direction[onward], ray[onward]
    *columns, rays = map(np.concatenate, zip(*found, strict=True))
    return Echoes(*columns), rays


def _bumps(xyz: np.ndarray, body: np.ndarray) -> np.ndarray:
    """A smooth relief of about unit spread. Each body's has a grain of its own."""
    x, y, z = (xyz * (3 + 12 * (body * 0.414 % 1))[:, None]).T
    return np.sin(x + 2 * np.sin(0.7 * y + z)) + np.sin(1.1 * z + y + 2 * np.sin(0.6 * x - 0.8 * z))


def _windows(xyz: np.ndarray, height: np.ndarray, body: np.ndarray) -> np.ndarray:
    """Which points of a wall lie in its windows. Each body has a pattern of its own."""
    own = body * 0.618 % 1
    along = xyz[:, 0] * np.cos(7 * own) + xyz[:, 1] * np.sin(7 * own)
    return (along / (1.5 + own) % 1 < 0.5 * own) & ((height - 0.6 - own) % 2.8 < 1.3)


def with_ghosts(echoes: Echoes, scanner: np.ndarray, rng: np.random.Generator) -> Echoes:
    """Some patches act as mirrors, as puddles and car doors do, so that their echoes seem to lie beyond."""
    xyz, kind, height = echoes
    for middle in rng.choice(xyz, rng.integers(0, 6) if len(xyz) else 0):
        patch = np.flatnonzero(np.square(xyz - middle).sum(1) < log_uniform(rng, 0.1, 0.7) ** 2)
        patch = patch[rng.random(len(patch)) < rng.uniform(0.05, 0.7)]
        shift = (xyz[patch] - scanner) * log_uniform(rng, 0.1, 2) * rng.normal(1, 0.1, (len(patch), 1))
        xyz[patch] += shift
        kind[patch], height[patch] = Kind.CLUTTER, height[patch] + shift[:, 2]
    return echoes
