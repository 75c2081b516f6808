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

DOUBTED, LEAST_DOUBT = 0.05, 0.015
"""The share of the nodes that are doubted, unless their doubt is below the second."""
RISE, RELIEF = 0.55, 3.5
"""A barely doubted node keeps half of a height of so many point spacings, plus so many deviations of the
ground around it, since the top of a bank is doubted too. One that is doubted more keeps less."""
_LEAST_VARIANCE, _PATCH, _NEIGHBOURS, _MARGIN, _BINS = 0.005, 17, 32, 48, 2000
_STEEPER = (1, 1, 3)  # so that a patch keeps to its own level


def ground_nodes(
    chunks: Iterable[tuple[np.ndarray, Prediction]], codes: Collection[int], cell: float, spacing: float
) -> BlockStore:
    """Rows of x and y, in cells, and z. They do not depend on the points' order, or their files."""
    sums, nodes, lowered, counts = BlockStore(6, _pooled), BlockStore(4), BlockStore(3), np.zeros(_BINS + 1)
    for xyz, prediction in chunks:
        if (ground := np.isin(prediction.classes, list(codes))).any():
            doubt = 1 - prediction.confidence[ground].astype(np.float64)
            weight = 1 / (_LEAST_VARIANCE + doubt)
            sums.add(_pooled(np.c_[xyz[ground] / (cell, cell, 1), doubt, weight, np.ones(len(doubt))]))
    for block in sums:
        rows = _pooled(sums.read(block))[:, :4]
        rows[:, 3] = _shared_doubt(rows, _pooled(sums.read(block, _MARGIN)), cell)
        nodes.add(rows)
        counts += np.bincount((rows[:, 3] * _BINS).astype(int), minlength=_BINS + 1)
    ranks = counts[::-1].cumsum()[::-1] / (DOUBTED * counts.sum() + 1e-9)  # by doubt; up to 1 is doubted
    least = max(np.count_nonzero(ranks > 1) / _BINS, LEAST_DOUBT)
    for block in nodes:
        rows, others = nodes.read(block), nodes.read(block, _MARGIN)
        doubted, others = rows[:, 3] >= least, others[others[:, 3] < least]
        if doubted.any() and len(others):
            xy, z, doubt = np.split(rows[doubted], [2, 3], axis=1)
            near = KDTree(others[:, :2]).query(xy, np.arange(min(_NEIGHBOURS, len(others))) + 1)[1]
            above = (z[:, 0] - Tin(others[np.unique(near)]).at(xy)[0]).clip(0)
            rank = ranks[(doubt[:, 0] * _BINS).astype(int)]
            half = np.sqrt(rank) * (RISE * spacing + RELIEF * others[near, 2].std(1))
            rows[doubted, 2] -= above - above / (1 + (above / half) ** 2)
        lowered.add(rows[:, :3])
    return lowered


def _shared_doubt(rows: np.ndarray, around: np.ndarray, cell: float) -> np.ndarray:
    """The geometric mean of each node's doubt and its neighbours', since false ground comes in patches."""
    scale, doubt = np.multiply(_STEEPER, (cell, cell, 1)), rows[:, 3].clip(0, 1)
    open_, ranks = doubt > LEAST_DOUBT / 4, np.arange(min(_PATCH, len(around))) + 1
    near = KDTree(around[:, :3] * scale, balanced_tree=False).query(rows[open_, :3] * scale, ranks)[1]
    doubt[open_] = np.sqrt(doubt[open_] * around[near, 3].mean(1).clip(0, 1))
    return doubt


def _pooled(rows: np.ndarray) -> np.ndarray:
    """One row for each quarter of a cell. The columns are x, y, z, doubt, weight and the count."""
    order, bounds = group_by_voxel(rows[:, :3] * (1, 1, 0), 0.5)
    rows, starts = rows[order], bounds[:-1]
    factors = rows[:, [4, 4, 4, 5]]
    totals, first = np.add.reduceat(factors, starts), rows[starts, :4]
    offsets = np.add.reduceat((rows[:, :4] - first.repeat(np.diff(bounds), axis=0)) * factors, starts)
    return np.c_[first + offsets / totals, totals[:, 2:]]
