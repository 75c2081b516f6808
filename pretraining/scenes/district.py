"""A district, in the detail that shows from the street: roads lined with houses, gardens and parked cars."""

from functools import partial

import numpy as np

from fewpoint.core.kinds import Kind
from pretraining.randomness import log_uniform
from pretraining.scene import Scene
from pretraining.scenes import vegetation
from pretraining.scenes.roads import Road, random_roads
from pretraining.scenes.streets import pave
from pretraining.site import Assembly, Site, Thing
from pretraining.terrain import Lot, Terrain
from pretraining.things import buildings, outdoor, power_lines, shrubs, trees

_PIXEL = 0.14


def district(side: float, spacing: float, rng: np.random.Generator) -> Scene:
    """Its standpoints run along the first road. Only a district to be seen from the air may be steep."""
    terrain, assembly = Terrain(side, int(side / _PIXEL)), Assembly(spacing, rng)
    roads, steepest = random_roads(side, rng), 0.2 if spacing > 0.12 else 0.04
    plots = _Plots(terrain, assembly, pave(terrain, roads, log_uniform(rng, 0.003, steepest), rng))
    for road in roads:
        for sign in (0, 1):
            for plot in range(len(road.sides[sign].start) - 1):
                plots.furnish(road, sign, plot)
        if rng.random() < 0.25:
            along = np.arange(-0.7 * side - rng.uniform(0, 30), 0.7 * side + 40, rng.uniform(25, 40))
            power_lines.pole_line(
                assembly, _along(terrain, road, along, rng.choice([-1, 1]) * (road.half_width + 1))
            )
    plots.grow_wild()
    lane = _along(
        terrain,
        roads[0],
        np.arange(-0.3 * side, 0.3 * side),
        rng.uniform(-0.6, 0.6) * (roads[0].half_width - 1),
    )
    return Scene.outdoors(terrain, assembly.bodies(), lane)


def _along(terrain: Terrain, road: Road, along: np.ndarray, left: float) -> np.ndarray:
    return terrain.onto(np.column_stack(road.place(along, left)[:2]))


class _Plots:
    """Builds and plants beside the roads. `edge` maps the distance out from the nearest."""

    def __init__(self, terrain: Terrain, assembly: Assembly, edge: np.ndarray) -> None:
        self._terrain, self._assembly, self._edge, self._rng = terrain, assembly, edge, assembly.rng
        self._green, self._busy = log_uniform(self._rng, 0.3, 2.5), self._rng.uniform(0.1, 0.9)

    def furnish(self, road: Road, sign: int, plot: int) -> None:
        rng, terrain, side = self._rng, self._terrain, road.sides[sign]
        start, stop, style = side.start[plot], side.start[plot + 1], side.style[plot]
        gate = start + side.drive[plot]
        bay = side.bay[plot]
        front = side.front[plot]
        setback = side.setback[plot]

        if (
            np.abs(np.array(road.place((start + stop) / 2, 0)[:2]) - terrain.side / 2).max()
            > terrain.side / 2 + 35
        ):
            return

        def put(
            thing: Thing, along: float, out: float, turn: float = 0, room: float = 0, deep: float = 0
        ) -> None:
            """Build `out` metres from the edge, unless a road is within `room` beside or `deep` behind."""
            x, y, heading = road.place(along, (road.half_width + out) * (1 - 2 * sign))
            if 0 < x < terrain.side and 0 < y < terrain.side:
                heading += sign * np.pi + turn
                corners = np.array([-room, 0, room]) + 1j * np.array([[0], [deep / 2], [deep]])
                corners = x + 1j * y + corners * np.exp(1j * heading)
                edge = self._edge[terrain.index(corners.real, corners.imag)]
                if edge.min() > min(out - 0.7, 1 + front / 2):
                    thing(self._assembly.site(terrain.base(x, y), heading))

        def scatter(thing: Thing, count: float, near: float, far: float) -> None:
            for _ in range(rng.poisson(count)):
                put(thing, rng.uniform(gate, stop), near + rng.random() * (far - near), rng.normal(0, 0.4))

        built = style in ("town", "suburb") and rng.random() < 0.9
        if built:
            length = stop - start if style == "town" else max(5, stop - gate - rng.uniform(1, 6))
            width, height = rng.uniform(7, 15), log_uniform(rng, 2.8, 24 if style == "town" else 8)
            put(
                partial(self._house, length=length, width=width, height=height),
                stop - length / 2,
                setback,
                0,
                length / 2,
                width,
            )
            if side.drive[plot] > 2.5 and style == "suburb":
                if rng.random() < 0.5:
                    garage = partial(self._house, length=side.drive[plot], width=6, height=2.5)
                    put(garage, (start + gate) / 2, setback + rng.uniform(0, 4))
                if rng.random() < self._busy and setback > front + 4:
                    put(outdoor.vehicle, (start + gate) / 2, front + 2.7, np.pi / 2)
            back = setback + width
            scatter(trees.open_grown, 1.5 * self._green, back + 2, back + 16)
            scatter(shrubs.bush, 8 * self._green, back + 1, back + 16)
            scatter(partial(shrubs.hedge, length=rng.uniform(2, 12)), self._green, back + 1, back + 16)
            scatter(partial(outdoor.fence, length=rng.uniform(2, 12)), 0.5, back + 1, back + 16)
            scatter(outdoor.clutter, 2, back, back + 10)
            scatter(buildings.shed, 0.5, back + 2, back + 14)

        yard = setback - front if built else 20
        if yard > 1:
            for thing, chance, out in [(outdoor.fence, 0.5, 0.1), (shrubs.hedge, 0.45, 0.3)]:
                chance *= 1 if built else 0.5
                if rng.random() < chance:
                    length = stop - gate
                    put(partial(thing, length=length), gate + length / 2, front + out, 0, length / 2)
                if rng.random() < chance * 0.7:
                    length = min(yard + rng.choice([0, 15]), 25)
                    put(partial(thing, length=length), stop - out, front + length / 2, np.pi / 2, length / 2)
            scatter(shrubs.bush, self._green * min(yard, 8) * rng.uniform(0, 1.2), front + 0.6, front + yard)
            scatter(partial(shrubs.hedge, length=rng.uniform(1.5, 6)), 0.5 * self._green, front, front + yard)
            scatter(trees.open_grown, self._green * min(yard, 8) * 0.15, front + 1, front + yard)
            scatter(outdoor.clutter, 0.8 * built, front, front + yard)
        if style == "country" and side.bank[plot] < 0:
            put(
                partial(outdoor.guard_rail, length=stop - start),
                (start + stop) / 2,
                0.7,
                0,
                (stop - start) / 2,
            )
        verge = side.verge[plot] - bay
        scatter(
            partial(trees.open_grown, tallest=14),
            1.2 if verge else 0.2,
            bay + 0.5,
            bay + max(0.8, verge - 0.4),
        )
        scatter(partial(shrubs.bush, tallest=1.3), 0.3 * verge * self._green, bay + 0.5, bay + verge)
        scatter(outdoor.pole, 0.5, bay + 0.3, bay + 0.8)
        scatter(outdoor.pole, 0.3, front - 0.3, front + 0.5)
        scatter(outdoor.person, 0.2, bay + 0.3, front + 0.3)
        scatter(outdoor.bicycle, 0.15, bay + 0.3, front + 0.3)
        scatter(outdoor.clutter, 0.2, front - 0.4, front)

        rows = [(bay / 2, bay > 3.5)] if bay else []
        rows += [(front + 4.5, True), (front + 15, True)] * (style == "car park")
        if not bay and style != "country" and rng.random() < 0.4:
            rows.append((rng.uniform(-1, 0), False))
        for out, across in rows:
            for along in np.arange(gate + 2, stop - 1, 2.7 if across else 5.6):
                if rng.random() < self._busy:
                    turn = across * np.pi / 2 + rng.integers(2) * np.pi + rng.normal(0, 0.04)
                    put(outdoor.vehicle, along + rng.normal(0, 0.2), out, turn)
        if rng.random() < 0.15 * self._busy:
            put(outdoor.vehicle, rng.uniform(start, stop), -road.half_width / 2)

    def grow_wild(self) -> None:
        """Woods and scrub, in patches away from the roads."""
        terrain, rng = self._terrain, self._rng
        cover = terrain.noise(20, rng) + np.log(self._green)
        terrain.taken |= (terrain.kind != Kind.EARTH) | (self._edge < 3)
        vegetation.stand(terrain, self._assembly, (cover > 0.7) & (self._edge > 6), finest=1.1)
        vegetation.scrub(terrain, self._assembly, cover > 0.2, rng.uniform(0.02, 0.1))

    def _house(self, front: Site, length: float, width: float, height: float) -> None:
        site = front.at(y=width / 2)
        window, outside = self._terrain.around(
            Lot.at(site.base, np.arctan2(site.frame[1, 0], site.frame[0, 0]), length, width)
        )
        floor, inside = self._terrain.floor[window], outside < 0
        floor[inside] = np.minimum(floor[inside], site.base[2] + 2)  # no slope comes up through the roof
        self._terrain.taken[window] |= inside
        buildings.house(site, length, width, height)
