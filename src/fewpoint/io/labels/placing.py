"""Deciding which point of which scan each row of a label file means."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PureWindowsPath

import numpy as np

from fewpoint.core.errors import FewpointError
from fewpoint.io.frame import Frame, metric_frame, parse_crs, within_degrees
from fewpoint.io.labels.marks import Marks
from fewpoint.io.labels.nearest import Nearest, nearest_within, neighbourhoods
from fewpoint.io.labels.polygons import top_surfaces
from fewpoint.io.scan import Scan

log = logging.getLogger(__name__)

_GAPS_ALLOWED = 4  # how far a click may be from the scan, in gaps between the points around it
_CROWD_WARNED, _CROWD_REFUSED = 12, 64  # points that a rounded click could equally mean
_POINTS_KEPT_OPEN = 20_000_000


@dataclass(frozen=True, eq=False)
class Placed:
    """M labelled points: the (M,) row of the marks, scan number and point index of each."""

    marks: Marks
    row: np.ndarray
    scan: np.ndarray
    index: np.ndarray


class OffTheScan(FewpointError):
    """Some positions lie far from every point."""


def place(marks: Marks, scans: Sequence[Scan]) -> Placed:
    """Match by position. A row that names no scan goes to the one with the nearest point."""
    marks, allowed = _scans_allowed(marks, scans)
    is_point = np.ones(len(marks), bool)
    is_point[list(marks.outlines)] = False
    best = Nearest(np.zeros(len(marks), np.int64), np.full(len(marks), np.inf))
    owner, tied = np.full(len(marks), -1), np.zeros(len(marks), bool)
    gap = np.full(len(marks), np.inf)
    parts = []
    views = [(number, scan, metric_frame(scan)) for number, scan in enumerate(scans) if allowed[number].any()]

    def offer(number: int, rows: np.ndarray, found: Nearest) -> None:
        tied[rows[np.isfinite(found.distance) & (found.distance == best.distance[rows])]] = True
        better = found.distance < best.distance[rows]
        rows = rows[better]
        best.index[rows], best.distance[rows] = found.index[better], found.distance[better]
        owner[rows], tied[rows] = number, False

    def done_with(scan: Scan) -> None:
        if len(scans) > 1 and sum(each.count for each in scans) > _POINTS_KEPT_OPEN:
            scan.release()

    for number, scan, frame in views:
        local = _in_frame(marks, scan, frame)
        rows = np.flatnonzero(allowed[number] & np.isfinite(local.xyz).all(1))
        if len(rows):
            offer(number, rows, _as_written(local, rows, scan, frame))
        if outlines := [row for row in local.outlines if allowed[number][row]]:
            surfaces = top_surfaces(scan, frame, [local.outlines[row] for row in outlines])
            for row, index in zip(outlines, surfaces, strict=True):
                parts.append((np.full(len(index), row), np.full(len(index), number), index))
        done_with(scan)

    loose = is_point & (owner < 0)
    for number, scan, frame in views if loose.any() else ():
        xyz = _in_frame(marks, scan, frame).xyz
        for axes, has_axes in ((3, np.isfinite(xyz[:, 2])), (2, np.isnan(xyz[:, 2]))):
            rows = np.flatnonzero(loose & allowed[number] & has_axes & np.isfinite(xyz[:, :2]).all(1))
            if len(rows):
                found, distance = _nearby(scan, frame, xyz[rows, :axes])
                gap[rows] = np.minimum(gap[rows], distance)
                offer(number, rows, found)
        done_with(scan)

    _report(marks, scans, far=is_point & (owner < 0), moved=loose & np.isfinite(marks.xyz[:, 2]), gap=gap)
    if tied.any():
        log.warning(
            "%s: %d labels lie on points of several scans and went to the first. Add a 'scan' column to choose.",
            marks.name,
            tied.sum(),
        )
    rows = np.flatnonzero(is_point)
    row, scan_number, index = map(
        np.concatenate, zip((rows, owner[rows], best.index[rows]), *parts, strict=True)
    )
    _report_empty_outlines(marks, row, scans)
    return Placed(marks, row, scan_number, index)


def _scans_allowed(marks: Marks, scans: Sequence[Scan]) -> tuple[Marks, list[np.ndarray]]:
    """The rows that belong to these scans, and for each scan the (N,) mask of those that may be its."""
    named = [] if marks.scan is None else sorted(set(marks.scan) - {""})
    if marks.scan is None or (len(named) <= 1 and len(scans) == 1):  # a renamed scan is still the same scan
        return marks, [np.ones(len(marks), bool)] * len(scans)
    allowed = np.tile(marks.scan == "", (len(scans), 1))
    paths = [PureWindowsPath(scan.path.absolute() if scan.path else scan.name) for scan in scans]
    unknown = []
    for name in named:
        given = PureWindowsPath(name)  # takes either slash, and compares without case
        for is_it in (
            lambda path, given=given: PureWindowsPath(*path.parts[-len(given.parts) :]) == given,
            lambda path, given=given: path.name.casefold() == given.name.casefold(),
            lambda path, given=given: path.stem.casefold() in (given.name.casefold(), given.stem.casefold()),
        ):
            if numbers := [number for number, path in enumerate(paths) if is_it(path)]:
                allowed[numbers] |= marks.scan == name
                break
        else:
            unknown.append(name)
    kept = allowed.any(0)
    if not kept.any():
        raise FewpointError(
            f"{marks.name} is for other scans ({_some(unknown)}) than those given "
            f"({_some([scan.name for scan in scans])}). Check its 'scan' column."
        )
    if unknown:
        log.warning(
            "%s: skipped %d rows for scans that were not given: %s", marks.name, (~kept).sum(), _some(unknown)
        )
    return marks.select(kept), list(allowed[:, kept])


def _in_frame(marks: Marks, scan: Scan, frame: Frame) -> Marks:
    """The marks in the frame that the scan is searched in."""
    reproject = _reprojection(marks, scan)

    def move(xyz: np.ndarray) -> np.ndarray:
        flat = np.isnan(xyz[:, 2])
        xyz = np.column_stack(
            [*(reproject(xyz[:, 0], xyz[:, 1]) if reproject else xyz.T[:2]), np.nan_to_num(xyz[:, 2])]
        )
        xyz = frame.apply(xyz)
        xyz[flat, 2] = np.nan
        return xyz

    outlines = {
        row: [move(np.column_stack([ring, np.zeros(len(ring))]))[:, :2] for ring in rings]
        for row, rings in marks.outlines.items()
    }
    with np.errstate(invalid="ignore"):
        first = np.nan_to_num(marks.xyz[:1])
        rounding = np.nan_to_num(np.abs(move(first + marks.rounding) - move(first))[0], posinf=0)
    return replace(marks, xyz=move(marks.xyz), outlines=outlines, rounding=rounding)


def _reprojection(marks: Marks, scan: Scan):  # type: ignore[no-untyped-def]
    """What brings x and y to the scan's system, if they are in another. Heights are taken as the scan's."""
    if not scan.crs or marks.crs == scan.crs or not (marks.crs or within_degrees(marks.xyz[:, :2])):
        return None
    from pyproj import Transformer
    from pyproj.exceptions import ProjError

    theirs, ours = parse_crs(marks.crs or "OGC:CRS84", marks.name), parse_crs(scan.crs, scan.name)
    if not theirs or not ours or (ours.is_geographic and not marks.crs):
        return None
    try:
        transform = Transformer.from_crs(theirs.to_2d(), ours.to_2d(), always_xy=True).transform
    except ProjError:
        return None
    # Small numbers need not be degrees, and files mislabel their system: believe what lands nearer.
    anchor, centre = np.nanmedian(scan.head().xyz[:, :2], 0), np.median(marks.xyz[:, :2], 0)
    return (
        transform if np.linalg.norm(transform(*centre) - anchor) < np.linalg.norm(centre - anchor) else None
    )


def _as_written(marks: Marks, rows: np.ndarray, scan: Scan, frame: Frame) -> Nearest:
    """The points that these rows were copied from, allowing for rounding and for float32 in a viewer."""
    xyz = marks.xyz[rows]
    exact = 4 * float(np.spacing(np.abs(xyz).max())) + 1e-12
    slack = exact + 1e-6 * float(np.linalg.norm(np.subtract(*np.percentile(xyz, (90, 10), axis=0))))
    found, crowd = nearest_within(scan, frame, xyz, float(np.linalg.norm(marks.rounding)) + slack)
    matched = found.distance[np.isfinite(found.distance)]
    if crowd > _CROWD_WARNED and np.median(matched) > slack:
        message = (
            f"{marks.name}: its coordinates are rounded to steps of {2 * marks.rounding.max():.3g}, so each "
            f"click could mean any of about {crowd:.0f} points of {scan.name}. Save it with more decimals."
        )
        if crowd > _CROWD_REFUSED:
            raise FewpointError(message)
        log.warning("%s", message)
    return found


def _nearby(scan: Scan, frame: Frame, wanted: np.ndarray) -> tuple[Nearest, np.ndarray]:
    """The points for (N, 3) or (N, 2) positions that lie on the scan between its points, and all distances.

    What counts as near follows the gaps between the points there, so it suits a sweep's sparse far parts.
    """
    distance, index, places = neighbourhoods(scan, frame, wanted)
    axes = wanted.shape[1]
    gaps = np.full(distance.shape, np.inf)
    for k in range(distance.shape[1]):
        between = np.linalg.norm(places[..., :axes] - places[:, k : k + 1, :axes], axis=2)
        gaps = np.where(between > 0, np.minimum(gaps, between), gaps)
    gap = np.median(np.where(np.isfinite(gaps), gaps, 0), axis=1)
    chosen = np.zeros(len(wanted), int)
    if axes == 2:
        height = np.where(np.isfinite(distance), places[..., 2], -np.inf)
        reach = np.where(np.isfinite(distance), distance, 0).max(1)
        chosen = (height >= (height.max(1) - reach)[:, None]).argmax(1)
        # Seen from above, points pile up on walls and in crowns, so judge by the scan as a whole too.
        gap = np.maximum(gap, _typical_gap(frame.apply(scan.head().xyz)))
    near = distance[:, 0] <= _GAPS_ALLOWED * gap
    return Nearest(index[np.arange(len(wanted)), chosen], np.where(near, distance[:, 0], np.inf)), distance[
        :, 0
    ]


def _typical_gap(xyz: np.ndarray) -> float:
    xyz = xyz[np.isfinite(xyz).all(1)]
    distances = (np.linalg.norm(xyz - point, axis=1) for point in xyz[:: 1 + len(xyz) // 31])
    gaps = [each[each > 0].min() for each in distances if each.any()]
    return float(np.median(gaps)) if gaps else 0.0


def _report(
    marks: Marks, scans: Sequence[Scan], *, far: np.ndarray, moved: np.ndarray, gap: np.ndarray
) -> None:
    if far.any():
        rows = _some([str(row) for row in marks.rows[far][:6]])
        raise OffTheScan(
            f"{marks.name}: {far.sum():,} of {len(marks):,} labels are far from every point of "
            f"{_some([scan.name for scan in scans])}, typically {np.median(gap[far]):,.2f} away "
            f"({marks.row_word}s {rows}). {_remedy(marks, scans, far.mean())}"
        )
    if moved.any():
        log.info(
            "%s: %d labels lie between points and went to the nearest, at most %.3g away.",
            marks.name,
            moved.sum(),
            gap[moved].max(),
        )


def _report_empty_outlines(marks: Marks, placed_rows: np.ndarray, scans: Sequence[Scan]) -> None:
    empty = np.setdiff1d(list(marks.outlines), placed_rows).astype(int)
    if len(empty) and not len(placed_rows):
        raise OffTheScan(
            f"{marks.name}: none of its {len(empty):,} polygons covers a point of "
            f"{_some([scan.name for scan in scans])}. {_remedy(marks, scans, 1)}"
        )
    if len(empty):
        rows = _some([str(row) for row in marks.rows[empty]])
        log.warning("%s: %d polygons cover no points (%ss %s).", marks.name, len(empty), marks.row_word, rows)


def _remedy(marks: Marks, scans: Sequence[Scan], share: float) -> str:
    if share < 0.5:
        return "Mend or remove them."
    remedy = "Check that they belong to this scan. In CloudCompare, save them with the global shift applied."
    if within_degrees(marks.xyz[:, :2]) and np.ptp(marks.xyz[:, :2], axis=0).max() < 1:
        remedy += " Longitude and latitude need a scan that declares a standard coordinate system."
    return remedy


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:5]) + ("..." if len(names) > 5 else "")
