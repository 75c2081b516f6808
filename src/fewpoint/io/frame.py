"""Bringing a scan's coordinates into a frame where z is up and all three axes share one unit of length."""

import logging
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np

from fewpoint.io.crs import parse_crs, within_degrees
from fewpoint.io.scan import Scan

if TYPE_CHECKING:
    from pyproj import Transformer

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Frame:
    """A change of coordinates for the computation only. Files keep their own.

    Attributes:
        metres_per_unit: The unit of what `apply` returns, or None if the scan declares none.
        projection: A PROJ pipeline to local metres, for longitude and latitude or Earth-centred scans.
        height_scale: What brings z to the unit of x and y.
    """

    metres_per_unit: float | None = None
    projection: str | None = None
    height_scale: float = 1.0

    def apply(self, xyz: np.ndarray) -> np.ndarray:
        """(N, 3) coordinates in this frame; `xyz` itself if there is nothing to change."""
        if self.projection:
            xyz = np.column_stack(_transformer(self.projection).transform(*xyz.T))
            xyz[np.isinf(xyz)] = np.nan
        return xyz if self.height_scale == 1 else xyz * (1, 1, self.height_scale)


_frames: WeakKeyDictionary[Scan, Frame] = WeakKeyDictionary()  # so that each scan's notes come once


def metric_frame(scan: Scan, *, like: Frame | None = None) -> Frame:
    """The frame to compute in. With `like`, a scan that needs projecting shares that frame's projection."""
    frame = _frames.get(scan) or _frames.setdefault(scan, _own_frame(scan))
    return (
        replace(frame, projection=like.projection) if frame.projection and like and like.projection else frame
    )


def _own_frame(scan: Scan) -> Frame:
    crs = parse_crs(scan.crs, scan.name)
    units = [axis.unit_conversion_factor for axis in crs.axis_info] if crs else []
    if crs and not (crs.is_geographic or crs.is_geocentric):
        return Frame(units[0], None, units[2] / units[0] if len(units) > 2 else 1.0)

    xyz = scan.head().xyz
    xyz = xyz[np.isfinite(xyz).all(1)] if not np.isfinite(xyz).all() else xyz
    if not len(xyz):
        return Frame()
    x, y, z = np.median(xyz[:: 1 + len(xyz) // 1000], 0)
    if crs and crs.is_geocentric:
        projection, height_scale = f"+proj=topocentric +ellps=WGS84 +X_0={x} +Y_0={y} +Z_0={z}", 1.0
    elif within_degrees(np.array([[x, y]])) and (
        crs or _is_named_longitude(scan) or _looks_like_degrees(xyz)
    ):
        if not crs:
            log.info("%s declares no coordinate system, and looks like longitude and latitude.", scan.name)
        unit, degrees = ("grad", 0.9) if crs and crs.axis_info[0].unit_name == "grad" else ("deg", 1)
        projection = (
            f"+proj=pipeline +step +proj=unitconvert +xy_in={unit} +xy_out=rad "
            f"+step +proj=tmerc +ellps=WGS84 +lon_0={x * degrees:.3f} +lat_0={y * degrees:.3f}"
        )
        height_scale = units[2] if len(units) > 2 else 1.0
    else:
        if crs:
            log.warning("%s declares longitude and latitude, but its coordinates are not degrees.", scan.name)
        return Frame()
    return Frame(1.0, projection, height_scale)


def _is_named_longitude(scan: Scan) -> bool:
    return scan.source.spelling.get("x", "").lower().startswith("lon")


def _looks_like_degrees(xyz: np.ndarray) -> bool:
    """In degrees, a scan is hundreds of times taller than it is wide. Even a mast is not.

    Tens of times will do for one that is also thousands of its own widths from the origin.
    """
    low, high = np.percentile(xyz[:: 1 + len(xyz) // 2000], (1, 99), axis=0)
    width, height = (high - low)[:2].max(), (high - low)[2]
    is_remote = np.abs(low[:2]).max() > 2000 * width
    return bool(0 < width < 1 and height > (20 if is_remote else 200) * width)


@lru_cache(maxsize=16)
def _transformer(pipeline: str) -> "Transformer":
    from pyproj import Transformer

    return Transformer.from_pipeline(pipeline)
