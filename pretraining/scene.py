"""A scene before it is scanned, and a scan of it."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from pretraining.bodies import Bodies
from pretraining.terrain import Terrain


class Scene(NamedTuple):
    """All that a scanner may see, in metres with z up.

    Attributes:
        standpoints: (K, 3) places on the ground for a scanner. On a road they run along it, a metre apart.
        subject: (2, 3), the corners of the box that a scan is meant to cover.
    """

    terrain: Terrain
    bodies: Bodies
    standpoints: np.ndarray
    subject: np.ndarray

    @classmethod
    def outdoors(cls, terrain: Terrain, bodies: Bodies, standpoints: np.ndarray) -> Self:
        """A scene whose subject is all of it."""
        top = (bodies.centre[:, 2] + np.abs(bodies.axes[:, 2]).sum(1)).max(initial=terrain.floor.max() + 3)
        corners = [(0, 0, terrain.floor.min()), (terrain.side, terrain.side, top)]
        return cls(terrain, bodies, standpoints, np.array(corners))


class Scan(NamedTuple):
    """N points and their truth.

    Attributes:
        xyz: (N, 3) float64, in metres.
        kind: A `Kind`.
        height: Above the bare ground, the water or the floor.
        instance: The id of the point's object, or 0 for stuff.
    """

    xyz: np.ndarray
    kind: np.ndarray
    height: np.ndarray
    instance: np.ndarray

    @classmethod
    def joined(cls, scans: Iterable["Scan"]) -> Self:
        return cls(*map(np.concatenate, zip(*scans, strict=True)))

    def subset(self, kept: np.ndarray) -> "Scan":
        return Scan(*(column[kept] for column in self))

    def moved(self, shift: np.ndarray) -> "Scan":
        """With an error of measurement, (3,) or (N, 3), which changes heights as well."""
        return self._replace(xyz=self.xyz + shift, height=self.height + shift[..., 2])
