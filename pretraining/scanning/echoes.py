"""What a ray brings back: lost, noisy and repeated echoes."""

from typing import NamedTuple

import numpy as np

from fewpoint.core.kinds import STUFF, Kind
from pretraining.bodies import directions
from pretraining.randomness import log_uniform
from pretraining.rays import GROUND, NOTHING, Caster
from pretraining.scene import Scan, Scene

TALL_GRASS = 0.2
"""An echo from higher up in the grass than this is a herb, unless the beam is wider still."""
_MOST_ECHOES = 6


class Beam(NamedTuple):
    """How a scanner meets things.

    Attributes:
        reach: How far it gets into leaves, against a thin beam.
        passing: The share of pulses that go on after an echo from sparse leaves.
        dead_zone: How soon after one echo the next can be told apart, in metres.
        footprint: Its width, in metres. It notices thinner things that it only grazes.
        gain: How well it does so. At 0 it never sees them.
        blind: The shortest range that it measures.
    """

    reach: float = 1.0
    passing: float = 0.0
    dead_zone: float = 0.8
    footprint: float = 0.0
    gain: float = 1.0
    blind: float = 0.3


class Tracer:
    """Sends one scanner's rays into a scene."""

    def __init__(self, scene: Scene, beam: Beam, rng: np.random.Generator) -> None:
        self.scene, self.rng, self._beam, bodies = scene, rng, beam, scene.bodies
        sizes = 2 * np.linalg.norm(bodies.axes, axis=1)
        girth = np.sort(sizes)[:, 1]
        thin = (girth < beam.footprint) & (bodies.depth == 0)
        gain = beam.gain * np.where(np.isin(bodies.kind, (Kind.WIRE, Kind.PYLON)), 4, 1)
        cover = np.where(thin, np.minimum(gain * girth / max(beam.footprint, 1e-9), 0.95), 1)
        axes = bodies.axes * np.where(thin[:, None], np.maximum(beam.footprint / sizes, 1), 1)[:, None]
        self._caster = Caster(
            scene.terrain, bodies._replace(axes=axes, depth=beam.reach * bodies.depth), cover
        )
        onward = np.where(thin, beam.passing > 0, beam.passing * np.tanh(3 * bodies.depth))
        # Each has a last entry for `GROUND`.
        self._onward, self._rough, self._dark, self._kind, self._instance = (
            np.append(column, 0)
            for column in (onward, bodies.rough, bodies.dark, bodies.kind, bodies.instance)
        )
        self._grazing, self._lost = rng.uniform(0.02, 0.06), rng.uniform(0, 0.25) ** 2
        self._glint = log_uniform(rng, 0.05, 0.8)

    def stations(self, count: int, height: float, clearance: float) -> np.ndarray:
        """(count, 3) places `height` above standpoints, with `clearance` all round them where possible."""
        places = self.rng.choice(self.scene.standpoints, 8 * count + 16) + np.array([0, 0, height])
        around = directions(np.arange(24) * 2.4, np.linspace(-0.7, 0.3, 24))
        distance, _ = self._caster.cast(
            places.repeat(len(around), 0), np.tile(around, (len(places), 1)), self.rng
        )
        room = np.minimum(distance, clearance).reshape(len(places), -1).mean(1)
        return places[np.argsort(-room, kind="stable")[:count]]

    def trace(
        self, origin: np.ndarray, direction: np.ndarray, error: float | np.ndarray = 0
    ) -> tuple[Scan, np.ndarray]:
        """The echoes of rays, each with its `error` of range, and the ray of each. First echoes lead."""
        origin, rng = np.broadcast_to(origin, direction.shape), self.rng
        ray, error = np.arange(len(direction)), np.broadcast_to(error, len(direction))
        travelled, deaf_until, found = np.zeros(len(ray)), np.full(len(ray), self._beam.blind), []
        for _ in range(_MOST_ECHOES):
            distance, hit = self._caster.cast(
                origin[ray] + travelled[ray, None] * direction[ray], direction[ray], rng
            )
            travelled[ray] += distance + 1e-4
            ray, hit = ray[hit != NOTHING], hit[hit != NOTHING]
            echoes = self._echoes(
                origin[ray] + travelled[ray, None] * direction[ray], direction[ray], hit, error[ray]
            )
            heard = (travelled[ray] > deaf_until[ray]) & (
                rng.random(len(ray)) > self._losses(echoes.kind, direction[ray], hit)
            )
            deaf_until[ray[heard]] = travelled[ray[heard]] + self._beam.dead_zone
            found.append((echoes.subset(heard), ray[heard]))
            ray = ray[rng.random(len(ray)) < np.where(heard, self._onward[hit], self._onward[hit] > 0)]
            if not len(ray):
                break
        scans, rays = zip(*found, strict=True)
        return Scan.joined(scans), np.concatenate(rays)

    def _echoes(self, xyz: np.ndarray, direction: np.ndarray, hit: np.ndarray, error: np.ndarray) -> Scan:
        terrain, rng, kind, ground = self.scene.terrain, self.rng, self._kind[hit], hit == GROUND
        at = terrain.index(xyz[ground, 0], xyz[ground, 1])
        tall = max(TALL_GRASS, self._beam.footprint)
        in_grass = np.minimum(terrain.grass[at], xyz[ground, 2] - terrain.height(xyz[ground])) > tall
        kind[ground] = np.where(in_grass, Kind.HERB, terrain.kind[at])
        rough, error = np.flatnonzero(self._rough[hit]), error.astype(float)
        error[rough] += self._rough[hit[rough]] * (
            _bumps(xyz[rough], hit[rough]) + rng.normal(0, 0.3, len(rough))
        )
        glass = np.flatnonzero((kind == Kind.WINDOW) & (np.abs(direction[:, 2]) < 0.7))
        error[glass] += (rng.random(len(glass)) < 0.3) * (1 + 2 * (hit[glass] * 0.618 % 1))  # the room behind
        xyz = xyz + error[:, None] * direction
        instance = np.where(STUFF[kind], 0, self._instance[hit]).astype(np.int32)
        return Scan(xyz, kind.astype(np.uint8), xyz[:, 2] - terrain.height(xyz), instance)

    def _losses(self, kind: np.ndarray, direction: np.ndarray, hit: np.ndarray) -> np.ndarray:
        """Dark things lose echoes, as do paving at a grazing angle and water at any but a steep one."""
        steepness, lost = np.square(direction[:, 2]), self._dark[hit] + self._lost
        lost += (kind <= Kind.PAVEMENT) / (1 + np.square(steepness / self._grazing**2))
        water = kind == Kind.WATER
        lost[water] += 1 - np.exp((steepness[water] - 1) / self._glint**2)
        return lost


def _bumps(xyz: np.ndarray, body: np.ndarray) -> np.ndarray:
    """A smooth relief of about unit spread. Each body's has a grain of its own."""
    x, y, z = (xyz * (3 + 12 * (body * 0.414 % 1))[:, None]).T.astype(np.float32)
    return np.sin(x + 2 * np.sin(0.7 * y + z)) + np.sin(1.1 * z + y + 2 * np.sin(0.6 * x - 0.8 * z))
