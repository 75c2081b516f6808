"""From the points that are classed as ground to the nodes of a terrain.

A node is the mean of the points in a quarter of a cell, weighted by their confidence. Low roofs and hedges
that pass for ground do so with the least confidence, so the least sure nodes are drawn down toward the
surface through the others, and the more so the higher they stand above it.
"""

from collections.abc import Collection, Iterable

import numpy as np
from scipy.spatial import KDTree

from fewpoint.core.cloud import Prediction
from fewpoint.geometry.voxels import group_by_voxel
from fewpoint.products.blocks import BlockStore
from fewpoint.products.triangles import Tin

DOUBTED, SURE = 0.035, 0.97
"""The share of the nodes that are doubted, unless their confidence is at least the second."""
RISE = 0.85
"""A doubted node that stands this many point spacings above the others keeps half of that height."""
_LEAST_DOUBT, _NEIGHBOURS, _MARGIN, _BINS = 0.005, 32, 48, 2000


def ground_nodes(
    chunks: Iterable[tuple[np.ndarray, Prediction]], codes: Collection[int], cell: float, spacing: float
) -> BlockStore:
    """Rows of x and y, in cells, and z. They do not depend on the points' order, or their files."""
    sums, nodes, lowered, counts = BlockStore(6, _pooled), BlockStore(4), BlockStore(3), np.zeros(_BINS + 1)
    for xyz, prediction in chunks:
        if (ground := np.isin(prediction.classes, list(codes))).any():
            sure = prediction.confidence[ground].astype(np.float64)
            weight = 1 / (1 + _LEAST_DOUBT - sure)
            sums.add(_pooled(np.c_[xyz[ground] / (cell, cell, 1), sure, weight, np.ones(len(sure))]))
    for block in sums:
        nodes.add(rows := _pooled(sums.read(block))[:, :4])
        counts += np.bincount((rows[:, 3] * _BINS).astype(int), minlength=_BINS + 1)
    least = min(np.searchsorted(counts.cumsum(), DOUBTED * counts.sum()) / _BINS, SURE)
    for block in nodes:
        rows, others = nodes.read(block), nodes.read(block, _MARGIN)
        doubted, others = rows[:, 3] < least, others[others[:, 3] >= least]
        if doubted.any() and len(others):
            near = KDTree(others[:, :2]).query(rows[doubted, :2], min(_NEIGHBOURS, len(others)))[1]
            above = (rows[doubted, 2] - Tin(others[np.unique(near)]).at(rows[doubted, :2])[0]).clip(0)
            rows[doubted, 2] -= above - above / (1 + (above / (RISE * spacing)) ** 2)
        lowered.add(rows[:, :3])
    return lowered


def _pooled(rows: np.ndarray) -> np.ndarray:
    """One row for each quarter of a cell. The columns are x, y, z, confidence, weight and the count."""
    order, bounds = group_by_voxel(rows[:, :3] * (1, 1, 0), 0.5)
    rows, starts = rows[order], bounds[:-1]
    factors = rows[:, [4, 4, 4, 5]]
    totals, first = np.add.reduceat(factors, starts), rows[starts, :4]
    offsets = np.add.reduceat((rows[:, :4] - first.repeat(np.diff(bounds), axis=0)) * factors, starts)
    return np.c_[first + offsets / totals, totals[:, 2:]]
