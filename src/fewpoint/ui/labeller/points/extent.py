"""Where a scan lies and which way it faces, so that the camera can show it whole."""

from dataclasses import dataclass
from itertools import product

import numpy as np

_ASKEW = -0.4  # radians from facing it squarely


@dataclass(frozen=True, eq=False)
class Extent:
    """Stray points are left out.

    Attributes:
        box: (2, 3) its lowest and highest corners.
        outline: (K, 3) its outermost points in many directions.
        yaw: That of a camera which faces its long side, from where it is lower or open.
    """

    box: np.ndarray
    outline: np.ndarray
    yaw: float

    @classmethod
    def of(cls, sample: np.ndarray) -> "Extent":
        xyz = sample.astype(np.float64)
        low, high = np.percentile(xyz, [0.1, 99.9], axis=0, method="nearest")
        margin = 0.1 * (high - low).max()
        xyz = xyz[((xyz >= low - margin) & (xyz <= high + margin)).all(1)]
        offsets = xyz - xyz.mean(0)
        across = np.linalg.eigh(offsets[:, :2].T @ offsets[:, :2])[1][:, 0]
        x, y = across if offsets[:, :2] @ across @ offsets[:, 2] >= 0 else -across
        directions = np.array(list(product((-1, 0, 1), repeat=3)))
        outline = xyz[np.unique((directions @ offsets.T).argmax(1))]
        return cls(np.array([xyz.min(0), xyz.max(0)]), outline, float(np.arctan2(-x, y)) + _ASKEW)
