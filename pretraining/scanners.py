"""Laser scanners of random makes: spinning on a vehicle, driven along a road, and flown."""

import numpy as np

from pretraining.district import District
from pretraining.echoes import Beam, Echoes, trace, with_ghosts
from pretraining.noise import log_uniform
from pretraining.rays import SIDE
from pretraining.site import turned


def sweep(district: District, rng: np.random.Generator) -> Echoes:
    """One turn of a scanner with many beams, on a vehicle or a tripod."""
    if rng.random() < 0.75:  # 64 beams that mostly look down, and closer together toward the horizon
        beams, steps, low, high = 64, rng.integers(1700, 2200), rng.normal(-24, 1), rng.uniform(1.5, 4.5)
    else:
        beams, steps = rng.choice([32, 64, 128]), rng.integers(900, 1800)
        low, high = rng.uniform(-35, -15), rng.uniform(5, 35)
    share = np.linspace(0, 1, beams) + rng.normal(0, 0.15 / beams, beams)
    elevation = np.radians(high + (low - high) * (share + rng.uniform(0, 0.25) * share * (share - 1)))[
        :, None
    ]
    azimuth = (np.arange(steps) + rng.random((beams, 1))) * 2 * np.pi / steps
    seen = np.ones(azimuth.shape, bool)
    for at in rng.uniform(0, 2 * np.pi, rng.integers(0, 9)):  # the vehicle hides some of the lowest beams
        seen &= ((azimuth - at) / rng.uniform(0.04, 0.3)) ** 2 + (
            (1 - share[:, None]) / rng.uniform(0.05, 0.3)
        ) ** 2 > 1
    direction = _directions(azimuth, elevation)[seen]
    direction = direction @ turned(rng.normal(0, 0.015), 0) @ turned(rng.normal(0, 0.015), 1)
    origin = _on_road(district, rng.uniform(-25, 25), rng.uniform(-0.6, 0.6), rng.uniform(1.6, 2.1))

    def miscalibration(spread: float) -> np.ndarray:
        """An error for each ray: its beam's own, and that of the upper or the lower half of the beams."""
        own = rng.normal(0, spread * rng.uniform(0.1, 1), beams) + rng.normal(0, spread / 2) * (share > 0.5)
        return own[np.nonzero(seen)[0]]

    error = miscalibration(0.04) + rng.normal(0, rng.uniform(0.006, 0.028), len(direction))
    echoes, ray = trace(
        district, np.tile(origin, (len(error), 1)), direction, error, Beam(log_uniform(rng, 0.4, 1.5)), rng
    )
    x, y, _ = (echoes.xyz - origin).T
    sideways, upward = miscalibration(0.004)[ray], miscalibration(0.002)[ray]
    xyz = echoes.xyz + np.column_stack([-y * sideways, x * sideways, np.hypot(x, y) * upward])
    return with_ghosts(echoes._replace(xyz=xyz), origin, rng)


def drive(district: District, rng: np.random.Generator) -> Echoes:
    """A tilted scanner that draws one profile after another, as its vehicle moves."""
    gap, steps, across = log_uniform(rng, 0.06, 0.25), rng.integers(250, 600), rng.uniform(-0.6, 0.6)
    along = rng.uniform(-35, 5) + gap * np.arange(130_000 // steps)
    origin = np.repeat([_on_road(district, each, across, 2.3) for each in along], steps, 0)
    circle = _directions(np.full(len(origin), np.pi / 2), np.arange(len(origin)) * 2 * np.pi / (steps + 0.3))
    tilt = turned(district.roads[0].heading + rng.uniform(-0.8, 0.8), 2) @ turned(rng.uniform(-0.7, 0.7), 1)
    return trace(
        district,
        origin,
        circle @ tilt.T,
        rng.normal(0, log_uniform(rng, 0.003, 0.02), len(origin)),
        Beam(),
        rng,
    )[0]


def flight(district: District, rng: np.random.Generator) -> Echoes:
    """A square seen from up to three overlapping strips, by pulses that may echo several times."""
    density, strips = log_uniform(rng, 6, 50), rng.integers(1, 4)
    side = min(np.sqrt(70_000 / density), SIDE - 20)
    middle, parts = rng.uniform(side / 2 + 5, SIDE - side / 2 - 5, 2), []
    noise, beam = log_uniform(rng, 0.007, 0.04), Beam(log_uniform(rng, 0.08, 0.8), rng.uniform(0, 1) ** 0.5)
    for _ in range(strips):
        gap, stretch = np.sqrt(strips / density), log_uniform(rng, 0.65, 1.5)
        u, v = np.meshgrid(*(np.arange(-0.71 * side, 0.71 * side, gap * k) for k in (stretch, 1 / stretch)))
        u = u + gap * rng.random((len(u), 1))
        v = v + gap * rng.uniform(0, 0.7) * np.sin(v / gap / rng.uniform(1, 6))
        xy = np.column_stack([u.ravel(), v.ravel()]) @ turned(rng.uniform(0, 7), 2)[:2, :2]
        xy += rng.normal(0, gap * log_uniform(rng, 0.02, 0.4), xy.shape)
        xy = xy[np.abs(xy).max(1) < side / 2] + middle
        foot = np.column_stack([xy, district.ground.floor[district.ground.pixel(*xy.T)]])
        direction = _directions(rng.uniform(0, 7, 1), -np.pi / 2 + rng.uniform(0.03, 0.5, 1)).repeat(
            len(xy), 0
        )
        error = rng.normal(rng.normal(0, 0.015), noise, len(xy))
        parts.append(trace(district, foot - 32 * direction, direction, error, beam, rng)[0])
    echoes = Echoes(*map(np.concatenate, zip(*parts, strict=True)))
    return (
        with_ghosts(echoes, np.array([*middle, echoes.xyz[:, 2].mean() + 25]), rng)
        if rng.random() < 0.2
        else echoes
    )


def _directions(azimuth: np.ndarray, elevation: np.ndarray) -> np.ndarray:
    level = np.cos(elevation)
    return np.stack(
        np.broadcast_arrays(np.cos(azimuth) * level, np.sin(azimuth) * level, np.sin(elevation)), -1
    )


def _on_road(district: District, along: float, across: float, height: float) -> np.ndarray:
    road = district.roads[0]
    x, y, _ = road.place(along, across * (road.half_width - 1))
    return np.array([x, y, district.ground.floor[district.ground.pixel(x, y)] + height])
