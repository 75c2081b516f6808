"""Where plants grow: stands of trees, scrub, hedgerows and orchards."""

from functools import partial

import numpy as np
from scipy.spatial import cKDTree

from pretraining.bodies import turned, vectors
from pretraining.randomness import log_uniform
from pretraining.site import Assembly
from pretraining.terrain import Lot, Terrain
from pretraining.things import shrubs, trees
from pretraining.things.trees import Species

_MOST_TREES, _MOST_BUSHES = 7000, 15_000


def places_in(lot: Lot, density: float, rng: np.random.Generator) -> np.ndarray:
    """(N, 2) random places, about `density` to the square metre."""
    size = np.maximum(lot[3:], 0)
    local = rng.uniform(-0.5, 0.5, (rng.poisson(density * size.prod()), 2)) * size
    return lot[:2] + local @ turned(lot.heading, 2)[:2, :2].T


def stand(terrain: Terrain, assembly: Assembly, wooded: np.ndarray, finest: float = 0.9) -> None:
    """Trees of one or two species where the map `wooded` holds. Their crowns touch, over an understorey."""
    rng = assembly.rng
    height = log_uniform(rng, 9, 34)
    species = [Species.random(rng, crowded=True) for _ in range(rng.integers(1, 3))]
    apart = max(
        min(height * np.mean([each.spread for each in species]), 8) * rng.uniform(0.55, 1.1),
        terrain.side * (wooded.mean() / _MOST_TREES) ** 0.5,
        2,
    )
    if rng.random() < 0.15:  # a plantation
        places = _grid(terrain, 1.1 * apart, 0.9 * apart, rng)
    else:
        places = rng.uniform(0, terrain.side, (int(2.5 * (terrain.side / apart) ** 2), 2))
        places = np.delete(places, cKDTree(places).query_pairs(0.5 * apart, output_type="ndarray")[:, 1], 0)
    bases = _on(terrain, places, wooded)
    patches = terrain.noise(30, rng)[terrain.index(bases[:, 0], bases[:, 1])]
    scales = np.exp(
        rng.uniform(0.03, 0.15) * patches - np.abs(rng.normal(0, rng.uniform(0.06, 0.35), len(bases)))
    )
    which = (patches + rng.normal(0, 1, len(bases)) > 0) * (len(species) - 1)
    for number, each in enumerate(species):
        own = which == number
        assembly.scatter(
            partial(trees.tree, species=each, height=height, finest=finest), bases[own], scales[own]
        )
    young = _on(terrain, rng.uniform(0, terrain.side, (int(len(places) * 2 * rng.random() ** 2), 2)), wooded)
    sapling = partial(
        trees.tree, species=Species.random(rng, crowded=False), height=0.25 * height, finest=finest
    )
    assembly.scatter(sapling, young, rng.uniform(0.35, 1.5, len(young)), variants=4)


def scrub(terrain: Terrain, assembly: Assembly, where: np.ndarray, density: float) -> None:
    """Bushes, about `density` to the square metre, where the map `where` holds."""
    rng = assembly.rng
    bases = _on(terrain, rng.uniform(0, terrain.side, (int(density * terrain.side**2), 2)), where)[
        :_MOST_BUSHES
    ]
    bush = partial(shrubs.bush, tallest=log_uniform(rng, 1, 5))
    assembly.scatter(
        bush, bases, rng.uniform(0.7, 1.4, len(bases)) * max(1, assembly.spacing**0.5), variants=16
    )


def hedgerow(terrain: Terrain, assembly: Assembly) -> None:
    """A line of bushes and trees, as between fields."""
    rng = assembly.rng
    line = Lot.at(rng.uniform(0, terrain.side, 2), rng.uniform(0, 7), rng.uniform(30, 250), rng.uniform(1, 6))
    for thing, per_metre in [(shrubs.bush, rng.uniform(0.3, 1.2)), (trees.open_grown, rng.uniform(0, 0.2))]:
        bases = terrain.vacant(places_in(line, per_metre / line.width, rng))
        assembly.scatter(thing, bases, rng.uniform(0.9, 1.5, len(bases)), variants=4)


def orchard(terrain: Terrain, assembly: Assembly, where: np.ndarray) -> None:
    """Rows of fruit trees or of vines."""
    rng = assembly.rng
    height = log_uniform(rng, 1.5, 6)
    bases = _on(
        terrain,
        _grid(terrain, 1 + height * rng.uniform(0.9, 1.5), height * rng.uniform(0.6, 1.3), rng),
        where,
    )[:_MOST_TREES]
    species = Species(
        False, rng.uniform(0.2, 0.35), rng.uniform(0.7, 1.1), 0.45, log_uniform(rng, 0.2, 1.5), 1
    )
    assembly.scatter(
        partial(trees.tree, species=species, height=height), bases, rng.uniform(0.85, 1.1, len(bases))
    )


def _grid(terrain: Terrain, between: float, within: float, rng: np.random.Generator) -> np.ndarray:
    x, y = (np.arange(-0.71 * terrain.side, 0.71 * terrain.side, step) for step in (between, within))
    places = (vectors(x[:, None], y, 0).reshape(-1, 3) @ turned(rng.uniform(0, 7), 2))[
        :, :2
    ] + terrain.side / 2
    return (places + rng.normal(0, 0.05 * within, places.shape))[rng.random(len(places)) < 0.95]


def _on(terrain: Terrain, places: np.ndarray, where: np.ndarray) -> np.ndarray:
    return terrain.vacant(places[where[terrain.index(places[:, 0], places[:, 1])]])
