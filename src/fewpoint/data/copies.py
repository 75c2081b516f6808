"""The points that two files of a survey share, as where tiles are delivered with buffers."""

from collections.abc import Sequence

import numpy as np

from fewpoint.geometry.footprint import Footprint, touching

_LEAST_STEP = 1e-6


def originals(
    xyz: np.ndarray, starts: np.ndarray, footprints: Sequence[Footprint], steps: Sequence[float]
) -> np.ndarray | None:
    """For each of (N, 3) points the same point in the first file that has it; None if none is a copy.

    Args:
        starts: Where the points of each file start.
        footprints: Each file's.
        steps: What each file rounds to. Two files may round one point differently, but by less than that.
    """
    parts, slack = np.split(xyz, starts[1:]), np.maximum(steps, _LEAST_STEP) * 0.495
    areas = [each.grown(2 * slack.max()) for each in footprints]
    bounds, original = np.array([area.bounds for area in areas]), np.arange(len(xyz))
    for later, earlier in np.argwhere(np.tril(touching(bounds[:, None], bounds), -1)).tolist():
        if not (len(parts[later]) and len(parts[earlier])):
            continue
        ours = starts[later] + np.flatnonzero(areas[earlier].holds(parts[later]))
        ours = ours[original[ours] == ours]
        theirs = starts[earlier] + np.flatnonzero(areas[later].holds(parts[earlier])) if len(ours) else ours
        if len(theirs):
            from scipy.spatial import KDTree

            tree = KDTree(xyz[theirs], balanced_tree=False, compact_nodes=False)
            found = tree.query(xyz[ours], p=np.inf, distance_upper_bound=slack[later] + slack[earlier])[1]
            same = found < len(theirs)
            original[ours[same]] = original[theirs[found[same]]]
    return original if (original != np.arange(len(xyz))).any() else None
