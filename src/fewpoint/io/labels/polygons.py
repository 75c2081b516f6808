"""Labelling what a polygon covers, as seen from above."""

from collections.abc import Sequence

import numpy as np

from fewpoint.io.frame import Frame
from fewpoint.io.labels.nearest import placed_chunks
from fewpoint.io.scan import Scan

_POINTS_PER_COLUMN = 8
_THICKNESS = 1.5  # in column widths: enough for a roof as steep as 45 degrees along a column's diagonal


def top_surfaces(scan: Scan, frame: Frame, polygons: Sequence[Sequence[np.ndarray]]) -> list[np.ndarray]:
    """The indices of the topmost points inside each polygon, whose (K, 2) rings are in the frame."""
    boxes = [(np.vstack(rings).min(0), np.vstack(rings).max(0)) for rings in polygons]
    inside: list[list[tuple[np.ndarray, np.ndarray]]] = [[] for _ in polygons]
    for start, xyz in placed_chunks(scan, frame):
        order = np.argsort(xyz[:, 0])
        x = xyz[order, 0]
        for rings, (low, high), found in zip(polygons, boxes, inside, strict=True):
            index = order[np.searchsorted(x, low[0]) : np.searchsorted(x, high[0], "right")]
            index = index[(xyz[index, 1] >= low[1]) & (xyz[index, 1] <= high[1]) & np.isfinite(xyz[index, 2])]
            if len(index):
                index = index[_contains(rings, xyz[index])]
                found.append((start + index, xyz[index]))
    surfaces = []
    for found in inside:
        index = np.concatenate([np.empty(0, np.int64), *(index for index, _ in found)])
        surfaces.append(index[_on_top(np.vstack([xyz for _, xyz in found]))] if len(index) else index)
    return surfaces


def _contains(rings: Sequence[np.ndarray], points: np.ndarray) -> np.ndarray:
    """The even-odd rule for points sorted by x, so that each edge visits only those below or above it."""
    x, y = points[:, 0].copy(), points[:, 1].copy()
    odd = np.zeros(len(points), bool)
    for ring in rings:
        at = np.searchsorted(x, ring[:, 0])
        for i in np.flatnonzero(at != np.roll(at, 1)):
            (x0, y0), (x1, y1) = ring[i - 1], ring[i]
            span = slice(*sorted((at[i - 1], at[i])))
            odd[span] ^= y[span] < y0 + (x[span] - x0) * (y1 - y0) / (x1 - x0)
    return odd


def _on_top(xyz: np.ndarray) -> np.ndarray:
    """Which points lie near the top of their column, in a grid whose columns hold a few points each."""
    xy = xyz[:, :2] - xyz[:, :2].min(0)
    width = xy.max() * np.sqrt(_POINTS_PER_COLUMN / len(xy)) or 1.0
    for _ in range(3):  # the points may fill little of their box, so narrow the columns until they suit
        cells = (xy / width).astype(np.int64)
        columns, column = np.unique(cells[:, 0] << 32 | cells[:, 1], return_inverse=True)
        used, width = width, width * np.sqrt(_POINTS_PER_COLUMN * len(columns) / len(xy))
    top = np.full(len(columns), -np.inf)
    np.maximum.at(top, column, xyz[:, 2])
    return xyz[:, 2] >= top[column] - _THICKNESS * used
