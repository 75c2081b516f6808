"""Deciding which point of which scan each row of a label file means."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PureWindowsPath

import numpy as np

from fewpoint.core.cloud import has_position
from fewpoint.core.errors import FewpointError, first_few
from fewpoint.io.crs import within_degrees
from fewpoint.io.frame import metric_frame
from fewpoint.io.labels.marks import Marks
from fewpoint.io.labels.matching import OffTheScan, copied_points, nearby_points
from fewpoint.io.labels.nearest import Nearest
from fewpoint.io.labels.polygons import top_surfaces
from fewpoint.io.labels.projecting import in_frame
from fewpoint.io.scan import Scan, in_turn

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Placed:
    """M labelled points: the (M,) row of the marks, scan number and point index of each."""

    marks: Marks
    row: np.ndarray
    scan: np.ndarray
    index: np.ndarray


class _Best:
    """For each row, the nearest point that any scan has offered so far."""

    def __init__(self, count: int) -> None:
        self.scan, self.index = np.full(count, -1), np.zeros(count, np.int64)
        self.distance, self.tied = np.full(count, np.inf), np.zeros(count, bool)

    def offer(self, number: int, rows: np.ndarray, found: Nearest) -> None:
        self.tied[rows[np.isfinite(found.distance) & (found.distance == self.distance[rows])]] = True
        better = found.distance < self.distance[rows]
        rows = rows[better]
        self.index[rows], self.distance[rows] = found.index[better], found.distance[better]
        self.scan[rows], self.tied[rows] = number, False


def place(marks: Marks, scans: Sequence[Scan]) -> Placed:
    """Match by position. A row that names no scan goes to the one with the nearest point."""
    marks, allowed = _scans_allowed(marks, scans)
    if len(nowhere := np.flatnonzero(~has_position(np.where(np.isnan(marks.xyz), 0, marks.xyz)))):
        raise OffTheScan(
            f"{marks.where(nowhere[0])} has a coordinate too large to be real. Mend or remove it."
        )
    is_point = np.ones(len(marks), bool)
    is_point[list(marks.outlines)] = False
    best, covered, frames = _Best(len(marks)), [], {}
    for number, scan in enumerate(in_turn(scans)):
        if not allowed[number].any():
            continue
        frame = frames[number] = metric_frame(scan)
        local = in_frame(marks, scan, frame)
        if len(rows := np.flatnonzero(allowed[number] & np.isfinite(local.xyz).all(1))):
            best.offer(number, rows, copied_points(local, rows, scan, frame))
        if outlines := [row for row in local.outlines if allowed[number][row]]:
            surfaces = top_surfaces(scan, frame, [local.outlines[row] for row in outlines])
            for row, index in zip(outlines, surfaces, strict=True):
                covered.append((np.full(len(index), row), np.full(len(index), number), index))

    # Only what was not copied from a point needs a search tree.
    loose, gap = is_point & (best.scan < 0), np.full(len(marks), np.inf)
    for number, scan in enumerate(in_turn(scans)):
        if not (loose & allowed[number]).any():
            continue
        xyz = in_frame(marks, scan, frames[number]).xyz
        wanted = loose & allowed[number] & np.isfinite(xyz[:, :2]).all(1)
        for axes, has_axes in ((3, np.isfinite(xyz[:, 2])), (2, np.isnan(xyz[:, 2]))):
            if len(rows := np.flatnonzero(wanted & has_axes)):
                found, distance = nearby_points(xyz[rows, :axes], scan, frames[number])
                gap[rows] = np.minimum(gap[rows], distance)
                best.offer(number, rows, found)

    _report(marks, scans, far=is_point & (best.scan < 0), moved=loose & np.isfinite(marks.xyz[:, 2]), gap=gap)
    if tied := best.tied.sum():
        log.warning(
            "%s: %d labels fit several scans and went to the first. Add a 'scan' column.", marks.name, tied
        )
    rows = np.flatnonzero(is_point)
    columns = zip((rows, best.scan[rows], best.index[rows]), *covered, strict=True)
    placed = Placed(marks, *map(np.concatenate, columns))
    _report_empty_outlines(marks, placed.row, scans)
    return placed


def _scans_allowed(marks: Marks, scans: Sequence[Scan]) -> tuple[Marks, list[np.ndarray]]:
    """The rows that belong to these scans, and for each scan the (N,) mask of those that may be its."""
    named = [] if marks.scan is None else sorted(set(marks.scan) - {""})
    if marks.scan is None or (len(named) <= 1 and len(scans) == 1):  # a renamed scan is still the same scan
        return marks, [np.ones(len(marks), bool)] * len(scans)
    allowed = np.tile(marks.scan == "", (len(scans), 1))
    paths = [PureWindowsPath(scan.path.absolute() if scan.path else scan.name) for scan in scans]
    unknown: list[str] = []
    for name in named:
        numbers = _called(PureWindowsPath(name), paths)
        allowed[numbers] |= marks.scan == name
        if not numbers:
            unknown.append(name)
    kept = np.asarray(allowed.any(0))
    if not kept.any():
        raise FewpointError(
            f"{marks.name} is for other scans ({first_few(unknown)}) than those given "
            f"({first_few([scan.name for scan in scans])}). Check its 'scan' column."
        )
    if unknown:
        log.warning(
            "%s: skipped %d rows for scans that were not given: %s",
            marks.name,
            (~kept).sum(),
            first_few(unknown),
        )
    return marks.select(kept), list(allowed[:, kept])


def _called(given: PureWindowsPath, paths: Sequence[PureWindowsPath]) -> list[int]:
    """The scans that a name fits best. Windows paths take either slash, and compare without case."""
    name, stem = given.name.casefold(), given.stem.casefold()
    return (
        [i for i, path in enumerate(paths) if PureWindowsPath(*path.parts[-len(given.parts) :]) == given]
        or [i for i, path in enumerate(paths) if path.name.casefold() == name]
        or [i for i, path in enumerate(paths) if path.stem.casefold() in (name, stem)]
    )


def _report(
    marks: Marks, scans: Sequence[Scan], *, far: np.ndarray, moved: np.ndarray, gap: np.ndarray
) -> None:
    if far.any():
        rows = first_few([str(row) for row in marks.rows[far]])
        raise OffTheScan(
            f"{marks.name}: {far.sum():,} of {len(marks):,} labels are far from every point of "
            f"{first_few([scan.name for scan in scans])}, typically {np.median(gap[far]):,.2f} away "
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
            f"{first_few([scan.name for scan in scans])}. {_remedy(marks, scans, 1)}"
        )
    if len(empty):
        rows = first_few([str(row) for row in marks.rows[empty]])
        log.warning("%s: %d polygons cover no points (%ss %s).", marks.name, len(empty), marks.row_word, rows)


def _remedy(marks: Marks, scans: Sequence[Scan], share: float) -> str:
    if share < 0.5:
        return "Mend or remove them."
    remedy = "Check that they belong to this scan. In CloudCompare, save them with the global shift applied."
    if within_degrees(marks.xyz[:, :2]) and np.ptp(marks.xyz[:, :2], axis=0).max() < 1:
        remedy += " Longitude and latitude need a scan that declares a standard coordinate system."
    return remedy
