"""An object seen from above: the triangles that its points cover, and the polygon around those."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from fewpoint.products.blocks import lowest_in_cells
from fewpoint.products.triangles import sides_and_areas, triangulate

if TYPE_CHECKING:
    from shapely import MultiPolygon

GAP = 3.5
"""A gap of up to this many of an object's own point spacings is part of it."""
CROWN_GAP = 0.3
"""And for all but buildings, of up to this share of its width or height, as between branches."""
_MOST_ACROSS = 200  # points that are kept
_SMALLEST_PART = 0.02  # of the whole area
_LEAST_COVERED = 0.75  # of the points, below which an object is thin


class PlanOutline:
    """The alpha shape of an object's (N, 3) points.

    Attributes:
        area: What its triangles cover.
    """

    def __init__(self, xyz: np.ndarray, spacing: float, *, is_building: bool) -> None:
        self._origin, self._is_building = np.median(xyz[:, :2], axis=0), is_building
        xy = xyz[:, :2] - self._origin
        width = float(np.ptp(xy, axis=0).max())
        self._step = max(spacing, width / _MOST_ACROSS)
        outermost = lowest_in_cells(np.c_[xy, -np.hypot(*xy.T)], self._step)
        self._xy = outermost[:, :2]
        crown = 0 if is_building else CROWN_GAP * min(width, float(np.ptp(xyz[:, 2])))
        self._triangles, self.area = np.zeros((0, 3, 2)), 0.0
        if (mesh := triangulate(self._xy)) is not None:
            corners = self._xy[mesh.simplices]
            sides, areas = sides_and_areas(corners)
            usual = min(np.median(sides), 4 * np.median(sides.min(1)))  # along a fence, most sides span gaps
            self._step = max(self._step, float(usual))
            kept = (sides.max(1) <= max(GAP * self._step, crown)) & (areas > 0)
            self._triangles, self.area = corners[kept], float(areas[kept].sum())

    def outline(self, on_map: Callable[[np.ndarray], np.ndarray]) -> "MultiPolygon":
        """Squared off for a building. What covers no area, such as a wire or a wall, is given a thin one."""
        import shapely

        from fewpoint.products.squaring import squared

        whole = shapely.union_all(shapely.polygons(self._triangles))
        least = _SMALLEST_PART * whole.area
        yards = max(least, (2 * GAP * self._step) ** 2) if self._is_building else np.inf
        whole = shapely.union_all(
            [
                shapely.Polygon(
                    part.exterior, [ring for ring in part.interiors if shapely.Polygon(ring).area > yards]
                )
                for part in shapely.get_parts(whole)
                if part.area >= least
            ]
        )
        solid = whole.buffer(-self._step / 8).buffer(2 * self._step)
        if np.mean(shapely.contains_xy(solid, self._xy)) < _LEAST_COVERED:
            reach = GAP * self._step
            closed = shapely.union_all(shapely.buffer(shapely.points(self._xy), reach + self._step / 4))
            whole = (whole | closed.buffer(-reach)).simplify(self._step / 16)
        elif self._is_building:
            whole = squared(whole, self._step)
        placed = shapely.transform(whole, lambda xy: on_map(xy + self._origin))
        return shapely.MultiPolygon(
            shapely.get_parts(placed if placed.is_valid else placed.buffer(0)).tolist()
        )
