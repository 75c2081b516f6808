"""Villages, city quarters and industrial estates: a grid of streets, whose blocks are put to various uses."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

import numpy as np

from fewpoint.core.kinds import Kind
from pretraining.bodies import middles
from pretraining.randomness import log_uniform, pick
from pretraining.scenes.vegetation import places_in
from pretraining.site import Assembly, Site
from pretraining.terrain import Lot, Terrain
from pretraining.things import buildings, outdoor, shrubs, trees


class Settlement:
    """Builds where the terrain is free. Its gardens, plots and terracing have one character throughout."""

    def __init__(self, terrain: Terrain, assembly: Assembly) -> None:
        self._terrain, self._assembly, self._rng = terrain, assembly, assembly.rng
        self._green, self._plot = log_uniform(self._rng, 0.6, 6), log_uniform(self._rng, 12, 32)
        self._stepped = self._rng.random()
        self._gardens, self._parked = list[Lot](), list[Lot]()

    def lay_out(self, radius: float) -> None:
        """Build the blocks whose middles lie within `radius` of a random place."""
        terrain, rng = self._terrain, self._rng
        village = {self._houses: 10, self._hall: 0.7, self._landmark: 0.4, self._park: 1}
        city = {
            self._courtyard: 6,
            self._landmark: 3,
            self._slabs: 2,
            self._hall: 1.5,
            self._square: 1,
            self._park: 0.5,
            self._houses: 1,
        }
        estate = {self._hall: 6, self._square: 1, self._canopies: 2, self._landmark: 1, self._park: 0.5}
        uses, size = [(village, 55), (city, 65), (estate, 85)][rng.choice(3, p=[0.45, 0.38, 0.17])]
        centre = Lot.at(terrain.side * rng.uniform(0.25, 0.75, 2), rng.uniform(0, 7))
        street = rng.uniform(4, 8 if uses is village else 15)
        ends = (np.cumsum(size * rng.uniform(0.55, 1.5, 19) * stretch) for stretch in (1.25, 0.85))
        columns, rows = (list(pairwise(each - each.mean())) for each in ends)
        blocks = []
        for west, east in columns:
            for south, north in rows:
                x, y = (west + east) / 2, (south + north) / 2
                block = centre.part(x, y, east - west - street, north - south - street, rng.normal(0, 0.015))
                beyond = np.abs(np.subtract(block[:2], terrain.side / 2)).max() - terrain.side / 2
                if np.hypot(x, y) < radius and beyond < 25:
                    blocks.append(block)
                    pick(rng, uses)(block)
        for block in blocks:
            self._streets(block, street)
        self._plant_and_park()

    def _streets(self, block: Lot, width: float) -> None:
        for turn, (long, out) in enumerate([(block.length, block.width), (block.width, block.length)]):
            street = block.part(0, 0, 0, 0, turn * np.pi / 2).part(
                0, (out + width) / 2, long + 2 * width, width
            )
            self._terrain.claim(street, Kind.PAVEMENT if width < 5 else Kind.ROAD)
            along = np.arange(-long / 2, long / 2, 5.8)
            self._parked += [
                street.part(x, 1 - width / 2, 0, 0)
                for x in along[self._rng.random(len(along)) < 0.03 * width]
            ]

    def _build(self, lot: Lot, build: Callable[[Site, float, float], None]) -> None:
        """On a levelled pad, or straight into the slope, so that the roof may meet the ground uphill."""
        terrain, rng = self._terrain, self._rng
        if not terrain.is_free(lot):
            if lot.length > 28:  # what a route leaves of a large lot is built on in parts
                for side in (-0.26, 0.26):
                    half = lot.part(side * lot.length, 0, 0.48 * lot.length, lot.width)
                    across = half.part(0, 0, half.width, half.length, np.pi / 2)
                    self._build(half if half.length > half.width else across, build)
            return
        window, outside = terrain.around(lot)
        ground = terrain.floor[window][outside < 0]
        height = float(ground.min() + np.ptp(ground) * rng.uniform(0.3, 0.8))
        if np.ptp(ground) > 20:
            return
        if rng.random() < self._stepped:
            (along, left), (longer, wider) = rng.normal(0, 1.5, 2), rng.uniform(2, 10, 2)
            yard = lot.part(along, left, lot.length + longer, lot.width + wider)
            terrain.level(yard, height, log_uniform(rng, 0.7, 10))
        else:  # no ground comes up through the roof
            terrain.floor[window][outside < 0] = np.minimum(ground, height + 2)
        terrain.claim(lot)
        build(self._assembly.site((lot.x, lot.y, height), lot.heading), lot.length, lot.width)

    def _houses(self, block: Lot) -> None:
        rng, count = self._rng, max(1, round(block.length / self._plot))
        wide = block.length / count
        rows = max(1, round(block.width / self._plot / 1.2))
        crooked = rng.choice([0.02, 0.2])
        for x in middles(count, block.length):
            for y in middles(rows, block.width):
                plot = block.part(x, y, wide, block.width / rows, np.pi * (y > 0))
                length = min(rng.uniform(8, 19), wide - rng.uniform(0, 3))
                width = min(rng.uniform(7, 12), plot.width - 2)
                lot = plot.part(
                    rng.uniform(-0.4, 0.4) * (wide - length),
                    rng.uniform(-0.45, 0.1) * (plot.width - width),
                    length,
                    width,
                    rng.normal(0, crooked),
                )
                if rng.random() < 0.88:
                    self._build(lot, partial(buildings.house, height=log_uniform(rng, 2.6, 9)))
                if rng.random() < 0.5:
                    along, left = rng.uniform(-0.4, 0.4, 2) * (plot.length, plot.width)
                    self._build(plot.part(along, left, 5, 4), lambda site, *_: buildings.shed(site))
                self._boundary(plot)
        self._gardens.append(block)

    def _boundary(self, plot: Lot) -> None:
        """A hedge or a fence along two sides of a plot, leaning with the slope."""
        for edge in (
            plot.part(0, -plot.width / 2, plot.length, 0.5),
            plot.part(plot.length / 2, 0, plot.width, 0.5, np.pi / 2),
        ):
            if self._rng.random() < 0.5 and self._terrain.is_free(edge._replace(width=1.5)):
                start, end = (
                    np.array(self._terrain.base(*edge.part(side * edge.length, 0, 0, 0)[:2]))
                    for side in (-0.5, 0.5)
                )
                site = self._assembly.site((start + end) / 2, edge.heading).at(
                    tilt=np.arctan((start[2] - end[2]) / edge.length)
                )
                (shrubs.hedge if self._rng.random() < 0.65 else outdoor.fence)(site, edge.length)

    def _courtyard(self, block: Lot) -> None:
        self._terrace(block)
        self._build(block.part(0, 0, block.length - 4, block.width - 4), buildings.courtyard_block)
        for base in self._terrain.onto(
            places_in(block.part(0, 0, block.length - 36, block.width - 36), 0.003 * self._green, self._rng)
        ):
            trees.open_grown(self._assembly.site(base))

    def _hall(self, block: Lot) -> None:
        self._terrace(block)
        self._build(self._within(block, 0.55), buildings.hall)
        self._yard(block)

    def _landmark(self, block: Lot) -> None:
        self._terrace(block)
        self._build(self._within(block, 0.85), buildings.landmark)
        self._gardens.append(block)

    def _slabs(self, block: Lot) -> None:
        rng = self._rng
        height = log_uniform(rng, 9, 45)
        for y in np.arange(9 - block.width / 2, block.width / 2 - 6, rng.uniform(22, 45)):
            lot = block.part(0, y, block.length * rng.uniform(0.35, 0.95), rng.uniform(10, 17))
            self._build(lot, partial(buildings.house, height=height * rng.uniform(0.7, 1.2)))
        self._gardens.append(block)

    def _canopies(self, block: Lot) -> None:
        """Long roofs side by side, as over the platforms of a station."""
        rng, base = self._rng, self._terrain.base(block.x, block.y)
        if self._terrain.is_free(block.part(0, 0, block.length - 4, block.width - 4)):
            self._terrain.level(block, base[2], 5)
            self._terrain.claim(block, Kind.BALLAST)
            pitch, cover, height = rng.uniform((10, 0.5, 4.6), (22, 0.9, 10))
            for y in np.arange(pitch / 2 - block.width / 2, block.width / 2 - pitch / 3, pitch):
                site = self._assembly.site(base, block.heading).at(y=y)
                buildings.canopy(site, block.length + 4, cover * pitch, height)
                if rng.random() < 0.5:
                    outdoor.carriage(site.at(y=pitch / 2).apart(), block.length * rng.uniform(0.3, 0.9))

    def _square(self, block: Lot) -> None:
        """Paving at several levels: raised decks, and sunken courts."""
        self._terrace(block)
        for _ in range(self._rng.integers(0, 3)):
            part = self._within(block, 0.2)
            self._terrain.level(
                part,
                self._terrain.base(part.x, part.y)[2] + self._rng.normal(0, 3),
                log_uniform(self._rng, 0.6, 20),
            )
        self._yard(block)

    def _park(self, block: Lot) -> None:
        self._gardens += [block, block]

    def _terrace(self, block: Lot) -> None:
        """A whole block may be levelled, behind retaining walls."""
        if self._rng.random() < self._stepped:
            height = self._terrain.base(block.x, block.y)[2] + self._rng.choice([0, 2.5]) * self._rng.normal()
            self._terrain.level(block, height, log_uniform(self._rng, 1, 20))

    def _yard(self, block: Lot) -> None:
        """Rows of parked cars, and odds and ends, on what is left of a block."""
        rng, terrain = self._rng, self._terrain
        busy = rng.uniform(0, 0.9) ** 2
        for y in np.arange(3 - block.width / 2, block.width / 2 - 2, rng.uniform(7, 12)):
            along = np.arange(2 - block.length / 2, block.length / 2, 2.6)
            bays = (block.part(x, y, 0, 0, np.pi / 2) for x in along[rng.random(len(along)) < busy])
            self._parked += [bay for bay in bays if not terrain.taken[terrain.index(bay.x, bay.y)]]
        bases = terrain.vacant(places_in(block, 0.003, rng))
        self._assembly.scatter(outdoor.clutter, bases, rng.uniform(1, 2.5, len(bases)), variants=3)
        terrain.claim(block, Kind.PARKING)

    def _within(self, block: Lot, least: float) -> Lot:
        size = np.array(block[3:]) * self._rng.uniform(least, 0.97, 2)
        return block.part(*(block[3:] - size) * self._rng.uniform(-0.4, 0.4, 2), *size)

    def _plant_and_park(self) -> None:
        terrain, rng = self._terrain, self._rng
        for thing, density in [
            (trees.open_grown, 0.003 * self._green),
            (shrubs.bush, 0.012 * self._green),
            (outdoor.clutter, 0.004),
            (outdoor.vehicle, 0.0005),
        ]:
            places = [np.empty((0, 2)), *(places_in(garden, density, rng) for garden in self._gardens)]
            bases = terrain.vacant(np.concatenate(places))
            self._assembly.scatter(thing, bases, rng.uniform(0.8, 1.2, len(bases)), variants=24)
        for garden in self._gardens:
            if rng.random() < 0.75:  # woods and scrub may spread into the others
                terrain.claim(garden, Kind.EARTH)
        bays = np.array(self._parked).reshape(-1, 5)
        bays = bays[terrain.holds(bays)]
        at = terrain.index(bays[:, 0], bays[:, 1])
        bays = bays[np.isin(terrain.kind[at], (Kind.ROAD, Kind.PARKING)) & (terrain.slope()[at] < 0.25)]
        self._assembly.scatter(outdoor.vehicle, terrain.onto(bays), 1, bays[:, 2], 16)
