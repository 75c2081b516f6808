"""The pyramid seen from above: each column's lowest and highest points, and the terrain under it.

The terrain is a plane per column, found from coarse to fine. Each column starts from its parent's plane and
moves it toward the lowest points of the nine columns around, trusting a point less the higher it stands.
Under a roof or a crown it trusts none and keeps its parent's plane. A column reads only its neighbours and
its ancestors', so the reach is that of the coarsest level.
"""

import numpy as np

from fewpoint.geometry.grid import Cells, Ladder, neighbours
from fewpoint.geometry.kernels import kernel, run_split, squash

LOW, HIGH, MEAN_LOW, COUNT, GROUND, SLOPE_X, SLOPE_Y = range(7)
"""The table's columns: four statistics of the nine columns, then the terrain z = GROUND + SLOPE · (x, y)."""

CLIMB, STEP = 0.2, 0.3
"""Ground may stand about CLIMB × the column's width + STEP voxels above the plane expected there."""
STIFFNESS = 0.005
"""The weight of the parent's plane, where a trusted point at the column's centre weighs 1."""
TOP_ROUNDS = 4


def columns(
    position: np.ndarray, of: np.ndarray, solid: np.ndarray, levels: list[Cells], ladder: Ladder
) -> np.ndarray:
    """Describe the ladder's columns in a float64 table.

    `of` gives each point's finest column. Points that are not `solid` count only where there are no others.
    """
    # x, y and z of the lowest point; the highest z; the number of solid points, or -1 while there is no point
    extremes = [np.tile([0, 0, 0, 0, -1.0], (len(cells), 1)) for cells in levels]
    _gather_extremes(position, solid.astype(np.float64), of, extremes[0])
    for level in range(1, len(levels)):
        finer = extremes[level - 1]
        _gather_extremes(finer, finer[:, 4].copy(), levels[level].of, extremes[level])
    table = np.zeros((len(ladder), 7))
    for level in reversed(range(len(levels))):
        cells, rows, top = ladder.cells[level], ladder.rows[level], level == len(levels) - 1
        arguments = levels[level].keys, cells, extremes[level], 2.0**level, top, rows.start, ladder.up, table
        run_split(_survey, len(cells), *arguments)
    return table


@kernel
def _gather_extremes(items: np.ndarray, counts: np.ndarray, of: np.ndarray, out: np.ndarray) -> None:
    """Items are points, or the extremes of finer columns. Ties go by position, never by order."""
    highest = min(items.shape[1], 4) - 1
    for i in range(len(items)):
        v, x, y, z = of[i], items[i, 0], items[i, 1], items[i, 2]
        if counts[i] == 0 and out[v, 4] > 0:
            continue
        afresh = out[v, 4] < min(counts[i], 1)
        if afresh or z < out[v, 2] or (z == out[v, 2] and x + 0.7071 * y < out[v, 0] + 0.7071 * out[v, 1]):
            out[v, 0], out[v, 1], out[v, 2] = x, y, z
        out[v, 3] = items[i, highest] if afresh else max(out[v, 3], items[i, highest])
        out[v, 4] = max(out[v, 4], 0) + counts[i]


@kernel
def _survey(
    start: int,
    stop: int,
    keys: np.ndarray,
    cells: np.ndarray,
    extremes: np.ndarray,
    size: float,
    top: bool,
    first_row: int,
    up: np.ndarray,
    table: np.ndarray,
) -> None:
    pointers, found = np.zeros(9, np.int64), np.zeros(27, np.int64)
    for i in range(start, stop):
        v, row = cells[i], first_row + i
        occupied, around = neighbours(keys, v, pointers, found), 0
        for j in range(occupied):
            if extremes[found[j], 4] > 0:
                found[around] = found[j]
                around += 1
        around = around or occupied
        low, high, mean_low, count = np.inf, -np.inf, 0.0, 0.0
        for j in range(around):
            u = found[j]
            low, high = min(low, extremes[u, 2]), max(high, extremes[u, 3])
            mean_low += extremes[u, 2] / around
            count += extremes[u, 4]
        x0, y0 = (
            (np.floor(extremes[v, 0] / size) + 0.5) * size,
            (np.floor(extremes[v, 1] / size) + 0.5) * size,
        )
        height, slope_x, slope_y = mean_low, 0.0, 0.0
        if not top:
            slope_x, slope_y = table[up[row], SLOPE_X], table[up[row], SLOPE_Y]
            height = table[up[row], GROUND] + slope_x * x0 + slope_y * y0

        # Weighted least squares for the change of plane, lift + tilt · (x, y), with x and y in columns.
        lift = tilt_x = tilt_y = 0.0
        for turn in range(TOP_ROUNDS if top else 1):
            doubt = 1 / (CLIMB * size + STEP) * (min(turn, 1) * 2 if top else 1)
            n, sxx, syy = STIFFNESS, STIFFNESS + 0.02, STIFFNESS + 0.02
            sx = sy = sxy = sr = sxr = syr = 0.0
            for j in range(around):
                u = found[j]
                x, y = (extremes[u, 0] - x0) / size, (extremes[u, 1] - y0) / size
                r = extremes[u, 2] - height - (slope_x * x + slope_y * y) * size
                e = (r - lift - tilt_x * x - tilt_y * y) * doubt
                w = 1 / ((1 + x * x + y * y) ** 2 * ((1 + e * e) ** 3 if e > 0 else 1 + e * e / 16))
                n, sx, sy, sr = n + w, sx + w * x, sy + w * y, sr + w * r
                sxx, sxy, syy = sxx + w * x * x, sxy + w * x * y, syy + w * y * y
                sxr, syr = sxr + w * x * r, syr + w * y * r
            sxx, sxy, syy = sxx - sx * sx / n, sxy - sx * sy / n, syy - sy * sy / n
            sxr, syr, determinant = sxr - sx * sr / n, syr - sy * sr / n, sxx * syy - sxy * sxy
            tilt_x, tilt_y = (sxr * syy - syr * sxy) / determinant, (syr * sxx - sxr * sxy) / determinant
            lift = (sr - tilt_x * sx - tilt_y * sy) / n
        slope_x, slope_y = slope_x + tilt_x / size, slope_y + tilt_y / size
        ground = height + lift - slope_x * x0 - slope_y * y0
        for k, value in enumerate((low, high, mean_low, np.float64(squash(count)), ground, slope_x, slope_y)):
            table[row, k] = value
