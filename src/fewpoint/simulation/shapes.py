"""Shapes that a laser pulse can meet.

A pulse is the line ``foot + t * slant``, where `foot` is where it would reach the ground and `slant` has
a z of 1, so that t is a height. Each shape's `echoes` returns which of N pulses echo from it, and at what t.
"""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Solid:
    """A convex body that stops a pulse: the points p with ``normals @ (p - centre) <= offsets``."""

    centre: np.ndarray
    normals: np.ndarray
    offsets: np.ndarray
    stopping = 1.0

    def echoes(
        self, foot: np.ndarray, slant: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        rate = self.normals @ slant.T
        crossing = (self.offsets[:, None] - self.normals @ (foot - self.centre).T) / rate
        top = np.where(rate > 0, crossing, np.inf).min(0)
        bottom = np.where(rate < 0, crossing, 0).max(0)
        hit = np.flatnonzero(top > bottom)
        return hit, top[hit]


def box(base: np.ndarray, size: tuple[float, float, float], turn: float = 0, *, pitch: float = 0) -> Solid:
    """A box of (length, width, height) standing on `base`, whose top falls by `pitch` from a long ridge."""
    length, width, height = size
    along = np.array([np.cos(turn), np.sin(turn), 0])
    across, up = np.array([-along[1], along[0], 0]), np.array([0.0, 0, 1])
    normals = np.array([along, -along, across, -across, up + pitch * across, up - pitch * across, -up])
    return Solid(base, normals, np.array([length / 2, length / 2, width / 2, width / 2, height, height, 0]))


@dataclass(frozen=True, eq=False)
class Foliage:
    """An ellipsoid of leaves, which a pulse enters to a random depth and may pass through."""

    centre: np.ndarray
    radii: np.ndarray
    free_path: float
    stopping = 0.55

    def echoes(
        self, foot: np.ndarray, slant: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        start, step = (foot - self.centre) / self.radii, slant / self.radii
        a, b, c = (np.einsum("ij,ij->i", u, v) for u, v in [(step, step), (start, step), (start, start)])
        inside = np.flatnonzero(b * b > a * (c - 1))
        a, b, c = a[inside], b[inside], c[inside]
        half = np.sqrt(b * b - a * (c - 1)) / a
        depth = rng.exponential(self.free_path, len(inside))
        height = half - b / a - depth
        hit = (depth < 2 * half) & (height > 0)
        return inside[hit], height[hit]
