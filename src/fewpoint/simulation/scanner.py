"""A drone's laser scanner: slanted pulses, each of which gives echoes until something stops it."""

from typing import NamedTuple

import numpy as np

from fewpoint.core.cloud import Cloud
from fewpoint.core.settings import require
from fewpoint.simulation.suburb import GROUND, Suburb, Thing

_MAX_SLANT = 0.6  # the tangent of the steepest scan angle
_RANGE_NOISE = 0.02
_MAX_RETURNS = 5


class _Echoes(NamedTuple):
    pulse: np.ndarray
    height: np.ndarray
    thing: np.ndarray  # from 1, with 0 for the ground
    stops: np.ndarray


def simulate_scan(*, seed: int = 0, size: float = 60.0, density: float = 20.0) -> Cloud:
    """Scan a random suburb, `size` metres square, with `density` pulses per square metre.

    There are about 1.1 points a pulse, and from a size of 30 every class occurs. The fields are the true
    ``classification`` and ``instance`` (0 for the ground), ``intensity``, ``return_number``,
    ``number_of_returns``, and 16-bit ``red``, ``green`` and ``blue``. Coordinates are whole millimetres.
    """
    count = round(size * size * density)
    require(size > 0 and count > 0, "size² × density", count, "1 or more, with a positive size")
    rng = np.random.default_rng(seed)
    suburb = Suburb(size, rng)
    things = list(suburb.things())

    x, y = np.sort(rng.uniform(0, size, count)), rng.uniform(0, size, count)
    foot = np.column_stack([x, y, suburb.terrain(x, y)])
    bearing, tilt = rng.uniform(0, 2 * np.pi, count), _MAX_SLANT * np.sqrt(rng.uniform(0.05, 1, count))
    slant = np.column_stack([tilt * np.cos(bearing), tilt * np.sin(bearing), np.ones(count)])
    pulse, height, thing, _ = _received(_all_echoes(things, foot, slant, rng))

    xyz = foot[pulse] + (height + rng.normal(0, _RANGE_NOISE, len(pulse)))[:, None] * slant[pulse]
    returns = np.bincount(pulse)[pulse]
    ground = thing == 0
    colour = np.array([(0.0, 0, 0), *(t.colour for t in things)])[thing]
    reflectance = np.array([0, *(t.reflectance for t in things)])[thing]
    colour[ground], reflectance[ground] = suburb.ground_look(xyz[ground, 0], xyz[ground, 1])
    colour = colour * rng.normal(1, 0.08, (len(pulse), 1)) + rng.uniform(-8, 8, colour.shape)
    red, green, blue = (257 * colour.T.clip(0, 255)).astype(np.uint16, order="C")
    seen = np.bincount(thing)[1:] > 0
    fields = {
        "classification": np.array([GROUND, *(t.code for t in things)], np.uint8)[thing],
        "instance": np.concatenate([[0], np.cumsum(seen)]).astype(np.uint32)[thing],
        "intensity": (4000 * reflectance / returns * rng.lognormal(0, 0.2, len(pulse))).astype(np.uint16),
        "return_number": (_rank(pulse) + 1).astype(np.uint8),
        "number_of_returns": returns.astype(np.uint8),
        "red": red,
        "green": green,
        "blue": blue,
    }
    return Cloud(xyz.round(3), fields, name="simulated")


def _all_echoes(
    things: list[Thing], foot: np.ndarray, slant: np.ndarray, rng: np.random.Generator
) -> _Echoes:
    """Every echo that the pulses, sorted by x, would give if nothing stood in their way."""
    count, (x, y) = len(foot), foot[:, :2].T.copy()
    parts = [(np.arange(count), np.zeros(count), np.zeros(count, np.int64), np.ones(count, bool))]
    for number, thing in enumerate(things, 1):
        reach = thing.reach + _MAX_SLANT * (thing.height + 2)
        start, stop = np.searchsorted(x, [thing.base[0] - reach, thing.base[0] + reach])
        near = start + np.flatnonzero(np.abs(y[start:stop] - thing.base[1]) < reach)
        near_foot, near_slant = foot[near], slant[near]
        for shape in thing.shapes:
            hit, height = shape.echoes(near_foot, near_slant, rng)
            parts.append(
                (near[hit], height, np.full(len(hit), number), rng.random(len(hit)) < shape.stopping)
            )
    return _Echoes(*map(np.concatenate, zip(*parts, strict=True)))


def _received(echoes: _Echoes) -> _Echoes:
    """The echoes down to each pulse's first stop, in the order that they arrive."""
    floor = np.zeros(echoes.pulse.max() + 1)
    np.maximum.at(floor, echoes.pulse[echoes.stops], echoes.height[echoes.stops])
    kept = np.flatnonzero(echoes.height >= floor[echoes.pulse])
    kept = kept[np.lexsort((-echoes.height[kept], echoes.pulse[kept]))]
    kept = kept[_rank(echoes.pulse[kept]) < _MAX_RETURNS]
    return _Echoes(*(column[kept] for column in echoes))


def _rank(pulse: np.ndarray) -> np.ndarray:
    """Each echo's place, from 0, among those of its pulse. `pulse` is sorted."""
    returns = np.bincount(pulse)
    return np.arange(len(pulse)) - (np.cumsum(returns) - returns)[pulse]
