"""The shown points as the browser draws them: centred, scaled, shaded, and found again under the cursor."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

WIDTH = 10.0  # viser's camera speeds and clipping planes suit a scene of about this size
_GAP_PIXELS, _MISS_PIXELS = 2.0, 12.0
_SHADE_CELLS = 1000


@dataclass(frozen=True, eq=False)
class Ray:
    """The line of sight through the cursor. `pixel` is the angle that one pixel spans, in radians."""

    origin: np.ndarray
    direction: np.ndarray
    pixel: float

    def pick(self, points: np.ndarray, radius: float) -> int | None:
        """Which of the (N, 3) points, drawn with `radius`, is seen under the cursor.

        That is the front one, or one of a nearer surface if the cursor looks through a thin gap in it. With
        none under the cursor it is one close beside it, or else None.
        """
        offsets = points - self.origin.astype(np.float32)
        depth = offsets @ self.direction.astype(np.float32)
        aside = np.linalg.norm(offsets - depth[:, None] * self.direction.astype(np.float32), axis=1)
        near = np.flatnonzero((depth > 0) & (aside <= radius + _MISS_PIXELS * self.pixel * depth))
        if not len(near):
            return None
        miss = (aside[near] - radius) / (self.pixel * depth[near])
        under = near[miss <= max(miss.min(), 0)]
        front = under[np.argmin(depth[under])]
        around_gap = near[(miss <= _GAP_PIXELS) & (depth[near] < depth[front] - 10 * radius)]
        return int(around_gap[np.argmin(aside[around_gap])] if len(around_gap) >= 3 else front)


class Stage:
    """(N, 3) finite points, moved to where float32 holds them exactly enough not to jitter.

    Attributes:
        points: (N, 3) float32.
        spacing: The median distance from one to its fourth neighbour.
        radius: The drawn radius at which the points close into surfaces.
        shade: (N, 1) brightness, lower beside and under higher things, which gives flat colours relief.
    """

    def __init__(self, xyz: np.ndarray) -> None:
        low, high = np.percentile(xyz[:: len(xyz) // 50_000 + 1], [0.5, 99.5], axis=0, method="nearest")
        self._centre, self._scale = (low + high) / 2, WIDTH / ((high - low).max() or 1)
        self.points = self.place(xyz)
        self.half_size = (high - low) / 2 * self._scale
        self._tree = cKDTree(self.points, balanced_tree=False, compact_nodes=False)
        gaps = self._tree.query(self.points[:: len(xyz) // 2000 + 1], k=[min(5, len(xyz))])[0]
        self.spacing = max(float(np.median(gaps)), WIDTH / 1e5)
        self.radius = float(np.clip(0.85 * self.spacing, WIDTH / 3000, WIDTH / 100))
        self.shade = self._shade()

    def place(self, xyz: np.ndarray) -> np.ndarray:
        return ((xyz - self._centre) * self._scale).astype(np.float32)

    def height(self, point: int) -> float:
        """How far a point is above the lowest ones around it, in the units that the points were given in."""
        offsets = self.points - self.points[point]
        around = np.abs(offsets[:, :2]).max(1) <= 10 * self.spacing
        return max(0.0, -float(np.percentile(offsets[around, 2], 3))) / self._scale  # not a stray echo

    def viewpoint(self, target: np.ndarray, towards: np.ndarray) -> np.ndarray:
        """A camera position from which `target` is not hidden, as near as can be to the bearing `towards`."""
        distance = float(np.clip(100 * self.radius, WIDTH / 12, WIDTH / 2))
        turns = np.radians([0, 45, -45, 90, -90, 135, -135, 180]) + np.arctan2(towards[1], towards[0])
        turn, tilt = (grid.ravel() for grid in np.meshgrid(turns, np.radians([35, 60, 15, 82])))
        ways = np.column_stack([np.cos(turn) * np.cos(tilt), np.sin(turn) * np.cos(tilt), np.sin(tilt)])
        steps = np.arange(4 * self.radius, distance, self.radius)
        gaps = self._tree.query(
            target + ways[:, None] * steps[:, None], distance_upper_bound=2 * self.radius
        )[0]
        blocked = np.isfinite(gaps)
        free = np.where(blocked.any(1), blocked.argmax(1), len(steps))  # steps before the first obstacle
        if 0.3 * len(steps) < free.max() < len(steps):  # in a room, stop short of the wall
            return target + ways[free.argmax()] * 0.9 * steps[free.max()]
        return target + ways[blocked.sum(1).argmin()] * distance

    def _shade(self) -> np.ndarray:
        cell = max(2 * self.radius, 1.2 * WIDTH / _SHADE_CELLS)
        side = int(1.2 * WIDTH / cell) + 1
        column, row = (self.points[:, :2] / cell + side / 2).clip(0, side - 1).astype(np.int64).T
        z, place = self.points[:, 2], row * side + column
        top = np.full(side * side, -np.inf, np.float32)
        np.maximum.at(top, place, z)
        cover = np.zeros(len(z), np.float32)
        # More ways lead north-west than south-east, so the light seems to come from there.
        for dx, dy in [(-1, 1), (-2, 0), (0, 2), (2, -2), (-3, 3), (4, 3), (-3, -4), (-7, 7)]:
            slope = (top.take(place + dy * side + dx, mode="clip") - z) / np.float32(cell * np.hypot(dx, dy))
            cover += slope.clip(0, 1.2)
        return (1 - 0.055 * (cover - np.percentile(cover, 5)).clip(0, 7))[:, None]
