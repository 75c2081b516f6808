"""Putting things together from bodies, each thing in a frame of its own."""

from typing import NamedTuple

import numpy as np

from pretraining.kinds import Kind

Triple = tuple[float, float, float]
BOX, ROUNDED, CYLINDER, BALL = (0, 0, 0), (0.45, 0.45, 0.45), (1, 1, 0), (1, 1, 1)


class Part(NamedTuple):
    """A body, as in `Bodies`, and what it does to an echo.

    Attributes:
        rough: The spread of its surface, in metres.
        dark: The share of its echoes that are lost.
    """

    centre: np.ndarray
    axes: np.ndarray
    roundness: Triple
    depth: float
    kind: Kind
    rough: float
    dark: float


def turned(angle: float, axis: int) -> np.ndarray:
    matrix, (i, j) = np.eye(3), [(1, 2), (2, 0), (0, 1)][axis]
    matrix[i, i] = matrix[j, j] = np.cos(angle)
    matrix[i, j], matrix[j, i] = -np.sin(angle), np.sin(angle)
    return matrix


class Site:
    """A place on the ground, with x along the road and y away from it, to which parts are added."""

    def __init__(self, parts: list[Part], base: Triple, heading: float, rng: np.random.Generator) -> None:
        self.rng, self._parts, self._base, self._turn = rng, parts, np.array(base), turned(heading, 2)

    def add(
        self,
        kind: Kind,
        foot: Triple | np.ndarray,
        size: Triple | np.ndarray,
        shape: Triple = BOX,
        *,
        depth: float = 0,
        rough: float = 0,
        dark: float = 0,
        lean: np.ndarray | None = None,
    ) -> None:
        """Add a body of this whole `size`, standing on `foot`. The matrix `lean` acts about the foot."""
        axes = (self._turn if lean is None else self._turn @ lean) * size / 2
        centre = self._base + self._turn @ foot + axes[:, 2]
        self._parts.append(Part(centre, axes, shape, depth, kind, rough, dark))
