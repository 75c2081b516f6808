"""Landforms: hills, ridges, cliffs, terraces, quarries, gullies and lakes."""

import numpy as np
from scipy.ndimage import uniform_filter

from fewpoint.core.kinds import Kind
from pretraining.randomness import log_uniform
from pretraining.terrain import Terrain


def hills(terrain: Terrain, slope: float, rng: np.random.Generator) -> None:
    """Relief of about this slope: a hillside, which may rise from a plain, with ridges and gullies."""
    heading, grain = rng.uniform(0, 7), log_uniform(rng, 50, 250)
    uphill = (terrain.x - terrain.side / 2) * float(np.cos(heading)) + (terrain.y - terrain.side / 2) * float(
        np.sin(heading)
    )
    floor = rng.uniform(0.2, 1.1) * uphill + rng.uniform(0.1, 0.45) * grain * terrain.noise(grain, rng)
    if rng.random() < 0.4:  # sharp crests, or sharp valleys
        floor += float(rng.choice([-0.25, 0.25])) * grain * np.abs(terrain.noise(0.7 * grain, rng))
    floor += grain * rng.uniform(0.005, 0.04) * terrain.noise(grain / 5, rng)
    if rng.random() < 0.35:
        plain, foot = float(np.quantile(floor[::8, ::8], rng.uniform(0.2, 0.6))), rng.uniform(1, 15)
        floor = 0.7 * (floor - plain + np.hypot(floor - plain, foot))
    terrain.floor += slope * floor


def cliff(terrain: Terrain, rng: np.random.Generator) -> None:
    """A winding step, from a low scarp to a rock face."""
    height, line = log_uniform(rng, 1.5, 30), _contour_distance(terrain, log_uniform(rng, 60, 300), rng)
    run = height / log_uniform(rng, 0.8, 8)
    line += 0.5 * terrain.noise(4, rng)
    terrain.floor += height * np.clip(line / run, -0.5, 0.5) * np.clip(1 + 0.5 * terrain.noise(70, rng), 0, 2)
    if run < height / 1.5:
        terrain.kind[np.abs(line) < run / 2] = Kind.ROCK


def terraces(terrain: Terrain, slope: float, rng: np.random.Generator) -> None:
    """Steps along the contours of a part of the hillside, held by walls or banks."""
    rise, riser = float(np.clip(slope * log_uniform(rng, 5, 25), 0.6, 7)), rng.uniform(0.04, 0.4)
    smooth = uniform_filter(terrain.floor, int(6 / terrain.pixel) + 1, mode="nearest")
    share = np.clip(3 * terrain.noise(90, rng) + rng.uniform(0, 3), 0, 1) * rng.uniform(0.7, 1)
    terrain.floor += share * (stepped(smooth, rise, riser) - terrain.floor)


def stepped(height: np.ndarray, rise: float, riser: float) -> np.ndarray:
    """Level treads `rise` apart. The risers take up this share of the way."""
    steps = np.floor(height / rise)
    return rise * (steps + np.clip((height / rise - steps - 0.5) / riser + 0.5, 0, 1))


def quarry(terrain: Terrain, rng: np.random.Generator) -> None:
    """A pit with benches, or a spoil heap of the same kind, and stockpiles on it."""
    x, y = (float(each) for each in rng.uniform(0.25, 0.75, 2) * terrain.side)
    radius = min(terrain.side, 350) * rng.uniform(0.2, 0.45)
    inside = radius - np.hypot(terrain.x - x, terrain.y - y) + 0.2 * radius * terrain.noise(0.6 * radius, rng)
    inside += 0.7 * terrain.noise(5, rng)
    bench, sign = log_uniform(rng, 3, 16), -1 if rng.random() < 0.8 else 1
    worked = inside > 0
    deepest = terrain.base(x, y)[2] + sign * bench * int(rng.integers(1, 5))
    cut = terrain.floor + sign * np.clip(
        sign * (deepest - terrain.floor), 0, np.maximum(inside, 0) * rng.uniform(0.4, 1)
    )
    floor = terrain.floor + np.clip(inside / 4, 0, 1) * (
        stepped(cut, bench, rng.uniform(0.15, 0.5)) - terrain.floor
    )
    for dx, dy, height in rng.uniform((-0.5, -0.5, 1.5), (0.5, 0.5, 8), (rng.integers(0, 7), 3)).tolist():
        top = floor[terrain.index(x + dx * radius, y + dy * radius)] + height
        cone = top - 0.7 * np.hypot(terrain.x - x - dx * radius, terrain.y - y - dy * radius)
        floor = np.where(worked & (cone > top - 2 * height), np.maximum(floor, cone), floor)
    terrain.floor[:], terrain.kind[worked] = floor, Kind.ROCK
    terrain.taken |= inside > rng.uniform(0, 12)


def earthwork(terrain: Terrain, rng: np.random.Generator) -> None:
    """Winding ditches, gullies or dykes."""
    height = log_uniform(rng, 0.4, 5) * (-1 if rng.random() < 0.65 else 1)
    half, line = abs(height) * rng.uniform(0.8, 3), _contour_distance(terrain, log_uniform(rng, 60, 400), rng)
    terrain.floor += height * np.clip(rng.uniform(1, 1.6) - np.abs(line) / half, 0, 1)


def lake(terrain: Terrain, rng: np.random.Generator) -> None:
    """Flood the lowest ground, behind a low bank."""
    level = float(np.quantile(terrain.floor[::8, ::8], rng.uniform(0.05, 0.4)))
    wet = terrain.floor < level
    terrain.floor += np.minimum((terrain.floor - level) * log_uniform(rng, 1, 30), rng.uniform(0.1, 1.2))
    terrain.floor[wet], terrain.kind[wet], terrain.taken[wet] = level, Kind.WATER, True


def roughen(terrain: Terrain, rng: np.random.Generator) -> None:
    """Hummocks, clods and crags on what is not paved, the more so on slopes, and grass on the earth."""
    earth = terrain.kind == Kind.EARTH
    rough = earth * np.float32(log_uniform(rng, 0.01, 0.09)) + (terrain.kind == Kind.ROCK) * np.float32(
        log_uniform(rng, 0.03, 0.25)
    )
    rough *= np.exp(0.5 * terrain.noise(25, rng)) * (1 + rng.uniform(0, 3) * np.minimum(terrain.slope(), 0.8))
    terrain.floor += rough * (
        2 * terrain.noise(5, rng) + terrain.noise(1.5, rng) + 0.6 * terrain.noise(0.4, rng)
    )
    lush = log_uniform(rng, 0.015, 0.18) * np.exp(
        rng.uniform(0.3, 1) * terrain.noise(14, rng) + 0.4 * terrain.noise(0.6, rng)
    )
    terrain.grass[:] = earth * np.minimum(lush, 1.3)


def _contour_distance(terrain: Terrain, grain: float, rng: np.random.Generator) -> np.ndarray:
    """About how far each pixel is from a winding line that crosses the map, with a sign for the side."""
    noise = terrain.noise(grain, rng)
    noise -= noise[terrain.index(*rng.uniform(0.2, 0.8, 2) * terrain.side)]
    return noise / (np.hypot(*np.gradient(noise, terrain.pixel)) + 0.2 / grain)
