"""The ground of a district: hills, and on them roads, kerbs, pavements and banks."""

import numpy as np

from fewpoint.core.kinds import Kind
from pretraining.scenes import relief
from pretraining.scenes.roads import Road
from pretraining.terrain import Terrain


def pave(terrain: Terrain, roads: list[Road], slope: float, rng: np.random.Generator) -> np.ndarray:
    """Shape the terrain. Returns a map of the distance out from the nearest road, negative on one."""
    frames = [road.frame(terrain.x, terrain.y) for road in roads]
    edges = np.stack([np.abs(left) - road.half_width for road, (_, left) in zip(roads, frames, strict=True)])
    corner, nearest, edge = rng.uniform(0.5, 3), edges.argmin(0), edges.min(0)
    edge -= corner * np.log(np.exp((edge - edges) / corner).sum(0))  # rounds the junctions
    for number, (road, (along, left)) in enumerate(zip(roads, frames, strict=True)):
        for sign in (0, 1):
            own = (nearest == number) & ((left < 0) == sign)
            terrain.floor[own], terrain.kind[own] = _cross_section(
                road, sign, along[own], edge[own], terrain.pixel, rng
            )

    wild, (east, north) = np.clip((edge - 3) / 15, 0, 1), rng.normal(0, slope, 2).tolist()
    terrain.floor += east * terrain.x + north * terrain.y + 12 * slope * terrain.noise(60, rng)
    terrain.floor += (0.01 + wild * (0.03 + 2 * slope)) * terrain.noise(7, rng)
    scarps = np.tanh(rng.uniform(5, 30) * terrain.noise(20, rng))
    terrain.floor += wild * 8 * slope * rng.random() * scarps
    relief.roughen(terrain, rng)
    return edge


def _cross_section(
    road: Road, sign: int, along: np.ndarray, edge: np.ndarray, pixel: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The height and kind of the ground at these places on one side of a road."""
    side = road.sides[sign]
    plot = side.plot_at(along)
    bay, front, kerb = side.bay[plot], side.front[plot], side.kerb[plot]
    yard = np.maximum(edge - front, 0)
    drive = (along - side.start[plot] < side.drive[plot]) & (edge < side.setback[plot] + 4)
    paved_yard = (rng.random(len(side.start)) < np.where(side.style == "town", 0.5, 0.1))[plot]

    kind = np.full(len(edge), Kind.EARTH, np.uint8)
    kind[(side.style == "car park")[plot] & (yard > 1.5) & (yard < 18)] = Kind.PARKING
    kind[drive | ((edge > side.verge[plot]) & (edge < np.where(paved_yard, side.setback[plot], front)))] = (
        Kind.PAVEMENT
    )
    kind[edge < bay] = Kind.PARKING
    kind[edge < 0] = Kind.ROAD

    height = (
        road.camber * np.clip(-edge, 0, road.half_width) * np.clip(1 + edge / road.half_width / 2, 0.5, 1)
    )
    height += rng.uniform(0, 0.04) * (edge > 0) + rng.uniform(0, 0.03) * np.clip(edge, 0, 4)
    height += np.where(drive, 0.3 * kerb, kerb) * np.clip((edge - bay) / pixel + 0.5, 0, 1)
    height += np.where(drive, 0.7 * kerb, 0) * np.clip(edge - bay, 0, 1)
    height += side.bank[plot] * np.minimum(yard, rng.uniform(2, 12)) * np.clip(2 - edge / 20, 0, 1)
    height += (
        (kind == Kind.EARTH)
        * (rng.random(len(side.start)) ** 5 * 0.4 * (side.style != "country"))[plot]
        * (yard > 0)
        * (yard < 15)
    )
    ditch = rng.uniform(0, 0.6) * (rng.random() < 0.4) * (side.style == "country")[plot]
    return height - ditch * np.clip(1 - np.abs(yard - 2.5) / 1.5, 0, 1), kind
