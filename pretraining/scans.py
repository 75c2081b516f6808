"""The simulator's entry point: a scan of a random scene by a random scanner, from a seed."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from pretraining.randomness import log_uniform, pick
from pretraining.scanning import airborne, depth_cameras, mobile, photogrammetry
from pretraining.scanning.processing import nearest
from pretraining.scanning.tripod import tripod
from pretraining.scene import Scan, Scene
from pretraining.scenes.crops import crop_rows, pots
from pretraining.scenes.district import district
from pretraining.scenes.forest import forest
from pretraining.scenes.landscape import landscape
from pretraining.scenes.room import room, tabletop

FEWEST, MOST = 15_000, 250_000
"""The bounds on a scan's number of points."""
PULSES, _WIDEST = 130_000, 560.0

Rng = np.random.Generator
OpenAir = Callable[[float, float, Rng], Scene]
"""Makes a scene from its side and the spacing of the points to come."""


def _from_above(
    scene: OpenAir, scanner: Callable[[Scene, float, Rng], Scan], sparsest: float, densest: float, rng: Rng
) -> Scan:
    density = log_uniform(rng, sparsest, densest)
    return scanner(scene(min(np.sqrt(PULSES / density), _WIDEST), density**-0.5, rng), density, rng)


def _from_a_vehicle(scene: OpenAir, scanner: Callable[[Scene, Rng], Scan], rng: Rng) -> Scan:
    return scanner(scene(128, 0.1, rng), rng)


def _from_tripods(scene: OpenAir, side: float, finest: float, coarsest: float, rng: Rng) -> Scan:
    spacing = log_uniform(rng, finest, coarsest)
    return tripod(scene(side, spacing, rng), spacing, rng)


def _indoors(scanner: Callable[[Scene, float, Rng], Scan], rng: Rng) -> Scan:
    return scanner(room(rng), log_uniform(rng, 0.012, 0.035), rng)


def _potted_plants(rng: Rng) -> Scan:
    height = log_uniform(rng, 0.25, 2.2)
    spacing = height * log_uniform(rng, 0.002, 0.005)
    return photogrammetry.close_range(pots(height, spacing, rng), spacing, rng)


def _crops(rng: Rng) -> Scan:
    height = log_uniform(rng, 0.2, 2)
    spacing = height**0.7 * log_uniform(rng, 0.004, 0.009)
    return pick(rng, {tripod: 1, photogrammetry.close_range: 1})(
        crop_rows(height, spacing, rng), spacing, rng
    )


class Survey(NamedTuple):
    """A kind of scene with a kind of scanner, and its share of the scans, in percent."""

    share: float
    scan: Callable[[Rng], Scan]


SURVEYS = {
    "landscape, sparse flight": Survey(14, partial(_from_above, landscape, airborne.flight, 0.1, 2)),
    "landscape, flight": Survey(10, partial(_from_above, landscape, airborne.flight, 2, 30)),
    "power line, flight": Survey(
        3, partial(_from_above, partial(landscape, wired=1), airborne.flight, 4, 60)
    ),
    "landscape, photogrammetry": Survey(2, partial(_from_above, landscape, photogrammetry.aerial, 1, 40)),
    "landscape, profiles": Survey(1, partial(_from_a_vehicle, landscape, mobile.profiles)),
    "landscape, tripod": Survey(1, partial(_from_tripods, landscape, 80, 0.06, 0.2)),
    "district, flight": Survey(9, partial(_from_above, district, airborne.flight, 6, 100)),
    "district, photogrammetry": Survey(1, partial(_from_above, district, photogrammetry.aerial, 10, 100)),
    "district, sweep": Survey(26, partial(_from_a_vehicle, district, mobile.sweep)),
    "district, sweeps": Survey(2, partial(_from_a_vehicle, district, mobile.sweeps)),
    "district, profiles": Survey(4, partial(_from_a_vehicle, district, mobile.profiles)),
    "district, tripod": Survey(1, partial(_from_tripods, district, 80, 0.04, 0.12)),
    "forest, flight": Survey(4, partial(_from_above, forest, airborne.flight, 3, 100)),
    "forest, tripod": Survey(4, partial(_from_tripods, forest, 30, 0.06, 0.18)),
    "room, depth frame": Survey(8, lambda rng: depth_cameras.frame(room(rng), rng)),
    "room, depth fusion": Survey(2, partial(_indoors, depth_cameras.fusion)),
    "room, tripod": Survey(2, partial(_indoors, tripod)),
    "tabletop, depth frame": Survey(2, lambda rng: depth_cameras.frame(tabletop(rng), rng)),
    "pots, photogrammetry": Survey(3, _potted_plants),
    "crop rows, close range": Survey(1, _crops),
}


def survey_of(seed: int) -> str:
    """Seeds step through the shares by the golden ratio, so that any run of them keeps close to those."""
    totals = np.cumsum([survey.share for survey in SURVEYS.values()])
    return list(SURVEYS)[np.searchsorted(totals, seed * (5**0.5 - 1) / 2 % 1 * totals[-1], side="right")]


def simulate(seed: int, survey: str | None = None) -> Scan:
    """A scan with the truth at every point, by the seed's own survey unless one of `SURVEYS` is named."""
    rng, make = np.random.default_rng(seed), SURVEYS[survey or survey_of(seed)].scan
    while len((scan := make(rng)).xyz) < FEWEST:
        continue
    return nearest(scan, np.median(scan.xyz, axis=0), MOST)
