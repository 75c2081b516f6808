"""Delaunay triangles over points in plan, for terrains and outlines."""

import numpy as np
from scipy.spatial import Delaunay, KDTree, QhullError

_PLANE = 16  # points


def triangulate(xy: np.ndarray) -> Delaunay | None:
    """Of (N, 2) points near the origin; None if they span no area."""
    try:
        return Delaunay(xy) if len(xy) >= 3 else None
    except QhullError:
        return None


def sides_and_areas(corners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (T, 3) lengths of the sides, and the (T,) areas, of (T, 3, 2) triangles."""
    sides = corners - np.roll(corners, 1, axis=1)
    return np.linalg.norm(sides, axis=2), np.abs(np.linalg.det(sides[:, :2])) / 2


class Tin:
    """A triangulated irregular network: flat triangles between (N, 3) points, for N ≥ 1."""

    def __init__(self, xyz: np.ndarray) -> None:
        self._origin = np.median(xyz[:, :2], axis=0)
        self._xy, self._z = xyz[:, :2] - self._origin, xyz[:, 2]
        self._mesh = triangulate(self._xy)

    def at(self, xy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The heights at (M, 2) places, and the radius of the circle through the triangle at each.

        Outside the triangles, the slope at their rim goes on for a little way, and the radius is infinite.
        """
        local, z, radius = xy - self._origin, np.empty(len(xy)), np.full(len(xy), np.inf)
        found = np.full(len(xy), -1) if self._mesh is None else self._mesh.find_simplex(local)
        if self._mesh is not None and (inside := found >= 0).any():
            corners, affine = self._mesh.simplices[found[inside]], self._mesh.transform[found[inside]]
            shares = np.einsum("mij,mj->mi", affine[:, :2], local[inside] - affine[:, 2])
            z[inside] = (np.c_[shares, 1 - shares.sum(1)] * self._z[corners]).sum(1)
            sides, areas = sides_and_areas(self._xy[corners])
            radius[inside] = sides.prod(1) / (4 * areas + 1e-300)
        if (outside := found < 0).any():
            z[outside] = self._beyond(local[outside])
        return z, radius

    def _beyond(self, local: np.ndarray) -> np.ndarray:
        """From the nearest point along a plane through those around it, no farther than they spread."""
        near = KDTree(self._xy).query(local, np.arange(min(_PLANE, len(self._z))) + 1)[1]
        xy, z = (each - each.mean(1, keepdims=True) for each in (self._xy[near], self._z[near, None]))
        spread = np.square(xy).sum((1, 2)) + 1e-12
        slopes = np.linalg.solve(xy.mT @ xy + 1e-3 * spread[:, None, None] * np.eye(2), xy.mT @ z)[..., 0]
        way = local - self._xy[near[:, 0]]
        share = np.sqrt(spread / near.shape[1] / (np.square(way).sum(1) + 1e-12)).clip(max=1)
        return self._z[near[:, 0]] + share * (way * slopes).sum(1)
