"""The coordinate system of a LAS file. laspy's own reading misses unit keys and custom projections."""

from collections.abc import Sequence
from contextlib import suppress

import laspy
from laspy.vlrs.known import GeoKeyDirectoryVlr, WktCoordinateSystemVlr
from pyproj import CRS
from pyproj.database import get_units_map
from pyproj.exceptions import CRSError

_MODEL, _GEOGRAPHIC, _PROJECTED, _PROJECTION, _METHOD, _UNIT = 1024, 2048, 3072, 3074, 3075, 3076
_VERTICAL, _VERTICAL_UNIT = 4096, 4099
_PROJECTED_MODEL = 1
CUSTOM = "Custom projection"


def declared_crs(records: Sequence[laspy.VLR]) -> str | None:
    """WKT for what these records declare. A projection with no code gives a local system with its unit."""
    for record in records:
        if isinstance(record, WktCoordinateSystemVlr):
            with suppress(CRSError):
                CRS.from_user_input(record.string)
                return record.string
    for record in records:
        if isinstance(record, GeoKeyDirectoryVlr):
            crs = _from_keys(
                {key.id: key.value_offset for key in record.geo_keys if not key.tiff_tag_location}
            )
            return as_wkt(crs) if crs else None
    return None


def as_wkt(crs: CRS) -> str:
    """The first version of WKT, which LAS asks for, wherever it can express the system."""
    with suppress(CRSError):
        return crs.to_wkt("WKT1_GDAL")
    return crs.to_wkt()


def _from_keys(keys: dict[int, int]) -> CRS | None:
    unit = _unit(keys.get(_UNIT))
    if keys.get(_MODEL) == _PROJECTED_MODEL or any(
        keys.get(key) for key in (_PROJECTED, _PROJECTION, _METHOD)
    ):
        horizontal = _from_code(keys.get(_PROJECTED))
        if horizontal is None and unit:
            horizontal = CRS(f'LOCAL_CS["{CUSTOM}",UNIT["metre",1],AXIS["X",EAST],AXIS["Y",NORTH]]')
        if horizontal and not horizontal.is_geographic:
            horizontal = _in_unit(horizontal, unit)
    else:
        horizontal = _from_code(keys.get(_GEOGRAPHIC))
    if horizontal is None or len(horizontal.axis_info) == 3:
        return horizontal
    vertical, unit = _from_code(keys.get(_VERTICAL)), _unit(keys.get(_VERTICAL_UNIT))
    if not (vertical and vertical.is_vertical):
        if not unit or unit["conversion_factor"] == horizontal.axis_info[0].unit_conversion_factor:
            return horizontal
        vertical = CRS('VERT_CS["height",VERT_DATUM["unknown",2005],UNIT["metre",1],AXIS["Up",UP]]')
    parts = [horizontal.to_json_dict(), _in_unit(vertical, unit).to_json_dict()]
    with suppress(CRSError):
        return CRS(
            {"type": "CompoundCRS", "name": f"{horizontal.name} + {vertical.name}", "components": parts}
        )
    return horizontal


def _from_code(code: int | None) -> CRS | None:
    with suppress(CRSError):
        return CRS.from_epsg(code) if code and 1024 <= code < 32767 else None
    return None


def _unit(code: int | None) -> dict | None:
    for unit in get_units_map("EPSG", "linear").values() if code else ():
        if unit.code == str(code):
            return {"type": "LinearUnit", "name": unit.name, "conversion_factor": unit.conv_factor}
    return None


def _in_unit(crs: CRS, unit: dict | None) -> CRS:
    """`crs` measured in another unit, as when a file in feet names a system that is defined in metres."""
    if (
        not unit
        or crs.is_compound
        or abs(unit["conversion_factor"] - crs.axis_info[0].unit_conversion_factor) < 1e-9
    ):
        return crs
    description = crs.to_json_dict()
    description.pop("id", None)
    for axis in description["coordinate_system"]["axis"]:
        axis["unit"] = unit
    return CRS(description)
