"""A random district: its ground, and what stands on it."""

from collections.abc import Callable
from functools import partial

import numpy as np

from pretraining import plants, structures
from pretraining.ground import Ground
from pretraining.kinds import Kind
from pretraining.noise import field, log_uniform
from pretraining.rays import SIDE, Bodies, Caster
from pretraining.roads import Road, random_roads
from pretraining.site import Part, Site


class District:
    """A square of `SIDE` metres. `hilliness` is about the slope of its ground.

    Attributes:
        bodies: All B parts of all things.
        kind, rough, dark: (B,) each, as in `Part`.
    """

    def __init__(self, hilliness: float, rng: np.random.Generator) -> None:
        self._rng, self._parts = rng, list[Part]()
        self.roads = random_roads(rng)
        self.ground = Ground(self.roads, hilliness, rng)
        self._built = np.zeros((int(SIDE),) * 2, bool)
        self._green, self._busy = log_uniform(rng, 0.3, 2.5), rng.uniform(0.1, 0.9)
        for road in self.roads:
            for sign in (0, 1):
                for plot in range(len(road.sides[sign].start) - 1):
                    self._furnish(road, sign, plot)
        self._grow_wild()
        *shapes, self.kind, self.rough, self.dark = map(np.array, zip(*self._parts, strict=True))
        self.bodies = Bodies(*shapes)
        self.caster = Caster(self.bodies, self.ground.floor, self.ground.grass)

    def _furnish(self, road: Road, sign: int, plot: int) -> None:
        rng, side = self._rng, road.sides[sign]
        start, stop, style = side.start[plot], side.start[plot + 1], side.style[plot]
        gate, bay, front, setback = (
            start + side.drive[plot],
            side.bay[plot],
            side.front[plot],
            side.setback[plot],
        )

        def put(
            thing: Callable[[Site], None],
            along: float,
            out: float,
            turn: float = 0,
            room: float = 0,
            deep: float = 0,
        ) -> None:
            """Build `out` metres from the edge, unless a road is within `room` beside or `deep` behind."""
            x, y, heading = road.place(along, (road.half_width + out) * (1 - 2 * sign))
            if 0 < x < SIDE and 0 < y < SIDE:
                heading += sign * np.pi + turn
                corners = np.array([-room, 0, room]) + 1j * np.array([[0], [deep / 2], [deep]])
                corners = x + 1j * y + corners * np.exp(1j * heading)
                edge = self.ground.edge[self.ground.pixel(corners.real, corners.imag)]
                if edge.min() > min(out - 0.7, 1 + front / 2):
                    thing(self._site(x, y, heading))

        def scatter(thing: Callable[[Site], None], count: float, near: float, far: float) -> None:
            for _ in range(rng.poisson(count)):
                put(thing, rng.uniform(gate, stop), near + rng.random() * (far - near), rng.normal(0, 0.4))

        built = style in ("town", "suburb") and rng.random() < 0.9
        if built:
            length = stop - start if style == "town" else max(5, stop - gate - rng.uniform(1, 6))
            width, height = rng.uniform(7, 15), log_uniform(rng, 2.8, 24 if style == "town" else 8)
            house = partial(structures.house, length=length, width=width, height=height)
            put(house, stop - length / 2, setback, 0, length / 2, width)
            for along in np.arange(stop - length, stop, 0.8):
                for out in np.arange(0, width, 0.8) + road.half_width + setback:
                    x, y, _ = road.place(along, out * (1 - 2 * sign))
                    self._built[int(np.clip(x, 0, SIDE - 1)), int(np.clip(y, 0, SIDE - 1))] = True
            if side.drive[plot] > 2.5 and style == "suburb":
                if rng.random() < 0.5:
                    garage = partial(structures.house, length=side.drive[plot], width=6, height=2.5)
                    put(garage, (start + gate) / 2, setback + rng.uniform(0, 4))
                if rng.random() < self._busy and setback > front + 4:
                    put(structures.vehicle, (start + gate) / 2, front + 2.7, np.pi / 2)
            back = setback + width
            scatter(plants.tree, 1.5 * self._green, back + 2, back + 16)
            scatter(plants.bush, 8 * self._green, back + 1, back + 16)
            scatter(partial(plants.hedge, length=rng.uniform(2, 12)), self._green, back + 1, back + 16)
            scatter(partial(structures.fence, length=rng.uniform(2, 12)), 0.5, back + 1, back + 16)
            scatter(structures.clutter, 2, back, back + 10)
            scatter(structures.shed, 0.5, back + 2, back + 14)

        yard = setback - front if built else 20
        if yard > 1:
            for thing, chance, out in [(structures.fence, 0.5, 0.1), (plants.hedge, 0.45, 0.3)]:
                chance *= 1 if built else 0.5
                if rng.random() < chance:
                    length = stop - gate
                    put(partial(thing, length=length), gate + length / 2, front + out, 0, length / 2)
                if rng.random() < chance * 0.7:
                    length = min(yard + rng.choice([0, 15]), 25)
                    put(partial(thing, length=length), stop - out, front + length / 2, np.pi / 2, length / 2)
            scatter(plants.bush, self._green * min(yard, 8) * rng.uniform(0, 1.2), front + 0.6, front + yard)
            scatter(partial(plants.hedge, length=rng.uniform(1.5, 6)), 0.5 * self._green, front, front + yard)
            scatter(plants.tree, self._green * min(yard, 8) * 0.15, front + 1, front + yard)
            scatter(structures.clutter, 0.8 * built, front, front + yard)
        if style == "country" and side.bank[plot] < 0:
            put(
                partial(structures.guard_rail, length=stop - start),
                (start + stop) / 2,
                0.7,
                0,
                (stop - start) / 2,
            )
        verge = side.verge[plot] - bay
        scatter(
            partial(plants.tree, tallest=14), 1.2 if verge else 0.2, bay + 0.5, bay + max(0.8, verge - 0.4)
        )
        scatter(partial(plants.bush, tallest=1.3), 0.3 * verge * self._green, bay + 0.5, bay + verge)
        scatter(structures.pole, 0.5, bay + 0.3, bay + 0.8)
        scatter(structures.pole, 0.3, front - 0.3, front + 0.5)
        scatter(structures.person, 0.3, bay + 0.3, front + 0.3)
        scatter(structures.clutter, 0.2, front - 0.4, front)

        rows = [(bay / 2, bay > 3.5)] if bay else []
        rows += [(front + 4.5, True), (front + 15, True)] * (style == "car park")
        if not bay and style != "country" and rng.random() < 0.4:
            rows.append((rng.uniform(-1, 0), False))
        for out, across in rows:
            for along in np.arange(gate + 2, stop - 1, 2.7 if across else 5.6):
                if rng.random() < self._busy:
                    turn = across * np.pi / 2 + rng.integers(2) * np.pi + rng.normal(0, 0.04)
                    put(structures.vehicle, along + rng.normal(0, 0.2), out, turn)
        if rng.random() < 0.15 * self._busy:
            put(structures.vehicle, rng.uniform(start, stop), -road.half_width / 2)

    def _grow_wild(self) -> None:
        """Woods and scrub, in patches away from the roads."""
        rng = self._rng
        tallest, cover = rng.uniform(8, 30), field(rng, int(SIDE), 20) + np.log(self._green)
        for thing, count in [
            (partial(plants.tree, tallest=tallest), 450),
            (partial(plants.bush, tallest=3.5), 1500),
        ]:
            for x, y in rng.uniform(0, SIDE, (int(count * rng.uniform(0.2, 1)), 2)):
                at, spot = self.ground.pixel(x, y), (int(x), int(y))
                free = (
                    self.ground.kind[at] == Kind.EARTH and self.ground.edge[at] > 3 and not self._built[spot]
                )
                if free and cover[spot] > rng.normal(0.4, 0.4):
                    thing(self._site(x, y, rng.uniform(0, 7)))

    def _site(self, x: float, y: float, heading: float) -> Site:
        return Site(self._parts, (x, y, self.ground.floor[self.ground.pixel(x, y)]), heading, self._rng)
