"""Squaring off a building's ragged outline.

Each straight stretch of it gives a wall, which is turned onto the building's main axes if it lies near one.
The walls' lines cut the plane into faces, and the faces that the building mostly covers are its outline. So
the result is always a valid polygon, and keeps courtyards and wings that stand at an angle.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import shapely

RAGGED = 1.6
"""How far, in point spacings, a straight wall's outline may stray."""
SNAP = np.radians(15)
SHORTEST_ASKEW = 10.0
"""A wall farther than `SNAP` from both axes keeps its own direction if it is this many spacings long."""
LEAST_OVERLAP = 0.7
"""Of the squared and the ragged outline, below which the building has no walls to speak of."""


class _Wall(NamedTuple):
    length: float
    angle: float
    middle: np.ndarray


def squared(ragged: shapely.Geometry, spacing: float) -> shapely.Geometry:
    rings = shapely.get_rings(shapely.get_parts(ragged))
    walls = sorted(
        (wall for ring in rings for wall in _walls(ring, RAGGED * spacing)), key=lambda wall: -wall.length
    )
    reach, axis, lines = 2 * ragged.envelope.length, _main_axis(walls), list[_Wall]()
    for wall in walls:
        off = _off_axes(wall.angle, axis)
        if abs(off) < SNAP or wall.length < SHORTEST_ASKEW * spacing:
            wall = wall._replace(angle=wall.angle - off)
        if not any(_continues(line, wall, RAGGED * spacing) for line in lines):
            lines.append(wall)
    cuts = [shapely.LineString(line.middle + np.outer([-reach, reach], _along(line.angle))) for line in lines]
    faces = shapely.get_parts(shapely.polygonize(shapely.get_parts(shapely.union_all(cuts))))
    faces = faces[shapely.intersects(ragged, faces)]
    covered = shapely.area(shapely.intersection(faces, ragged)) > shapely.area(faces) / 2
    result = shapely.union_all(faces[covered])
    # Mitred buffers take off slivers and fill notches that are narrower than the points could show.
    for distance in (spacing / 2, -spacing, spacing / 2):
        result = result.buffer(distance, join_style="mitre")
    if result.intersection(ragged).area < LEAST_OVERLAP * result.union(ragged).area:
        return ragged.simplify(spacing / 2)
    return result.simplify(spacing / 1000)


def _walls(ring: shapely.LinearRing, tolerance: float) -> list[_Wall]:
    """A line fitted to each stretch between the corners that Douglas and Peucker's method keeps."""
    corners = shapely.points(ring.simplify(tolerance).coords[:-1])
    stops = np.sort(shapely.line_locate_point(ring, corners))
    walls = []
    for start, stop in pairwise([*stops, stops[0] + ring.length]):
        places = (start + (stop - start) * np.linspace(0.1, 0.9, 25)) % ring.length  # corners are rounded
        xy = shapely.get_coordinates(shapely.line_interpolate_point(ring, places))
        east, north = np.linalg.svd(xy - xy.mean(0))[2][0]
        walls.append(
            _Wall(float(np.linalg.norm(xy[-1] - xy[0])) / 0.8, float(np.arctan2(north, east)), xy.mean(0))
        )
    return walls


def _main_axis(walls: list[_Wall]) -> float:
    """The direction that most of the walls' length lies along or across."""
    angles, lengths = np.array([[wall.angle, wall.length] for wall in walls]).T
    off = _off_axes(angles[None], angles[:, None])
    weights = lengths**2 * (np.abs(off) < SNAP / 2)
    best = np.sqrt(weights).sum(1).argmax()
    return float(angles[best] + np.average(off[best], weights=weights[best] + 1e-30))


def _off_axes(angle: np.ndarray | float, axis: np.ndarray | float) -> np.ndarray:
    return np.mod(angle - axis + np.pi / 4, np.pi / 2) - np.pi / 4


def _continues(line: _Wall, wall: _Wall, tolerance: float) -> bool:
    across = _along(line.angle + np.pi / 2)
    return (
        abs(_along(wall.angle) @ across) < SNAP / 2 and abs((wall.middle - line.middle) @ across) < tolerance
    )


def _along(angle: float) -> np.ndarray:
    return np.array([np.cos(angle), np.sin(angle)])
