"""Checking that files can be the tiles of one survey."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from fewpoint.core.errors import FewpointError
from fewpoint.geometry.neighbours import nearest_points
from fewpoint.io.crs import parse_crs

_NEIGHBOUR = 8
_FEWEST = 50  # sampled points that it takes to tell


def check_survey(files: Sequence[tuple[str, str | None, np.ndarray]]) -> None:
    """Refuse differing coordinate systems, a file that lies within another, and two that mostly overlap.

    Each file is given as its name, its system, and an (S, 3) sample of its points.
    """
    declared = {crs: name for name, crs, _ in files if crs}
    for (one, first), (other, second) in combinations(declared.items(), 2):
        if parse_crs(one, first) != parse_crs(other, second):
            raise FewpointError(
                f"{first} and {second} have different coordinate systems, so they are not tiles of one "
                "survey. Reproject one, or leave out --tiles."
            )
    filled = [(name, xyz[:, :2]) for name, _, xyz in files if len(xyz)]
    low = np.array([xy.min(0) for _, xy in filled])
    high = np.array([xy.max(0) for _, xy in filled])
    for i, (name, xy) in enumerate(filled):
        for j in np.flatnonzero(((low < high[i]) & (high > low[i])).all(1)):
            if j == i or min(len(xy), len(filled[j][1])) < _FEWEST:
                continue
            share = _share_covered(xy, filled[j][1])
            if share > 0.9 or (share > 0.5 and _share_covered(filled[j][1], xy) > 0.5):
                raise FewpointError(
                    f"{share:.0%} of {name} lies on the same ground as {filled[j][0]}, so they are not "
                    "tiles of one survey. Leave out --tiles to treat them as separate scans, or merge them."
                )


def _share_covered(xy: np.ndarray, other: np.ndarray) -> float:
    """The share of one sample of points that lies among another's."""
    nearest, distance = (each[:, 0] for each in nearest_points(other, xy[:: len(xy) // 2000 + 1], 1))
    gaps = nearest_points(other, other[nearest], _NEIGHBOUR)[1][:, -1]
    return float(np.mean(distance <= 0.6 * gaps))
