"""Bringing a scan's coordinates into a frame where z is up and all three axes share one unit of length."""

import logging
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np

from fewpoint.core.cloud import has_position
from fewpoint.core.settings import UP_AXES
from fewpoint.io.crs import in_unit, parse_crs, read_crs, within_degrees
from fewpoint.io.placeholders import without_placeholders
from fewpoint.io.scan import Scan

if TYPE_CHECKING:
    from pyproj import CRS, Transformer

log = logging.getLogger(__name__)

_Z_IS_UP = (".las", ".laz", ".e57", ".ptx", ".bin")
_EARTH = np.array([6378137, 6378137, 6356752])  # its semi-axes
_SAMPLE = 6000
_METRE, _FOOT = 1.0, 1200 / 3937


@dataclass(frozen=True)
class Frame:
    """A change of coordinates for the computation only. Files keep their own.

    Attributes:
        metres_per_unit: The unit of what `apply` returns, or None if the scan declares none.
        projection: A PROJ pipeline to local metres, for longitude and latitude or Earth-centred scans.
        height_scale: What brings z to the unit of x and y.
        up: The axis of the file that becomes z.
    """

    metres_per_unit: float | None = None
    projection: str | None = None
    height_scale: float = 1.0
    up: str = "z"

    def apply(self, xyz: np.ndarray) -> np.ndarray:
        """(N, 3) coordinates in this frame, with NaN for placeholders; `xyz` itself if nothing changes."""
        xyz = without_placeholders(xyz)
        if self.up != "z":
            order, signs = UP_AXES[self.up]
            xyz = xyz[:, order] * signs
        if self.projection:
            xyz = np.column_stack(_transformer(self.projection).transform(*xyz.T))
            xyz[np.isinf(xyz)] = np.nan
        return xyz if self.height_scale == 1 else xyz * (1, 1, self.height_scale)

    def undo(self, xyz: np.ndarray) -> np.ndarray:
        """(N, 3) coordinates in this frame, brought back to the file's."""
        xyz = xyz / (1, 1, self.height_scale)
        if self.projection:
            x, y, z = xyz.T
            xyz = np.column_stack(_transformer(self.projection).transform(x, y, z, direction="INVERSE"))
        order, signs = UP_AXES[self.up]
        return (xyz * signs)[:, np.argsort(order)]

    @property
    def is_earth_centred(self) -> bool:
        return "topocentric" in (self.projection or "")


_frames: WeakKeyDictionary[Scan, Frame] = WeakKeyDictionary()  # so that each scan's notes come once


def metric_frame(scan: Scan, *, like: Frame | None = None) -> Frame:
    """The frame to compute in. With `like`, a tile of the same survey, it shares that frame's turn."""
    frame = _frames.get(scan) or _frames.setdefault(scan, _own_frame(scan))
    if like:
        frame = replace(
            frame, projection=frame.projection and (like.projection or frame.projection), up=like.up
        )
    return frame


def _own_frame(scan: Scan) -> Frame:
    crs, xyz = parse_crs(scan.crs, scan.name), _placed(scan.head().xyz)
    if not len(xyz):
        xyz = _sample(scan)
    if not len(xyz):
        return Frame()
    middle = np.median(xyz[:: 1 + len(xyz) // 1000], 0)
    x, y, _ = middle
    units = [axis.unit_conversion_factor for axis in crs.axis_info] if crs else []
    is_geographic, says = bool(crs and crs.is_geographic), "declares no coordinate system"
    if crs:
        says = f"declares {crs.name}, which its coordinates rule out"

    radius = np.linalg.norm(middle / _EARTH)
    if 0.9995 < radius < 1.002 and (abs(middle[2]) > 1e5 or (crs and crs.is_geocentric)):
        if not (crs and crs.is_geocentric):
            log.warning("%s %s. They are taken as Earth-centred.", scan.name, says)
        return Frame(1.0, "+proj=topocentric +ellps=WGS84 +X_0={} +Y_0={} +Z_0={}".format(*middle))
    if within_degrees(middle[None, :2]) and (
        _looks_like_degrees(xyz) or ((is_geographic or _is_named_longitude(scan)) and _size(xyz)[0] < 5)
    ):
        if not is_geographic:
            log.log(
                logging.WARNING if crs else logging.INFO,
                "%s %s, and looks like longitude and latitude.",
                scan.name,
                says,
            )
        unit, degrees = ("grad", 0.9) if crs and crs.axis_info[0].unit_name == "grad" else ("deg", 1)
        projection = (
            f"+proj=pipeline +step +proj=unitconvert +xy_in={unit} +xy_out=rad "
            f"+step +proj=tmerc +ellps=WGS84 +lon_0={x * degrees:.3f} +lat_0={y * degrees:.3f}"
        )
        return Frame(1.0, projection, units[2] if len(units) > 2 else 1.0)
    if crs and (is_geographic or crs.is_geocentric):
        log.warning(
            "%s %s: they are not %s. Its unit is unknown.",
            scan.name,
            says,
            "degrees" if is_geographic else "Earth-centred",
        )
    elif crs:
        across = _unit_that_fits(crs, middle, scan.name)
        return Frame(
            across, None, units[2] / across if len(units) > 2 and across == units[0] else 1.0, scan.up or "z"
        )
    return Frame(up=scan.up or _up(scan))


def _unit_that_fits(crs: "CRS", middle: np.ndarray, name: str) -> float:
    """A projected system's unit, unless only swapping metres and feet puts the scan in the system's area."""
    from pyproj import Transformer

    flat = crs.sub_crs_list[0] if crs.is_compound else crs
    flat = (flat.source_crs if flat.is_bound else None) or flat
    declared, code = flat.axis_info[0].unit_conversion_factor, flat.to_json_dict().get("id", {})
    known = read_crs(f"{code['authority']}:{code['code']}") if code else None  # WKT 1 leaves out the area
    area = flat.area_of_use or (known and known.area_of_use)
    if not (area and flat.is_projected and area.west < area.east):
        return declared

    def degrees_outside(metres: float) -> float:
        system = in_unit(flat, metres)
        lon, lat = Transformer.from_crs(system, system.geodetic_crs, always_xy=True).transform(*middle[:2])
        return max(area.west - lon, lon - area.east, area.south - lat, lat - area.north)

    if degrees_outside(declared) < 3:
        return declared
    other, word = (_FOOT, "feet") if declared == _METRE else (_METRE, "metres")
    if np.abs(middle[:2]).max() > 1e5 and degrees_outside(other) < 0.1:
        log.warning(
            "%s declares %s, but lies in its area only if it is in %s, so that is used.", name, crs.name, word
        )
        return other
    log.warning(
        "%s declares %s, but lies far outside its area. Only its unit is used; check that.", name, crs.name
    )
    return declared


def _up(scan: Scan) -> str:
    if scan.path and scan.path.suffix.lower() in _Z_IS_UP:
        return "z"
    from fewpoint.geometry.upright import find_up  # loads numba, which reading alone does not need

    up, maybe = find_up(_sample(scan))
    if up != "z":
        log.warning(
            "%s lies on its side, so it is computed with %s up. If that is wrong, add --up z.", scan.name, up
        )
    elif maybe:
        log.warning("%s is a facade, or lies on its side. If it does, add --up %s.", scan.name, maybe)
    return up


def _sample(scan: Scan) -> np.ndarray:
    rng = np.random.default_rng(0)
    placed = (_placed(chunk.xyz) for chunk in scan.chunks())
    return np.concatenate([xyz[rng.random(len(xyz)) * scan.count < _SAMPLE] for xyz in placed])


def _placed(xyz: np.ndarray) -> np.ndarray:
    xyz = without_placeholders(xyz)
    return xyz[has_position(xyz)]


def _is_named_longitude(scan: Scan) -> bool:
    return scan.source.spelling.get("x", "").lower().startswith("lon")


def _looks_like_degrees(xyz: np.ndarray) -> bool:
    """In degrees, a scan is hundreds of times taller than it is wide. Even a mast is not.

    Tens of times will do for one that is also thousands of its own widths from the origin.
    """
    width, height = _size(xyz)
    is_remote = np.abs(np.median(xyz[:1000, :2], axis=0)).max() > 2000 * width
    return bool(0 < width < 1 and height > (20 if is_remote else 200) * width)


def _size(xyz: np.ndarray) -> tuple[float, float]:
    """The width and the height, without outliers."""
    sides = np.ptp(np.percentile(xyz[:: 1 + len(xyz) // 2000], (1, 99), axis=0), axis=0)
    return sides[:2].max(), sides[2]


@lru_cache(maxsize=16)
def _transformer(pipeline: str) -> "Transformer":
    from pyproj import Transformer

    return Transformer.from_pipeline(pipeline)
