"""Terrestrial laser scanners, set up at one station or several."""

import numpy as np

from pretraining.bodies import directions
from pretraining.randomness import log_uniform, pick
from pretraining.scanning.echoes import Beam, Tracer
from pretraining.scanning.outliers import with_outliers
from pretraining.scanning.processing import thinned, within
from pretraining.scene import Scan, Scene

RAYS = 800_000


def tripod(scene: Scene, spacing: float, rng: np.random.Generator) -> Scan:
    """Panoramas that are registered together and, unless there is only one, thinned to about `spacing`."""
    beam = Beam(passing=rng.choice([0, 0.6]), footprint=0.4 * spacing, gain=1.5)
    tracer, count = Tracer(scene, beam, rng), pick(rng, {1: 3, 2: 1, 3: 1, 6: 2, 12: 2, 40: 2})
    is_raw = count == 1 and rng.random() < 0.6
    rows, parts = int(np.sqrt(RAYS / (count + 3 * is_raw) / 2.6)), []
    noise, lowest = spacing * log_uniform(rng, 0.02, 0.12), rng.uniform(-1.1, -0.7)
    for origin in tracer.stations(count, rng.uniform(1.2, 1.8), min(40 * spacing, 1.5)):
        azimuth = np.linspace(0, 2 * np.pi, int(2.6 * rows), endpoint=False) + rng.uniform(0, 7)
        # What is thinned had far more rays than can be cast here, so no rings of them may show.
        jitter = rng.random((2, len(azimuth), rows)) * (not is_raw) * 2.5 / rows
        direction = directions(
            azimuth[:, None] + jitter[0], np.linspace(lowest, 1.5, rows) + jitter[1]
        ).reshape(-1, 3)
        scan, _ = tracer.trace(origin, direction, rng.normal(0, noise, len(direction)))
        parts.append(scan.moved(rng.normal(0, noise, 3)))
    scan = within(Scan.joined(parts), scene.subject + np.array([[-0.5], [0.5]]))
    return with_outliers(scan if is_raw else thinned(scan, spacing, rng), spacing, scene.terrain, rng)
