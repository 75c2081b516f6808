"""Coordinate systems, as files declare them, and what can be made of those that do not parse."""

import logging
import re
from contextlib import suppress
from math import isclose
from typing import TYPE_CHECKING

import numpy as np

from fewpoint.io.fields import plain

if TYPE_CHECKING:
    from pyproj import CRS

log = logging.getLogger(__name__)

_UNKNOWN = "Not understood"
_LOCAL = f'LOCAL_CS["{_UNKNOWN}",UNIT["metre",1],AXIS["X",EAST],AXIS["Y",NORTH]]'
_HEIGHT = 'VERT_CS["height",VERT_DATUM["unknown",2005],UNIT["metre",1],AXIS["Up",UP]]'
_VERTICAL = re.compile(r"\bVERT(?:_CS|CS|CRS)\s*\[")
_PROJECTED = re.compile(r"\b(?:PROJCS|PROJCRS|LOCAL_CS|ENGCRS)\s*\[")
_UNPROJECTED = re.compile(r"\b(?:GEOGCS|GEOGCRS|GEOCCS|GEODCRS)\s*\[")
_LENGTH = (
    r'UNIT\s*\[\s*"?(?![^,]*(?i:deg|grad|rad|arc|gon|unity))[^,]*,\s*(\d*\.?\d+(?:[eE][+-]?\d)?)\s*[,\]]'
)
_CODE = re.compile(r'(?:AUTHORITY|ID)\s*\[\s*"EPSG"\s*,\s*"?(\d+)"?\s*\]')


def parse_crs(text: str | None, name: str) -> "CRS | None":
    """The system that `text` describes. If it does not parse: what can be recovered or None, with a note."""
    if not text:
        return None
    if (crs := read_crs(text)) is None:
        note_recovery(crs := recover_crs(text), name)
    return crs


def read_crs(text: str) -> "CRS | None":
    """The system, if `text` is sound."""
    import pyproj

    with suppress(pyproj.exceptions.CRSError):
        crs = pyproj.CRS.from_user_input(text)
        # PROJ takes any word for part of a name, so that "unknown" and "local" would be systems.
        is_name = not re.search(r"[\[(:={]|^\s*\d+\s*$", text)
        return crs if crs.axis_info and (not is_name or plain(text) == plain(crs.name)) else None
    return None


def recover_crs(text: str) -> "CRS | None":
    """What a malformed text still tells: its sound parts, its code or name, or at least its units."""
    cut = found.start() if (found := _VERTICAL.search(text)) else len(text)
    across, up = text[:cut], text[cut:]
    if found := _PROJECTED.search(across):
        across = across[found.start() :]
        metres = _metres(across)
        # A part that has lost its unit would parse as metres.
        readings = [*[_node(across)] * bool(_metres(_node(across))), *_references(across)]
        crs = next((crs for crs in map(read_crs, readings) if crs and crs.is_projected), None)
        horizontal = in_unit(crs, metres) if crs else units_only(metres)
    elif "PROJECTION" not in across and (found := _UNPROJECTED.search(across)):
        horizontal = read_crs(_node(across[found.start() :]))
    else:
        code = re.search(r"(?i)\bEPSG\W{0,3}(\d{4,5})\b", across) if "[" not in across else None
        horizontal = read_crs(f"EPSG:{code[1]}") if code else units_only(_metres(across))
    vertical = read_crs(_node(up)) if _metres(_node(up)) else None
    return horizontal and with_heights(horizontal, vertical, _metres(up))


def note_recovery(crs: "CRS | None", name: str) -> None:
    if crs is None:
        log.warning("%s: its coordinate system is not understood, so its units are unknown.", name)
    elif is_understood(crs):
        log.warning(
            "%s: its coordinate system is not understood as written. It is read as %s.", name, title(crs)
        )
    else:
        log.warning("%s: its coordinate system is not understood, but for its units: %s.", name, _units(crs))


def is_understood(crs: "CRS") -> bool:
    """Whether more is known of a system than its units."""
    return not crs.name.startswith(_UNKNOWN)


def title(crs: "CRS") -> str:
    """The name, code and units of a system."""
    if not is_understood(crs):
        return f"declared but not understood ({_units(crs)})"
    code = f"{':'.join(authority)}, " if (authority := crs.to_authority()) else ""
    return f"{crs.name} ({code}{_units(crs)})"


def units_only(metres: float | None) -> "CRS | None":
    """A system of which only the unit is known."""
    return in_unit(crs, metres) if metres and (crs := read_crs(_LOCAL)) else None


def in_unit(crs: "CRS", metres: float | None) -> "CRS":
    """`crs` measured in another unit, as when a file in feet names a system that is defined in metres."""
    from pyproj import CRS
    from pyproj.database import get_units_map

    is_plain = not (crs.is_geographic or crs.is_compound or crs.is_bound)
    if not (metres and is_plain) or isclose(metres, crs.axis_info[0].unit_conversion_factor, rel_tol=1e-8):
        return crs
    units = get_units_map("EPSG", "linear").values()
    name = next(
        (unit.name for unit in units if isclose(unit.conv_factor, metres, rel_tol=1e-8)), f"{metres:g} m"
    )
    description = crs.to_json_dict()
    description.pop("id", None)
    for axis in description["coordinate_system"]["axis"]:
        axis["unit"] = {"type": "LinearUnit", "name": name, "conversion_factor": metres}
    return CRS(description)


def with_heights(horizontal: "CRS", vertical: "CRS | None", metres: float | None) -> "CRS":
    """`horizontal` with what is known of the heights: their system, their unit, or both."""
    from pyproj import CRS
    from pyproj.exceptions import CRSError

    if len(horizontal.axis_info) == 3:
        return horizontal
    if not (vertical and vertical.is_vertical):
        if not metres or isclose(metres, horizontal.axis_info[0].unit_conversion_factor, rel_tol=1e-8):
            return horizontal
        vertical = CRS(_HEIGHT)
    parts = [horizontal.to_json_dict(), in_unit(vertical, metres).to_json_dict()]
    with suppress(CRSError):
        return CRS(
            {"type": "CompoundCRS", "name": f"{horizontal.name} + {vertical.name}", "components": parts}
        )
    return horizontal


def within_degrees(xy: np.ndarray) -> bool:
    """Whether all of these (N, 2) positions could be longitude and latitude."""
    return bool((np.abs(xy) <= (360, 90)).all())


def _units(crs: "CRS") -> str:
    return ", ".join(dict.fromkeys(axis.unit_name for axis in crs.axis_info))


def _node(wkt: str) -> str:
    """The element that `wkt` starts with. One that is cut off is closed after its last whole part."""
    depth, node = 0, ""
    for token in re.finditer(r'"[^"]*"|[\[\]]', wkt):
        depth += {"[": 1, "]": -1}.get(token[0], 0)
        if token[0] == "]":
            node = wkt[: token.end()] + "]" * depth
            if depth <= 0:
                break
    return node


def _metres(wkt: str) -> float | None:
    """The unit of length of the axes. WKT 2 gives it after `CS`, and others for the ellipsoid before that."""
    axes = re.split(r"\bCS\s*\[", wkt)[1:]
    found = re.findall(_LENGTH, axes[-1]) if axes else re.findall(rf"\b{_LENGTH}", wkt)
    return float(found[-1]) if found else None


def _references(wkt: str) -> list[str]:
    """The last EPSG code and the first name in an element, which are its own if it is whole."""
    return [*(f"EPSG:{code}" for code in _CODE.findall(wkt)[-1:]), *re.findall(r'"([^"]+)"', wkt)[:1]]
