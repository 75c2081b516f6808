"""Rivers, roads and railways across a landscape: cuttings, embankments, and bridges where they cross."""

from functools import partial

import numpy as np
from scipy.ndimage import distance_transform_edt, gaussian_filter1d, maximum_filter1d

from fewpoint.core.kinds import Kind
from pretraining.bodies import BOX, CYLINDER, vectors
from pretraining.randomness import log_uniform
from pretraining.scenes.roads import Arc
from pretraining.site import Assembly, Site
from pretraining.terrain import Terrain
from pretraining.things import outdoor
from pretraining.things.power_lines import string

GAUGE, TRACK = 1.5, 4.5
"""Between the middles of a track's rails, and between those of two tracks."""


class Route:
    """A strip along a random arc through the terrain, with a station every metre.

    Attributes:
        line: (K, 3), the middle of the strip. It follows the ground until the route is graded.
    """

    def __init__(self, terrain: Terrain, half_width: float, heading: float, rng: np.random.Generator) -> None:
        self._terrain, self._rng, self._half_width = terrain, rng, half_width
        radius = float(rng.choice([-1, 1]) * max(terrain.side, 200) * log_uniform(rng, 0.7, 15))
        arc, reach = Arc(terrain.side * rng.uniform(0.2, 0.8, 2), heading, radius), int(1.25 * terrain.side)
        x, y, self._heading = arc.place(np.arange(-reach, reach + 1.0), 0)
        self.line = terrain.onto(np.column_stack([x, y]))
        along, left = arc.frame(terrain.x, terrain.y)
        self._station, self._outside = np.clip(along + reach, 0, 2 * reach), np.abs(left) - half_width
        self._on_map = np.flatnonzero(terrain.holds(self.line))

    @property
    def standpoints(self) -> np.ndarray:
        return self.line[self._on_map]

    def flood(self) -> None:
        """Make it a river, with uneven banks or between quays."""
        terrain, rng = self._terrain, self._rng
        has_quays = rng.random() < 0.25
        level = float(np.quantile(self.standpoints[:, 2], 0.15) - rng.uniform(0.3, 3))
        outside = self._outside + (not has_quays) * 0.25 * self._half_width * terrain.noise(
            4 * self._half_width, rng
        )
        bank = np.maximum(outside, 0)
        bank = np.minimum(bank * (15 if has_quays else rng.uniform(0.3, 1.2)), 4 + bank * rng.uniform(0.4, 1))
        np.minimum(terrain.floor, level + bank, out=terrain.floor)
        np.maximum(
            terrain.floor, level + np.minimum(bank, 0.4) - 0.3 * np.maximum(outside - 4, 0), out=terrain.floor
        )
        wet = outside < 0
        terrain.floor[wet], terrain.kind[wet], terrain.taken[wet] = level, Kind.WATER, True

    def grade(self, assembly: Assembly, kind: Kind, stiffness: float) -> None:
        """Smooth it over `stiffness` metres, cut and fill to suit, and bridge water, routes and valleys."""
        terrain, rng, ground = self._terrain, self._rng, self.line[:, 2].copy()
        at, stations = terrain.index(*self.line[:, :2].T), np.arange(len(ground))
        is_wet = terrain.kind[at] == Kind.WATER
        crosses = (
            is_wet | np.isin(terrain.kind[at], (Kind.ROAD, Kind.BALLAST)) & (rng.random() < 0.55)
        ) & terrain.holds(self.line)
        crosses = maximum_filter1d(crosses, 2 * int(self._half_width + rng.uniform(1, 12)) + 1)
        height = gaussian_filter1d(ground, stiffness, mode="nearest") + rng.choice(
            [0, 0, 0.5, 1]
        ) * rng.normal(1, 3)
        if crosses.any():
            needed = ground[crosses] + (rng.uniform(2, 8) if is_wet.any() else rng.uniform(5, 8))
            ramps = (needed - rng.uniform(0.03, 0.09) * np.abs(stations[:, None] - stations[crosses])).max(1)
            height = gaussian_filter1d(np.maximum(height, ramps), 8, mode="nearest")
        spans = crosses | (height - ground > rng.uniform(8, 25))
        self.line[:, 2] = height
        level, ashore = (
            np.interp(self._station, stations, each).astype(np.float32)
            for each in (height, distance_transform_edt(spans))
        )
        batter = rng.uniform(0.5, 1.1) if rng.random() < 0.85 else 8
        slack = batter * np.maximum(self._outside - 0.7, 0) + np.maximum(self._outside - 25, 0)
        filled = np.maximum(terrain.floor, level - slack - rng.uniform(0.7, 6) * ashore)
        kept = np.isin(terrain.kind, (Kind.WATER, Kind.ROAD, Kind.BALLAST)) & (
            (ashore > 0) | (self._outside > 0)
        )
        np.copyto(terrain.floor, np.minimum(filled, level + slack), where=~kept)
        terrain.kind[(self._outside < 0) & (ashore == 0)] = kind
        terrain.taken |= self._outside < 1
        for start, stop in np.flatnonzero(np.diff(np.r_[False, spans, False])).reshape(-1, 2):
            self._bridge(assembly.site(), np.arange(max(start - 2, 0), min(stop + 2, len(spans))), ground)

    def add_traffic(self, assembly: Assembly) -> None:
        """Vehicles, lamps and guard rails."""
        rng = self._rng
        for side in (-1, 1):
            at = self._on_map[::7]
            at = at[rng.random(len(at)) < rng.uniform(0, 0.25)]
            assembly.scatter(
                outdoor.vehicle, self._beside(at, side * self._half_width / 2), 1, self._heading[at]
            )
            at = self._on_map[:: rng.integers(25, 60)] if rng.random() < 0.3 else at[:0]
            assembly.scatter(
                outdoor.pole,
                self._beside(at, side * (self._half_width + 0.4)),
                1,
                self._heading[at] + (side < 0) * np.pi,
                1,
            )
            if rng.random() < 0.25:
                rail = self._beside(self._on_map[::4], side * self._half_width, 0.6)
                assembly.site().rods(Kind.FENCE, rail[:-1], rail[1:], 0.1, BOX, flat=3)

    def add_tracks(self, assembly: Assembly) -> None:
        """Rails on sleepers, trains, and perhaps a contact wire on masts."""
        rng, at = self._rng, self._on_map
        count, is_wired = max(1, int(2 * self._half_width / TRACK)), rng.random() < 0.6
        for left in (np.arange(count) - (count - 1) / 2) * TRACK:
            for side in (-0.5, 0.5):
                rail = self._beside(at[::3], left + side * GAUGE, 0.13)
                assembly.site().rods(Kind.RAIL, rail[:-1], rail[1:], 0.08, BOX, flat=2.2)
            if assembly.spacing < 0.25:
                left_end, right_end = (
                    self._beside(np.arange(at[0], at[-1], 0.6), left + side) for side in (-1.3, 1.3)
                )
                assembly.site().rods(Kind.BALLAST, left_end, right_end, 0.26, BOX, flat=0.35)
            if rng.random() < 0.25:
                length = int(rng.integers(14, 27))
                train = at[rng.integers(len(at)) :: length][: rng.integers(1, 9)]
                assembly.scatter(
                    partial(outdoor.carriage, length=length),
                    self._beside(train, left),
                    1,
                    self._heading[train],
                    1,
                )
            if is_wired:
                masts = np.arange(at[0] % 45, len(self.line), 45)
                sites = [
                    assembly.site(base, heading)
                    for base, heading in zip(self._beside(masts, left), self._heading[masts], strict=True)
                ]
                for site in sites:
                    site.add(
                        Kind.POLE,
                        [(0, TRACK / 2, -0.5), (0, TRACK / 4, 6.8)],
                        [(0.25, 0.25, 8.5), (0.08, TRACK / 2, 0.08)],
                    )
                string(sites, np.array([[[0, 0, 5.5]]]), 0.03, 0.014)
                string(sites, np.array([[[0, 0, 6.9]]]), 0.9, 0.012)

    def _beside(self, stations: np.ndarray, left: float, up: float = 0) -> np.ndarray:
        x, y, z, heading = (
            np.interp(stations, np.arange(len(self.line)), each) for each in (*self.line.T, self._heading)
        )
        return vectors(x - left * np.sin(heading), y + left * np.cos(heading), z + up)

    def _bridge(self, site: Site, stations: np.ndarray, ground: np.ndarray) -> None:
        """A deck with parapets, on piers, and now and then under a pair of arches."""
        rng, half = self._rng, self._half_width + 0.5
        knots, thick = np.linspace(stations[0], stations[-1], len(stations) // 3 + 2), rng.uniform(0.5, 1.6)
        deck = self._beside(knots, 0, -thick / 2)
        site.rods(
            Kind.BRIDGE,
            deck[:-1],
            deck[1:] + 0.06 * np.diff(deck, axis=0),
            2 * half,
            BOX,
            flat=thick / 2 / half,
        )
        depth, rise = rng.choice([0, 0.3]), (rng.random() < 0.15) * min(0.18 * len(stations), 18)
        for side in (-half, half):
            edge = self._beside(knots, side, 0.5)
            site.rods(Kind.BRIDGE, edge[:-1], edge[1:], 0.2, BOX, flat=5.5, depth=depth)
            if rise:
                arch = edge + vectors(0, 0, rise * (1 - np.linspace(-1, 1, len(edge)) ** 2))
                site.tube(Kind.BRIDGE, arch, 0.7)
                site.rods(Kind.BRIDGE, edge, arch, 0.12)
        shape, wide = (BOX, CYLINDER)[rng.integers(2)], rng.uniform(0.3, 1.7) * half
        for station in stations[: -5 : rng.integers(12, 35)][1:]:
            top = self.line[station] - (0, 0, thick / 2)
            tall = abs(self.line[station, 2] - ground[station]) + 3
            site.at(*top, turn=self._heading[station]).add(
                Kind.BRIDGE, (0, 0, -tall), (1.2, wide, tall), shape
            )
