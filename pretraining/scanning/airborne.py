"""Laser scanners on aircraft and drones."""

import numpy as np

from pretraining.bodies import turned, vectors
from pretraining.randomness import log_uniform, pick
from pretraining.scanning.echoes import Beam, Tracer
from pretraining.scanning.outliers import with_outliers
from pretraining.scanning.processing import clipped, rounded
from pretraining.scene import Scan, Scene


def flight(scene: Scene, density: float, rng: np.random.Generator) -> Scan:
    """Overlapping strips of about `density` pulses a square metre in all, which may echo several times."""
    terrain, spacing = scene.terrain, density**-0.5
    beam = Beam(
        reach=log_uniform(rng, 0.15, 1.5),
        passing=rng.uniform(0.1, 1) ** 0.5 * (rng.random() < 0.9),
        dead_zone=log_uniform(rng, 0.5, 2) + 0.5 * spacing,
        footprint=float(np.clip(spacing * rng.uniform(0.4, 1), 0.05, 0.5)),
        gain=log_uniform(rng, 0.7, 2),
    )
    tracer = Tracer(scene, beam, rng)
    strips = pick(rng, {1: 4, 2: 4, 3: 2} if density < 4 else {1: 2, 2: 4, 3: 3})
    middle, parts = np.array([terrain.side / 2, terrain.side / 2, terrain.floor.mean()]), []
    noise, heading = log_uniform(rng, 0.007, 0.035) * (1 + spacing / 2), rng.uniform(0, 7)
    for strip in range(strips):
        frame = turned(heading + rng.normal(0, 0.03) + np.pi / 2 * (rng.random() < 0.15), 2)
        along, across = _pattern(terrain.side, spacing * strips**0.5, rng)
        if strip and rng.random() < 0.6:  # the strip's edge crosses the scene
            inside = rng.choice([-1, 1]) * across < terrain.side * rng.uniform(-0.3, 0.3)
            along, across = along[inside], across[inside]
        altitude = max(log_uniform(rng, 300, 2000) * min(spacing * 2, 1), 2 * terrain.side)
        direction = vectors(
            rng.choice([0, 0.25]) * rng.choice([-1, 1]),
            rng.uniform(-0.4, 0.4) * rng.random() ** 0.5 + across / altitude,
            -1,
        )
        direction = direction / np.linalg.norm(direction, axis=1, keepdims=True) @ frame.T
        foot = middle + vectors(along, across, 0) @ frame.T
        foot, direction = foot[terrain.holds(foot)], direction[terrain.holds(foot)]
        origin = foot + direction * ((scene.subject[1, 2] + 1 - foot[:, 2]) / direction[:, 2])[:, None]
        echoes, ray = tracer.trace(origin, direction, rng.normal(0, noise, len(foot)))
        parts.append((echoes.moved(rng.normal(0, noise * np.array([2, 2, 0.7]))), ray))
    wanted = pick(rng, {"all": 5, "first and last": 2 * spacing, "last": spacing})
    scan = Scan.joined(echoes.subset(_recorded(ray, wanted)) for echoes, ray in parts)
    scan = clipped(scan.subset(terrain.holds(scan.xyz)), terrain.side, rng)
    if spacing > 0.7:  # a wide beam's echo may come from anywhere in its footprint
        scan = scan.moved(rng.normal(0, rng.uniform(0, 0.25), scan.xyz.shape) * [1, 1, 0.15])
    steps = np.full(3, 0.01)
    if spacing > 0.7 and rng.random() < 0.35:  # map coordinates that have been through float32
        steps[:2] = 1 / 32, rng.choice([0.25, 0.5])
    return rounded(with_outliers(scan, spacing, terrain, rng), steps)


def _pattern(side: float, gap: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Where pulses fall, along and across the track: in parallel lines, or in a zigzag."""
    stretch = log_uniform(rng, 0.7, 1.5 if rng.random() < 0.7 else 2.5)
    lines, steps = (np.arange(-0.71 * side, 0.71 * side, gap * each) for each in (stretch, 1 / stretch))
    pitch = rng.uniform(8, 40) * gap  # the aircraft nods, which bunches the lines
    along = (lines + rng.uniform(0, 0.6) * pitch * np.sin(lines / pitch) * rng.random())[:, None]
    if rng.random() < 0.4:
        swing = np.clip(rng.uniform(-0.4, 0.4) + steps / side * rng.uniform(0, 0.5), -0.5, 0.5)
        along = along + gap * stretch * swing * (-1) ** np.arange(len(lines))[:, None]
    along = along + steps**2 / side * rng.normal(0, 0.1)
    phase = np.cumsum(rng.normal(rng.random(), rng.random() ** 2, (len(lines), 1)), 0) % 1
    across = steps + phase * gap / stretch
    jitter = rng.normal(0, gap * log_uniform(rng, 0.02, 0.35), (2, *across.shape))
    return (along + jitter[0]).ravel(), (across + jitter[1]).ravel()


def _recorded(ray: np.ndarray, wanted: str) -> np.ndarray:
    """Which echoes are kept. Those of one ray come in the order of their range."""
    kept = np.full(len(ray), wanted == "all")
    kept[len(ray) - 1 - np.unique(ray[::-1], return_index=True)[1]] = True
    if wanted == "first and last":
        kept[np.unique(ray, return_index=True)[1]] = True
    return kept
