"""When a position counts as a point of a scan."""

import logging

import numpy as np

from fewpoint.core.errors import FewpointError
from fewpoint.io.frame import Frame
from fewpoint.io.labels.marks import Marks
from fewpoint.io.labels.nearest import Nearest, nearest_within, neighbourhoods
from fewpoint.io.scan import Scan

log = logging.getLogger(__name__)

_GAPS_ALLOWED = 4  # how far a click may be from the scan, in gaps between the points around it
_CROWD_WARNED, _CROWD_REFUSED = 12, 64  # points that a rounded click could equally mean
_SINGLE_PRECISION = 1e-6  # viewers hold coordinates as float32, measured from somewhere near the scan


class OffTheScan(FewpointError):
    """Some positions cannot be matched to points."""


def copied_points(marks: Marks, rows: np.ndarray, scan: Scan, frame: Frame) -> Nearest:
    """The points that these rows were copied from, allowing for the digits lost on the way."""
    xyz = marks.xyz[rows]
    spread = np.linalg.norm(np.subtract(*np.percentile(xyz, (90, 10), axis=0)))
    slack = float(_SINGLE_PRECISION * spread + 4 * np.spacing(np.abs(xyz).max())) + 1e-12
    found, crowd = nearest_within(scan, frame, xyz, float(np.linalg.norm(marks.rounding)) + slack)
    if crowd > _CROWD_WARNED and np.median(found.distance[np.isfinite(found.distance)]) > slack:
        message = (
            f"{marks.name}: its coordinates are rounded to steps of {2 * marks.rounding.max():.3g}, so each "
            f"click could mean any of about {crowd:.0f} points of {scan.name}. Save it with more decimals."
        )
        if crowd > _CROWD_REFUSED:
            raise OffTheScan(message)
        log.warning("%s", message)
    return found


def nearby_points(wanted: np.ndarray, scan: Scan, frame: Frame) -> tuple[Nearest, np.ndarray]:
    """The points for (N, 3) positions that lie on the scan between its points, or the topmost for (N, 2).

    What counts as near follows the gaps between the points there, so it suits a sweep's sparse far parts.

    Returns:
        The points, and the (N,) distance of each position from the scan, however far that is.
    """
    distance, index, places = neighbourhoods(scan, frame, wanted)
    gap, chosen = _gaps(places[..., : wanted.shape[1]]), np.zeros(len(wanted), int)
    if wanted.shape[1] == 2:
        height = np.where(np.isfinite(distance), places[..., 2], -np.inf)
        reach = np.where(np.isfinite(distance), distance, 0).max(1)
        chosen = (height >= (height.max(1) - reach)[:, None]).argmax(1)
        # Seen from above, points pile up on walls and in crowns, so judge by the scan as a whole too.
        gap = np.maximum(gap, _typical_gap(frame.apply(scan.head().xyz)))
    least = distance[:, 0]
    accepted = np.where(least <= _GAPS_ALLOWED * gap, least, np.inf)
    return Nearest(index[np.arange(len(wanted)), chosen], accepted), least


def _gaps(groups: np.ndarray) -> np.ndarray:
    """In each of (N, K, D) groups of points, the median distance from a point to the next elsewhere."""
    gaps = np.full(groups.shape[:2], np.inf)
    for k in range(groups.shape[1]):
        between = np.linalg.norm(groups - groups[:, k : k + 1], axis=2)
        gaps = np.where(between > 0, np.minimum(gaps, between), gaps)
    return np.median(np.where(np.isfinite(gaps), gaps, 0), axis=1)


def _typical_gap(xyz: np.ndarray) -> float:
    xyz = xyz[np.isfinite(xyz).all(1)]
    distances = (np.linalg.norm(xyz - point, axis=1) for point in xyz[:: 1 + len(xyz) // 31])
    gaps = [each[each > 0].min() for each in distances if each.any()]
    return float(np.median(gaps)) if gaps else 0.0
