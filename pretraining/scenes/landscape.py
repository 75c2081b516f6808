"""A stretch of country or of a city, as a survey from the air covers it."""

import numpy as np

from fewpoint.core.kinds import Kind
from pretraining.randomness import log_uniform, pick
from pretraining.scene import Scene
from pretraining.scenes import relief, vegetation
from pretraining.scenes.routes import TRACK, Route
from pretraining.scenes.settlement import Settlement
from pretraining.site import Assembly
from pretraining.terrain import Lot, Terrain
from pretraining.things import outdoor, power_lines


def landscape(side: float, spacing: float, rng: np.random.Generator, *, wired: float = 0.15) -> Scene:
    """Landforms first, and on them routes, a settlement, power lines and plants, each where there is room.

    `wired` is the chance of a power line.
    """
    terrain, assembly = Terrain(side, 640), Assembly(spacing, rng)
    slope = log_uniform(rng, *pick(rng, {(0.004, 0.04): 3, (0.04, 0.2): 3, (0.2, 0.8): 4}))
    _landforms(terrain, slope, rng)
    standpoints = _routes(terrain, assembly, slope)
    if rng.random() < 0.7:
        Settlement(terrain, assembly).lay_out(max(90, min(side, 330) * rng.uniform(0.3, 1.2)))
    if rng.random() < wired:
        _overhead_line(terrain, assembly)
    banks = (terrain.kind <= Kind.PAVEMENT) & (terrain.slope() > 0.45)
    terrain.kind[banks], terrain.taken[banks] = Kind.EARTH, False
    relief.roughen(terrain, rng)
    _plants(terrain, assembly, slope)
    return Scene.outdoors(terrain, assembly.bodies(), standpoints)


def _landforms(terrain: Terrain, slope: float, rng: np.random.Generator) -> None:
    relief.hills(terrain, slope, rng)
    if slope > 0.06 and rng.random() < 0.45:
        relief.terraces(terrain, slope, rng)
    for landform, chance in [
        (relief.cliff, 0.15 + 0.5 * slope),
        (relief.earthwork, 0.4),
        (relief.quarry, 0.15),
        (relief.lake, 0.07),
    ]:
        if rng.random() < chance:
            landform(terrain, rng)


def _routes(terrain: Terrain, assembly: Assembly, slope: float) -> np.ndarray:
    """Perhaps a river, and then roads and railways that cross it. Returns standpoints along the last."""
    rng, heading = assembly.rng, assembly.rng.uniform(0, 7)
    if slope < 0.25 and rng.random() < 0.16:
        Route(terrain, min(log_uniform(rng, 2, 30), terrain.side / 6), heading, rng).flood()
    for _ in range(1 + rng.binomial(2, min(terrain.side / 700, 0.4))):
        heading += rng.uniform(0.6, 2.5)
        if slope < 0.3 and rng.random() < 0.25:
            tracks = pick(rng, {1: 3, 2: 4, 4: 1, 7: terrain.side / 400})
            route = Route(terrain, 0.4 + tracks * TRACK / 2, heading, rng)
            route.grade(assembly, Kind.BALLAST, 80)
            route.add_tracks(assembly)
        else:
            half_width = 1.3 + log_uniform(rng, 0.3, min(11, terrain.side / 25))
            route = Route(terrain, half_width, heading, rng)
            route.grade(assembly, Kind.ROAD, half_width * rng.uniform(2, 8))
            route.add_traffic(assembly)
    return route.standpoints


def _overhead_line(terrain: Terrain, assembly: Assembly) -> None:
    """A line with one support on the map, in a corridor that is kept clear of trees."""
    rng = assembly.rng
    height = log_uniform(rng, 20, 60) if rng.random() < 0.8 else 0
    span = max(40, height * rng.uniform(5, 8))
    line = Lot.at(
        terrain.side * rng.uniform(0.2, 0.8, 2), rng.uniform(0, 7), 3 * terrain.side, 4 + 0.5 * height
    )
    count = int(terrain.side / span) + 1
    bases = terrain.onto(np.array([line.part(span * k, 0, 0, 0)[:2] for k in range(-count, count + 1)]))
    if height:
        power_lines.transmission_line(assembly, bases, height)
    else:
        power_lines.pole_line(assembly, bases)
    window, outside = terrain.around(line)
    terrain.taken[window] |= (outside < 0) & (terrain.noise(6, rng)[window] < 1)


def _plants(terrain: Terrain, assembly: Assembly, slope: float) -> None:
    """Woods mostly favour steep ground, and scrub grows along their edges."""
    rng = assembly.rng
    steep = np.minimum(terrain.slope(), 0.8)
    cover = (
        terrain.noise(log_uniform(rng, 25, 120), rng)
        + 0.3 * terrain.noise(8, rng)
        + rng.uniform(-1.5, 3) * steep
        + rng.normal(slope - 1, 0.8)
    )
    cover[terrain.kind == Kind.ROCK] -= 2
    vegetation.stand(terrain, assembly, cover > 0.3, finest=1.2)
    vegetation.scrub(terrain, assembly, cover > rng.uniform(-0.7, 0.3), log_uniform(rng, 0.015, 0.3))
    vegetation.scrub(terrain, assembly, cover < 0, log_uniform(rng, 0.0002, 0.005))
    for _ in range(rng.poisson(terrain.side / 80)):
        vegetation.hedgerow(terrain, assembly)
    fields = (terrain.noise(70, rng) > 0.5) & (cover < 0)
    if rng.random() < 0.2:
        vegetation.orchard(terrain, assembly, fields)
    elif rng.random() < 0.2:  # a standing crop
        terrain.grass[fields & ~terrain.taken] = log_uniform(rng, 0.3, 2.2)
    rocks = terrain.onto(rng.uniform(0, terrain.side, (1500, 2)))
    assembly.scatter(
        outdoor.boulder, rocks[terrain.kind[terrain.index(rocks[:, 0], rocks[:, 1])] == Kind.ROCK][:150]
    )
