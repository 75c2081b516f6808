"""Finding outliers, such as the false echoes far below the ground that most airborne tiles have.

One of them would otherwise be the lowest point of every column above it, and pull down the terrain.
"""

import numpy as np

from fewpoint.geometry.grid import Cells, neighbours
from fewpoint.geometry.kernels import kernel

COMPANY = {2: 4, 3: 12}
"""The fewest points that the 27 voxels around a point hold, on these levels, unless it is an outlier."""


def in_company(levels: list[Cells]) -> np.ndarray:
    """(V,) bool: for each finest voxel, whether its points are no outliers."""
    counts: list[np.ndarray] = [np.bincount(levels[0].of).astype(np.float64)]
    enough = []
    for cells in levels[1 : max(COMPANY) + 1]:
        counts.append(np.bincount(cells.of, counts[-1]))
    for level, count in enumerate(counts):
        enough.append(np.ones(len(count), bool))
        if level in COMPANY:
            _check(levels[level].keys, count, COMPANY[level], enough[-1])
    for level in reversed(range(1, len(counts))):
        enough[level - 1] &= enough[level][levels[level].of]
    return enough[0]


@kernel
def _check(keys: np.ndarray, counts: np.ndarray, fewest: int, enough: np.ndarray) -> None:
    pointers, found = np.zeros(9, np.int64), np.zeros(27, np.int64)
    for v in range(len(counts)):
        if counts[v] < fewest:
            total = 0.0
            for j in range(neighbours(keys, v, pointers, found)):
                total += counts[found[j]]
            enough[v] = total >= fewest
