"""Pictures of a point cloud, drawn with a depth buffer and shaded by steps in depth."""

import io

import numpy as np

_MAX_RADIUS = 6


class Picture:
    """A parallel projection of (N, 3) finite points, which can be painted in any colours.

    The camera looks along `bearing` (degrees anticlockwise from +y), from `elevation` degrees above the
    horizon. The picture fits inside `size`, and outliers do not shrink it. Its `scale` is in pixels a unit.
    """

    def __init__(
        self,
        xyz: np.ndarray,
        *,
        bearing: float = 0,
        elevation: float = 90,
        size: tuple[int, int] = (900, 900),
    ) -> None:
        turn, tilt = np.radians([bearing, elevation])
        right, ahead = np.array([np.cos(turn), np.sin(turn), 0]), np.array([-np.sin(turn), np.cos(turn), 0])
        up = ahead * np.sin(tilt) + np.array([0, 0, np.cos(tilt)])
        self._axes = np.column_stack([right, -up, np.cross(right, up)])  # column, row, nearness
        flat = (xyz @ self._axes)[:, :2]
        low, high = np.percentile(flat, [0.2, 99.8], axis=0, method="nearest")
        slack = 0.1 * (high - low).max()
        low, high = np.maximum(low - slack, flat.min(0)), np.minimum(high + slack, flat.max(0))
        margin = 3 * _MAX_RADIUS
        self.scale = 1 / (((high - low) / (np.array(size) - 2 * margin)).max() or 1)
        self._corner = np.array([*(low - margin / self.scale), 0])
        self.width, self.height = (int(side) + 2 * margin for side in (high - low) * self.scale)
        self._front, self._shade = self._draw(self.project(xyz))

    def project(self, xyz: np.ndarray) -> np.ndarray:
        """(N, 3) column, row and nearness, all in pixels."""
        return (xyz @ self._axes - self._corner) * self.scale

    def plan_corners(self) -> np.ndarray:
        """(2, 2) the x and y of a top view's upper left corner, and of its lower right."""
        flat = self._corner + np.array([[0, 0, 0], [self.width, self.height, 0]]) / self.scale
        return (flat @ self._axes.T)[:, :2]

    def paint(self, colours: np.ndarray) -> np.ndarray:
        """A (height, width, 4) uint8 image from the points' (N, 3) colours, clear where there is no point."""
        image = np.dstack([colours[self._front] * self._shade[..., None], np.full(self._front.shape, 255)])
        return np.where((self._front >= 0)[..., None], image, 0).astype(np.uint8)

    def _draw(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The nearest point at each pixel, or -1, and the pixel's brightness."""
        inside = np.flatnonzero(((points[:, :2] >= 0) & (points[:, :2] < (self.width, self.height))).all(1))
        order = inside[np.argsort(points[inside, 2])]
        column, row = points[order, :2].astype(np.int64).T
        centres = np.full((self.height, self.width), -1, np.int32)
        np.maximum.at(centres, (row, column), np.arange(len(order), dtype=np.int32))

        _, per_block = np.unique(row // 24 * self.width + column // 24, return_counts=True)
        radius = float(np.clip(24 / np.sqrt(np.median(per_block)), 1, _MAX_RADIUS)) if len(order) else 1
        radius = min(radius, 1.5 + 10_000 / (len(order) + 1) ** 0.75)  # the far rings of a sweep stay fine
        rank, reach = centres.copy(), int(radius)
        for down, across in np.argwhere(
            np.hypot(*np.ogrid[-reach : reach + 1, -reach : reach + 1]) <= radius
        ):
            np.maximum(rank, np.roll(centres, (down - reach, across - reach), (0, 1)), out=rank)

        beside = [
            np.max([np.roll(rank, sign * gap, axis) for gap in range(2, 3 * reach + 1, 2)], axis=0)
            for axis in (0, 1)
            for sign in (1, -1)
        ]
        rank = np.where(rank < 0, np.min(beside, axis=0), rank)  # closes holes with points all round them

        front = np.append(order, -1)[rank]
        nearness = np.where(front >= 0, points[front, 2], np.nan)
        steps = (
            np.log1p(np.fmax((np.roll(nearness, sign * gap, axis) - nearness) / gap, 0))
            for gap in (reach + 1, 4 * reach + 3)
            for axis in (0, 1)
            for sign in (1, -1)
        )
        return front, 0.45 + 0.55 * np.exp(-0.13 * sum(steps))


def png(image: np.ndarray) -> bytes:
    from matplotlib.image import imsave

    file = io.BytesIO()
    imsave(file, image, format="png")
    return file.getvalue()
