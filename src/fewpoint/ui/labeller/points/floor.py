"""A rough surface under a scan, so that what lies on a slope can be seen by its height above that."""

import math

import numpy as np
import scipy  # which loads its parts when they are first used, after the first picture

_POINTS_IN_A_CELL, _WIDEST_THING = 20, 5  # the second is in cells
_STRETCH = 5.0


class Floor:
    """Made from the lowest points of an even (N, 3) sample, which lies in a (2, 3) box but for strays.

    Attributes:
        top: The height of the sample's highest points.
    """

    def __init__(self, sample: np.ndarray, box: np.ndarray) -> None:
        sides, cells = np.ptp(box[:, :2], axis=0), max(len(sample) / _POINTS_IN_A_CELL, 1)
        self._corner = box[0, :2]
        self._cell = max(math.sqrt(sides.prod() / cells), sides.max() / cells) or 1.0
        self._grid = np.zeros((sides // self._cell).astype(int) + 1)
        places = tuple(self._in_cells(sample).astype(int).clip(0, np.array(self._grid.shape) - 1).T)
        for _ in range(2):  # on a slope a cell's lowest point is at its edge, which the second pass mends
            lowest = np.full(self._grid.shape, np.inf)
            np.minimum.at(lowest, places, self.heights(sample))
            nearest = scipy.ndimage.distance_transform_edt(np.isinf(lowest), return_indices=True)[1]
            lowest = scipy.ndimage.median_filter(lowest[*nearest], 3)
            self._grid += scipy.ndimage.grey_opening(lowest, _WIDEST_THING)
        self.top = max(float(np.quantile(self.heights(sample), 0.999)), 1e-9)

    def heights(self, xyz: np.ndarray) -> np.ndarray:
        """(N,), of these points above it."""
        places = (self._in_cells(xyz) - 0.5).T
        return xyz[:, 2] - scipy.ndimage.map_coordinates(self._grid, places, order=1, mode="nearest")

    def height_at(self, share: np.ndarray | float) -> np.ndarray:
        """Heights from 0 to `top`, on a scale from 0 to 1 that gives low things more room."""
        return self.top * np.expm1(share * _STRETCH) / math.expm1(_STRETCH)

    def _in_cells(self, xyz: np.ndarray) -> np.ndarray:
        return (xyz[:, :2] - self._corner) / self._cell
