"""Casting rays at a height map and at rounded boxes, some of which let a ray in as leaves do."""

from typing import NamedTuple

import numpy as np

from fewpoint.geometry.kernels import kernel

SIDE, PIXEL = 128.0, 0.125
"""The world is a square of SIDE metres with a corner at the origin. Its maps have cells of PIXEL metres."""
NOTHING, GROUND = -2, -1
_CELL = 2.0
_CELLS = int(SIDE / _CELL)


class Bodies(NamedTuple):
    """B convex bodies: the points ``centre + axes @ p`` with every |p| <= 1 and ``roundness @ p**2 <= 1``.

    A roundness of (0, 0, 0) gives a box, (1, 1, 0) a cylinder and (1, 1, 1) an ellipsoid.

    Attributes:
        centre: (B, 3).
        axes: (B, 3, 3).
        roundness: (B, 3).
        depth: (B,) how far a ray gets inside, on average. It is 0 for a solid.
    """

    centre: np.ndarray
    axes: np.ndarray
    roundness: np.ndarray
    depth: np.ndarray


class Caster:
    """Finds what rays hit first.

    Args:
        bodies: All that stands on the ground.
        floor: The ground's height, as a map.
        grass: The height of the plants on it, as a map. A ray stops at a random depth in them.
    """

    def __init__(self, bodies: Bodies, floor: np.ndarray, grass: np.ndarray) -> None:
        extent = np.abs(bodies.axes).sum(2)
        low, high = (
            np.clip((bodies.centre + side * extent)[:, :2] // _CELL, 0, _CELLS - 1).astype(np.int64)
            for side in (-1, 1)
        )
        spans = high - low + 1
        body = np.repeat(np.arange(len(low)), spans.prod(1))
        within = np.arange(len(body)) - np.searchsorted(body, body)
        cell = (low[body, 0] + within // spans[body, 1]) * _CELLS + low[body, 1] + within % spans[body, 1]
        starts = np.r_[0, np.cumsum(np.bincount(cell, minlength=_CELLS**2))]
        shapes = bodies.centre, extent, np.linalg.inv(bodies.axes), bodies.roundness
        self._depth = bodies.depth
        self._maps, self._index = (floor, grass), (starts, body[np.argsort(cell)], *shapes)

    def cast(
        self, origin: np.ndarray, direction: np.ndarray, reach: float, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """For (N, 3) origins and unit directions: the distance, and the body, `GROUND` or `NOTHING`.

        Every body's depth is multiplied by `reach`: a wide beam meets leaves sooner than a thin one.
        """
        distance, hit = np.empty(len(origin)), np.empty(len(origin), np.int64)
        _to_ground(origin, direction, *self._maps, rng.random(len(origin)) ** 2, distance, hit)
        _to_bodies(origin, direction, *self._index, reach * self._depth, rng, distance, hit)
        return distance, hit


@kernel
def _at(image: np.ndarray, x: float, y: float) -> float:
    x, y = x / PIXEL, y / PIXEL
    i, j = min(int(x), len(image) - 2), min(int(y), len(image) - 2)
    near = image[i, j] + (y - j) * (image[i, j + 1] - image[i, j])
    return near + (x - i) * (image[i + 1, j] + (y - j) * (image[i + 1, j + 1] - image[i + 1, j]) - near)


@kernel
def _to_ground(
    origin: np.ndarray,
    direction: np.ndarray,
    floor: np.ndarray,
    grass: np.ndarray,
    share: np.ndarray,
    distance: np.ndarray,
    hit: np.ndarray,
) -> None:
    for i in range(len(origin)):
        o, d = origin[i], direction[i]
        closing = abs(d[2]) + 0.4 * np.hypot(d[0], d[1])  # the fastest that the ground is taken to near
        t = step = last = 0.0
        hit[i] = NOTHING
        while True:
            x, y = o[0] + t * d[0], o[1] + t * d[1]
            if not (0 <= x < SIDE and 0 <= y < SIDE and t < 2 * SIDE):
                break
            gap = o[2] + t * d[2] - _at(floor, x, y) - share[i] * _at(grass, x, y)
            if gap <= 0:
                t, hit[i] = t + step * gap / (last - gap + 1e-12), GROUND if step else NOTHING
                break
            step, last = max(0.06, gap / closing), gap
            t += step
        distance[i] = t


@kernel
def _to_bodies(
    origin: np.ndarray,
    direction: np.ndarray,
    starts: np.ndarray,
    members: np.ndarray,
    centre: np.ndarray,
    extent: np.ndarray,
    inverse: np.ndarray,
    roundness: np.ndarray,
    depth: np.ndarray,
    rng: np.random.Generator,
    distance: np.ndarray,
    hit: np.ndarray,
) -> None:
    """Walk each ray from cell to cell. Its depth in a body has no memory, so is drawn anew in each."""
    for i in range(len(origin)):
        ox, oy, oz = origin[i]
        dx, dy, dz = direction[i]
        t = 0.0
        while t < distance[i]:
            u, v = int((ox + (t + 1e-6) * dx) // _CELL), int((oy + (t + 1e-6) * dy) // _CELL)
            if not (0 <= u < _CELLS and 0 <= v < _CELLS):
                break
            leave = min(abs(((u + (dx > 0)) * _CELL - ox) / dx), abs(((v + (dy > 0)) * _CELL - oy) / dy))
            leave = min(max(leave, t + 1e-5), distance[i])
            for b in members[starts[u * _CELLS + v] : starts[u * _CELLS + v + 1]]:
                x, y, z = ox - centre[b, 0], oy - centre[b, 1], oz - centre[b, 2]
                if abs(z + dz * (t + leave) / 2) > extent[b, 2] + abs(dz) * (leave - t) / 2:
                    continue
                near, far, aa, ab, bb = t, min(leave, distance[i]), 1e-12, 0.0, -1.0
                for k in range(3):
                    p = inverse[b, k, 0] * x + inverse[b, k, 1] * y + inverse[b, k, 2] * z
                    q = inverse[b, k, 0] * dx + inverse[b, k, 1] * dy + inverse[b, k, 2] * dz + 1e-12
                    near, far = max(near, -p / q - 1 / abs(q)), min(far, -p / q + 1 / abs(q))
                    aa, ab = aa + roundness[b, k] * q * q, ab + roundness[b, k] * p * q
                    bb += roundness[b, k] * p * p
                if near < far and ab * ab > aa * bb:
                    root = np.sqrt(ab * ab - aa * bb)
                    near = max(near, (-ab - root) / aa) + depth[b] * rng.standard_exponential()
                    if near < min(far, (root - ab) / aa):
                        distance[i], hit[i] = near, b
            t = leave
