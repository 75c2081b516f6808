"""The points that two files of a survey share, as where tiles are delivered with buffers."""

from collections.abc import Sequence

import numpy as np

from fewpoint.geometry.footprint import Footprint, touching

_LEAST_STEP = 1e-6


def originals(xyz: np.ndarray, files: np.ndarray, steps: Sequence[float]) -> np.ndarray | None:
    """For each of (N, 3) points the same point in the first file that has it; None if none is a copy.

    Args:
        files: (N,) ascending, the file of each.
        steps: What each file rounds to. Two files may round one point differently, but by less than that.
    """
    starts = np.flatnonzero(np.diff(files, prepend=-1))
    if len(starts) < 2:
        return None
    from scipy.spatial import KDTree

    parts = np.split(xyz, starts[1:])
    slack = np.maximum(np.take(steps, files[starts]), _LEAST_STEP) * 0.495
    areas = [Footprint.of(part).grown(each) for part, each in zip(parts, 2 * slack, strict=True)]
    bounds, original = np.array([area.bounds for area in areas]), np.arange(len(xyz))
    for later, earlier in np.argwhere(np.tril(touching(bounds[:, None], bounds), -1)).tolist():
        ours = starts[later] + np.flatnonzero(areas[earlier].holds(parts[later]))
        ours = ours[original[ours] == ours]
        theirs = starts[earlier] + np.flatnonzero(areas[later].holds(parts[earlier])) if len(ours) else ours
        if len(theirs):
            tree = KDTree(xyz[theirs], balanced_tree=False, compact_nodes=False)
            found = tree.query(xyz[ours], p=np.inf, distance_upper_bound=slack[later] + slack[earlier])[1]
            same = found < len(theirs)
            original[ours[same]] = original[theirs[found[same]]]
    return original if (original != np.arange(len(xyz))).any() else None
