"""Bringing labels into the frame that a scan is searched in."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fewpoint.core.errors import FewpointError
from fewpoint.io.crs import parse_crs, within_degrees
from fewpoint.io.frame import Frame
from fewpoint.io.labels.marks import Marks
from fewpoint.io.scan import Scan

_DATUM_SHIFT = 1000  # two datums of one projection differ by less than this


def in_frame(marks: Marks, scan: Scan, frame: Frame) -> Marks:
    """The marks with their positions, outlines and rounding in the frame. Heights are in the scan's unit."""
    reproject = reprojection(marks, scan)
    if frame.up != "z" and np.isnan(marks.xyz[:, 2]).any():
        raise FewpointError(
            f"{marks.name} has labels with no z, but {scan.name} has {frame.up} up, so x and y are no map of "
            "it. Give x, y and z for each label."
        )

    def move(xyz: np.ndarray) -> np.ndarray:
        x, y = reproject(xyz[:, 0], xyz[:, 1]) if reproject else xyz.T[:2]
        moved = frame.apply(np.column_stack([x, y, np.nan_to_num(xyz[:, 2])]))
        moved[np.isnan(xyz[:, 2]), 2] = np.nan
        return moved

    outlines = {
        row: [move(np.column_stack([ring, np.zeros(len(ring))]))[:, :2] for ring in rings]
        for row, rings in marks.outlines.items()
    }
    first = np.nan_to_num(marks.xyz[:1])
    with np.errstate(invalid="ignore"):
        rounding = np.nan_to_num(np.abs(move(first + marks.rounding) - move(first))[0], posinf=0)
    return replace(marks, xyz=move(marks.xyz), outlines=outlines, rounding=rounding)


def reprojection(marks: Marks, scan: Scan) -> Callable | None:
    """What brings x and y to the scan's system, if they are in another."""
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
    anchor, centre = np.nanmedian(scan.head().xyz[:, :2], 0), np.median(marks.xyz[:, :2], 0)
    moved, unmoved = np.linalg.norm(transform(*centre) - anchor), np.linalg.norm(centre - anchor)
    # Small numbers need not be degrees, and files mislabel their system, so believe it only if it helps.
    return transform if moved < unmoved + (_DATUM_SHIFT if marks.crs and ours.is_projected else 0) else None
