"""Putting things together from bodies, each thing in a frame of its own."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from fewpoint.core.kinds import Kind
from pretraining.bodies import BOX, CYLINDER, Bodies, Shape, facing, turned

Thing = Callable[["Site"], None]


class Assembly:
    """Collects the bodies of a scene, and numbers its objects from 1.

    Args:
        spacing: About how far apart the scan's points will be. Much finer detail is not built.
    """

    def __init__(self, spacing: float, rng: np.random.Generator) -> None:
        self.spacing, self.rng, self._objects = spacing, rng, 0
        self._batches: list[tuple[np.ndarray, np.ndarray, tuple[float, ...]]] = []
        self._copies: list[Bodies] = []

    def site(self, base: ArrayLike = (0, 0, 0), heading: float = 0) -> "Site":
        """The site of a new object."""
        self._objects += 1
        return Site(self, np.asarray(base, float), turned(heading, 2), self._objects)

    def scatter(
        self,
        thing: Thing,
        bases: np.ndarray,
        scales: float | np.ndarray = 1,
        headings: np.ndarray | None = None,
        variants: int = 8,
    ) -> None:
        """A thing on each of (N, 3) bases: turned and scaled copies of a few variants, which is quick."""
        headings = self.rng.uniform(0, 2 * np.pi, len(bases)) if headings is None else headings
        scales, variant = np.broadcast_to(scales, len(bases)), self.rng.permutation(len(bases)) % variants
        for number in range(min(variants, len(bases))):
            original, own = Assembly(self.spacing, self.rng), np.flatnonzero(variant == number)
            thing(original.site())
            centre, axes, shape, depth, rough, dark, kind, instance = original.bodies()
            frames = turned(headings[own], 2) * scales[own, None, None]
            first = self._objects + original._objects * np.arange(len(own))
            self._objects += original._objects * len(own)
            self._copies.append(
                Bodies(
                    (bases[own, None] + centre @ frames.mT).reshape(-1, 3),
                    (frames[:, None] @ axes).reshape(-1, 3, 3),
                    np.tile(shape, (len(own), 1)),
                    np.outer(scales[own], depth).ravel(),
                    np.tile(rough, len(own)),
                    np.tile(dark, len(own)),
                    np.tile(kind, len(own)),
                    (first[:, None] + instance).ravel(),
                )
            )

    def add(self, centre: np.ndarray, axes: np.ndarray, rest: tuple[float, ...]) -> None:
        """Bodies that share the `rest` of their columns."""
        if axes.shape[:-1] != centre.shape:
            axes = np.broadcast_to(axes, (*centre.shape, 3))
        self._batches.append((centre.reshape(-1, 3), axes.reshape(-1, 3, 3), rest))

    def bodies(self) -> Bodies:
        empty = np.empty((0, 3)), np.empty((0, 3, 3)), (*BOX, 0, 0, 0, 0, 0)
        centres, axes, rests = zip(empty, *self._batches, strict=True)
        rest = np.repeat(np.array(rests, float), list(map(len, centres)), 0)
        shape, surface, truth = rest[:, :-5], rest[:, -5:-2].T, rest[:, -2:].T.astype(np.int32)
        built = Bodies(np.concatenate(centres), np.concatenate(axes), shape, *surface, *truth)
        return Bodies(*map(np.concatenate, zip(built, *self._copies, strict=True)))


@dataclass(frozen=True, eq=False)
class Site:
    """A frame in which the parts of one object are added. Arrays of positions or sizes add many at once."""

    assembly: Assembly
    base: np.ndarray
    frame: np.ndarray
    instance: int

    @property
    def rng(self) -> np.random.Generator:
        return self.assembly.rng

    def shows(self, size: float) -> bool:
        """Whether detail of this size is worth building."""
        return size >= self.assembly.spacing

    def at(self, x: float = 0, y: float = 0, z: float = 0, *, turn: float = 0, tilt: float = 0) -> Self:
        """Another frame of the same object: moved, turned about z, and then tilted about y."""
        frame = self.frame @ turned(turn, 2) if turn else self.frame
        frame = frame @ turned(tilt, 1) if tilt else frame
        return replace(self, base=self.base + self.frame @ (x, y, z), frame=frame)

    def apart(self) -> Self:
        """The same frame, for a new object."""
        return replace(self, instance=self.assembly.site().instance)

    def add(
        self,
        kind: Kind,
        foot: ArrayLike,
        size: ArrayLike,
        shape: Shape = BOX,
        *,
        depth: float = 0,
        rough: float = 0,
        dark: float = 0,
        lean: np.ndarray | None = None,
    ) -> None:
        """Add a body of this whole `size`, standing on `foot`. The matrix `lean` acts about the foot."""
        axes = (self.frame if lean is None else self.frame @ lean) * (np.asarray(size)[..., None, :] / 2)
        centre = self.base + np.asarray(foot) @ self.frame.T + axes[..., 2]
        self.assembly.add(centre, axes, (*shape, depth, rough, dark, kind, self.instance))

    def rods(
        self,
        kind: Kind,
        start: ArrayLike,
        end: ArrayLike,
        girth: float | np.ndarray,
        shape: Shape = CYLINDER,
        *,
        flat: float = 1,
        depth: float = 0,
        rough: float = 0,
    ) -> None:
        """Bodies from `start` to `end`. They are `girth` wide, and `flat` times that from top to bottom."""
        along = np.subtract(end, start, dtype=float)
        size = np.empty(along.shape)
        size[..., 0], size[..., 1], size[..., 2] = flat * girth, girth, np.linalg.norm(along, axis=-1) + 1e-6
        self.add(kind, start, size, shape, depth=depth, rough=rough, lean=facing(along))

    def tube(self, kind: Kind, points: np.ndarray, girth: float | np.ndarray, rough: float = 0) -> None:
        """Rods along (..., K, 3) points, which overlap a little so that bends leave no gap."""
        start, end = points[..., :-1, :], points[..., 1:, :]
        self.rods(kind, start, end + 0.04 * (end - start), girth, rough=rough)

    def sheet(self, kind: Kind, grid: np.ndarray, thickness: float) -> None:
        """A curved surface through (U, V, 3) points, as overlapping plates."""
        a, b, c, d = grid[:-1, :-1], grid[1:, :-1], grid[:-1, 1:], grid[1:, 1:]
        u, v = 0.56 * (b + d - a - c), 0.56 * (c + d - a - b)
        normal = np.cross(u, v)
        normal *= thickness / np.linalg.norm(normal, axis=-1, keepdims=True)
        self.add(kind, (a + b + c + d) / 4 - normal / 2, (1, 1, 1), lean=np.stack([u, v, normal], -1))
