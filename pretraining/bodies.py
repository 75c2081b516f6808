"""The convex bodies that everything but the terrain is made of."""

from typing import NamedTuple

import numpy as np


class Shape(NamedTuple):
    """A part of the cube from -1 to 1. With u rising from 0 at its bottom to 1 at its top, the points with

        round_x x² + round_y y² + round_z z² + dome u <= 1,  |x| <= 1 - slope_x u,  |y| <= 1 - slope_y u.

    A `hollow` body has no lid: a ray that enters by the top goes on to the far side.
    """

    round_x: float = 0
    round_y: float = 0
    round_z: float = 0
    dome: float = 0
    slope_x: float = 0
    slope_y: float = 0
    hollow: bool = False


BOX, ROUNDED, CYLINDER, BALL = Shape(), Shape(0.45, 0.45, 0.45), Shape(1, 1), Shape(1, 1, 1)
DOME, VAULT, PRISM = Shape(1, 1, dome=1), Shape(round_y=1, dome=1), Shape(slope_y=1)


class Bodies(NamedTuple):
    """B bodies, each the points ``centre + axes @ p`` for the p of its shape.

    Attributes:
        centre: (B, 3).
        axes: (B, 3, 3).
        shape: (B, 7), the fields of a `Shape`.
        depth: How far a ray gets inside, on average, as it does into leaves. It is 0 for a solid.
        rough: The spread of the surface, in metres.
        dark: The share of its echoes that are lost.
        kind: A `Kind`.
        instance: The id of the object that it is a part of.
    """

    centre: np.ndarray
    axes: np.ndarray
    shape: np.ndarray
    depth: np.ndarray
    rough: np.ndarray
    dark: np.ndarray
    kind: np.ndarray
    instance: np.ndarray


def turned(angle: float | np.ndarray, axis: int) -> np.ndarray:
    """(..., 3, 3) rotations about one axis."""
    matrix, (i, j) = np.zeros((*np.shape(angle), 3, 3)), [(1, 2), (2, 0), (0, 1)][axis]
    matrix[..., axis, axis] = 1
    matrix[..., i, i] = matrix[..., j, j] = np.cos(angle)
    matrix[..., j, i] = np.sin(angle)
    matrix[..., i, j] = -matrix[..., j, i]
    return matrix


def directions(azimuth: float | np.ndarray, elevation: float | np.ndarray) -> np.ndarray:
    """(..., 3) unit vectors."""
    level = np.cos(elevation)
    return vectors(np.cos(azimuth) * level, np.sin(azimuth) * level, np.sin(elevation))


def vectors(x: float | np.ndarray, y: float | np.ndarray, z: float | np.ndarray) -> np.ndarray:
    """(..., 3), from coordinates that broadcast together."""
    out = np.empty((*np.broadcast(x, y, z).shape, 3))
    out[..., 0], out[..., 1], out[..., 2] = x, y, z
    return out


def middles(count: int, length: float) -> np.ndarray:
    """The middles of `count` equal parts of a length that is centred on 0."""
    return (np.arange(count) + 0.5 - count / 2) * length / max(count, 1)


def facing(direction: np.ndarray) -> np.ndarray:
    """(..., 3, 3) rotations that take z to `direction` and keep y level."""
    x, y, z = np.moveaxis(direction, -1, 0)
    return turned(np.arctan2(y, x), 2) @ turned(np.arctan2(np.hypot(x, y), z), 1)
