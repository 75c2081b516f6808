"""A forest plot, down to its undergrowth and dead wood."""

import numpy as np

from pretraining.randomness import log_uniform
from pretraining.scene import Scene
from pretraining.scenes import relief, vegetation
from pretraining.site import Assembly
from pretraining.terrain import Terrain
from pretraining.things import outdoor, trees


def forest(side: float, spacing: float, rng: np.random.Generator) -> Scene:
    terrain, assembly = Terrain(side, 384), Assembly(spacing, rng)
    relief.hills(terrain, rng.uniform(0.1, 0.8) ** 2, rng)
    if rng.random() < 0.3:
        (relief.earthwork if rng.random() < 0.7 else relief.cliff)(terrain, rng)
    relief.roughen(terrain, rng)
    vegetation.stand(terrain, assembly, terrain.noise(14, rng) < rng.uniform(0.8, 3), finest=0.65)
    vegetation.scrub(
        terrain, assembly, terrain.noise(8, rng) > rng.uniform(-1, 1), log_uniform(rng, 0.005, 0.25)
    )
    for thing, density in [(trees.stump, 0.006), (outdoor.boulder, 0.04 * (rng.random() < 0.25))]:
        places = rng.uniform(0, side, (int(side**2 * density * rng.random()), 2))
        assembly.scatter(thing, terrain.onto(places))
    windfall = rng.uniform(0, 7)
    for _ in range(int(min(side, 70) ** 2 * log_uniform(rng, 0.002, 0.05))):
        start, length, heading = rng.uniform(0, side, 2), log_uniform(rng, 1.5, 22), rng.normal(windfall, 1.2)
        foot, tip = terrain.onto(
            np.array([start, start + length * np.array([np.cos(heading), np.sin(heading)])])
        )
        drop = foot[2] - tip[2] - rng.choice([0, 0, 0, 0.06]) * length  # some rest on others
        trees.log(assembly.site(foot, heading).at(tilt=np.arctan(drop / length)), length)
    return Scene.outdoors(terrain, assembly.bodies(), terrain.onto(side * rng.uniform(0.15, 0.85, (200, 2))))
