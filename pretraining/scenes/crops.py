"""Plants seen from close by: in pots, and in the rows of a field."""

from functools import partial

import numpy as np

from fewpoint.core.kinds import Kind
from pretraining.bodies import vectors
from pretraining.randomness import log_uniform, pick
from pretraining.scene import Scene
from pretraining.site import Assembly
from pretraining.terrain import Terrain
from pretraining.things import plants


def pots(height: float, spacing: float, rng: np.random.Generator) -> Scene:
    """One potted plant about `height` tall, or a few whose leaves mingle."""
    terrain, assembly = Terrain(8, 64, Kind.FLOOR), Assembly(spacing, rng)
    for number in range(pick(rng, {1: 7, 2: 1, 4: 1})):
        base = 4 + 0.45 * height * (number % 2), 4 + 0.45 * height * (number // 2), 0
        plants.potted(assembly.site(base, rng.uniform(0, 7)), height * rng.uniform(0.8, 1.1))
    bodies = assembly.bodies()
    extent = np.abs(bodies.axes).sum(2)
    subject = np.array([(bodies.centre - extent).min(0), (bodies.centre + extent).max(0)])
    return Scene(terrain, bodies, terrain.onto(np.array([[2.0, 2], [2, 6], [6, 6], [6, 2]])), subject)


def crop_rows(height: float, spacing: float, rng: np.random.Generator) -> Scene:
    """A plot of one crop, about `height` tall, on ridged and cloddy soil with weeds."""
    side, apart = 260 * spacing, (0.2 + 0.3 * height) * rng.uniform(0.8, 1.4)
    terrain, assembly = Terrain(side + 3, 512), Assembly(spacing, rng)
    terrain.floor += rng.uniform(0, 0.1) * apart * np.cos((terrain.x - 1.5 - apart / 2) * 2 * np.pi / apart)
    terrain.floor += log_uniform(rng, 0.002, 0.012) * (terrain.noise(0.04, rng) + 2 * terrain.noise(0.4, rng))
    terrain.grass += np.clip(terrain.noise(0.1, rng) - rng.uniform(1, 3), 0, 1) * 0.1
    crop = (
        plants.cereal
        if height > 1
        else pick(rng, {plants.cereal: 1, plants.broad_leaved: 2, plants.rosette: 2})
    )
    x, y = (1.5 + np.arange(step / 2, side, step) for step in (apart, apart * rng.uniform(0.35, 0.9)))
    places = vectors(x[:, None], y, 0).reshape(-1, 3)
    places = (places + rng.normal(0, 0.04 * apart, places.shape))[rng.random(len(places)) < 0.92]
    assembly.scatter(
        partial(crop, height=height), terrain.onto(places), rng.uniform(0.75, 1.15, len(places)), variants=5
    )
    around = 1.5 + side / 2 + (side / 2 + 0.7) * np.exp(1j * rng.uniform(0, 2 * np.pi, 60))
    subject = np.array([(1.5, 1.5, -0.15), (1.5 + side, 1.5 + side, 1.4 * height)])
    return Scene(
        terrain, assembly.bodies(), terrain.onto(np.column_stack([around.real, around.imag])), subject
    )
