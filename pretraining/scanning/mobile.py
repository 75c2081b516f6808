"""Laser scanners on vehicles: one sweep, sweeps accumulated along a drive, and profiles."""

import numpy as np

from pretraining.bodies import directions, turned
from pretraining.randomness import log_uniform
from pretraining.scanning.echoes import Beam, Tracer
from pretraining.scanning.outliers import with_mirror_images, with_outliers
from pretraining.scanning.processing import thinned
from pretraining.scene import Scan, Scene


def sweep(scene: Scene, rng: np.random.Generator) -> Scan:
    """One turn of a scanner with many beams."""
    tracer = Tracer(scene, Beam(log_uniform(rng, 0.4, 1.5), footprint=0.03, blind=1), rng)
    if rng.random() < 0.75:  # 64 beams that mostly look down
        beams, steps, low, high = 64, int(rng.integers(1700, 2200)), rng.normal(-24, 1), rng.uniform(1.5, 4.5)
    else:
        beams, steps = rng.choice([32, 64, 128]), int(rng.integers(900, 1800))
        low, high = rng.uniform(-35, -15), rng.uniform(5, 35)
    origin = tracer.stations(1, rng.uniform(1.6, 2.1), 2.5)[0]
    return with_mirror_images(_turn(tracer, origin, beams, steps, low, high), origin, scene.terrain, rng)


def sweeps(scene: Scene, rng: np.random.Generator) -> Scan:
    """The turns of a drive, put together by poses that are a little off, and thinned."""
    tracer = Tracer(scene, Beam(log_uniform(rng, 0.4, 1.5), footprint=0.03, blind=1), rng)
    low, high, drift = rng.uniform(-30, -20), rng.uniform(2, 30), log_uniform(rng, 0.003, 0.025)
    origins, _ = _route(scene, np.arange(10) * rng.uniform(1, 4), rng)
    scan = Scan.joined(
        _turn(tracer, each, 32, 900, low, high).moved(rng.normal(0, drift, 3)) for each in origins
    )
    return with_outliers(thinned(scan, log_uniform(rng, 0.04, 0.15), rng), 0.15, scene.terrain, rng)


def profiles(scene: Scene, rng: np.random.Generator) -> Scan:
    """One or two tilted scanners that draw one profile after another, as their vehicle moves."""
    tracer = Tracer(scene, Beam(passing=rng.choice([0, 0.5]), footprint=0.04, gain=1.5, blind=1), rng)
    heads = rng.integers(1, 3)
    steps = rng.integers(300, 800)
    tilt = rng.uniform(0, 0.8, 2) * (rng.random() < 0.7)
    count, noise = 200_000 // (steps * heads), log_uniform(rng, 0.003, 0.02)
    speed = 1 + rng.uniform(0, 0.5) * np.sin(np.arange(count) / rng.uniform(20, 100))
    origin, heading = _route(scene, np.cumsum(speed) * log_uniform(rng, 0.05, 0.25), rng)
    circle = directions(
        np.pi / 2, np.arange(count * steps).reshape(count, steps) * 2 * np.pi / (steps + rng.choice([0, 0.3]))
    )
    parts = []
    for side in (1, -1)[:heads]:
        direction = (circle @ (turned(heading + side * tilt[0], 2) @ turned(tilt[1], 1)).mT).reshape(-1, 3)
        parts.append(
            tracer.trace(origin.repeat(steps, 0), direction, rng.normal(0, noise, len(direction)))[0]
        )
    return with_outliers(Scan.joined(parts), 0.12, scene.terrain, rng)


def _route(scene: Scene, along: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The scanner's places and headings, these many metres from a random start."""
    road = scene.standpoints
    along = along + rng.uniform(0, max(len(road) - along[-1], 0))
    places = np.column_stack([np.interp(along, np.arange(len(road)), axis) for axis in road.T])
    ahead = np.gradient(road, axis=0)[np.minimum(along.astype(int), len(road) - 1)]
    return places + np.array([0, 0, rng.uniform(2, 2.6)]), np.arctan2(ahead[:, 1], ahead[:, 0])


def _turn(tracer: Tracer, origin: np.ndarray, beams: int, steps: int, low: float, high: float) -> Scan:
    """Beams from `high` to `low` degrees, which lie closer together toward the horizon."""
    rng = tracer.rng
    share = np.linspace(0, 1, beams) + rng.normal(0, 0.15 / beams, beams)
    elevation = np.radians(high + (low - high) * (share + rng.uniform(0, 0.25) * share * (share - 1)))
    azimuth = (np.arange(steps) + rng.random((beams, 1))) * 2 * np.pi / steps
    seen = np.ones(azimuth.shape, bool)
    for at in rng.uniform(0, 2 * np.pi, rng.integers(0, 9)):  # the vehicle hides some of the lowest beams
        seen &= (
            np.hypot((azimuth - at) / rng.uniform(0.04, 0.3), (1 - share[:, None]) / rng.uniform(0.05, 0.3))
            > 1
        )
    direction = directions(azimuth, elevation[:, None])[seen]
    direction = direction @ turned(rng.normal(0, 0.015), 0) @ turned(rng.normal(0, 0.015), 1)

    def miscalibration(spread: float) -> np.ndarray:
        """An error for each ray: its beam's own, and that of the upper or the lower half of the beams."""
        own = rng.normal(0, spread * rng.uniform(0.1, 1), beams) + rng.normal(0, spread / 2) * (share > 0.5)
        return own[np.nonzero(seen)[0]]

    error = miscalibration(0.04) + rng.normal(0, rng.uniform(0.006, 0.028), len(direction))
    scan, ray = tracer.trace(origin, direction, error)
    x, y, _ = (scan.xyz - origin).T
    sideways, upward = miscalibration(0.004)[ray], miscalibration(0.002)[ray]
    return scan._replace(
        xyz=scan.xyz + np.column_stack([-y * sideways, x * sideways, np.hypot(x, y) * upward])
    )
