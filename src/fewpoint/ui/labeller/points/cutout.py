"""A point's surroundings, cut out so that a person can tell what it is."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fewpoint.ui.labeller.points.scan_points import ScanPoints

_GAPS_AROUND, _MOST_OF_SCAN, _ENOUGH = 30, 0.14, 40_000
_GROUND_REACH, _SURFACE_REACH, _COVER_REACH, _HEADROOM = 0.4, 0.3, 0.08, 0.15  # shares of the radius


@dataclass(frozen=True, eq=False)
class Cutout:
    """The `POINT`s within `radius` of one of them.

    Attributes:
        point: Its position in the scan.
        centre: (3,) where it lies on the page.
        height: How far it is above the lowest points near it.
    """

    points: np.ndarray
    point: int
    centre: np.ndarray
    radius: float
    height: float

    @classmethod
    def around(cls, scan: ScanPoints, place: np.ndarray) -> "Cutout":
        """About the point nearest to a place on the page. It is wide enough to show a tall thing whole."""
        nearest = _nearest(scan.sample, place)
        reach = float(np.linalg.norm(nearest["xyz"] - place))
        nearest = _nearest(scan.around(place, 1.001 * reach + 1e-6, scan.scan.count), place)
        centre, across = nearest["xyz"].astype(np.float64), np.linalg.norm(np.ptp(scan.sample["xyz"], axis=0))
        radius = float(min(_GAPS_AROUND * nearest["gap"], _MOST_OF_SCAN * across)) or 1.0
        below = scan.around(centre, _GROUND_REACH * radius, _ENOUGH)["xyz"][:, 2]
        height = float(centre[2] - np.percentile(below, 1))
        radius = max(radius, 0.7 * height)
        return cls(
            scan.around(centre, radius, _ENOUGH), int(nearest["index"]), centre, radius, max(height, 0)
        )

    @cached_property
    def ceiling(self) -> float | None:
        """The z above which to cut, to see the point from above; None if nothing covers it."""
        offsets = self.points["xyz"] - self.centre
        over = offsets[np.hypot(offsets[:, 0], offsets[:, 1]) < _COVER_REACH * self.radius, 2]
        headroom = _HEADROOM * self.radius
        return float(self.centre[2] + headroom) if (over > headroom).any() else None

    @cached_property
    def yaw(self) -> float:
        """That of a camera which sees a wall, wire or hedge at full length, from the scan's middle."""
        offsets = (self.points["xyz"] - self.centre) * [1, 1, 2]
        near = offsets[np.linalg.norm(offsets, axis=1) < _SURFACE_REACH * self.radius, :2]
        near -= near.sum(0) / max(len(near), 1)
        across = np.linalg.eigh(near.T @ near)[1][:, 0]
        x, y = across if across @ self.centre[:2] >= 0 else -across
        return float(np.arctan2(-x, y))


def _nearest(points: np.ndarray, place: np.ndarray) -> np.void:
    return points[np.square(points["xyz"] - place).sum(1).argmin()]
