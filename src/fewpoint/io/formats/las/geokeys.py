"""The coordinate system of a LAS file. laspy's own reading misses unit keys and custom projections."""

import struct
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from pyproj import CRS
from pyproj.crs import BoundCRS
from pyproj.crs.coordinate_operation import ToWGS84Transformation
from pyproj.database import get_units_map
from pyproj.exceptions import CRSError

from fewpoint.io.crs import (
    in_unit,
    is_understood,
    note_recovery,
    read_crs,
    recover_crs,
    units_only,
    with_heights,
)
from fewpoint.io.formats.las import projections
from fewpoint.io.formats.las.projections import DATUM, GEOGRAPHIC, METHOD, PROJECTION, Keys, coded
from fewpoint.io.formats.las.records import GEO_DOUBLES, GEO_KEYS, LIBLAS_WKT, WKT, Record, contents, text_of

_MODEL, _TO_WGS84, _PROJECTED, _UNIT, _UNIT_SIZE, _VERTICAL, _VERTICAL_UNIT = (
    1024,
    2062,
    3072,
    3076,
    3077,
    4096,
    4099,
)
_PROJECTED_MODEL, _GEOCENTRIC_MODEL = 1, 3
_KEY = struct.Struct("<4H")


def declared_crs(records: Sequence[Record], name: str) -> str | None:
    """WKT for what these records declare, as far as that can be made out, or else their own words."""
    texts = [text for text in map(text_of, contents(records, WKT)) if text.strip(" '\"\r\n")]
    if sound := next(filter(read_crs, texts), None):
        return sound
    keys, to_wgs84 = _read_keys(records)
    others = [text_of(data) for data in contents(records, LIBLAS_WKT)]
    readings = [*map(recover_crs, texts), _from_keys(keys, to_wgs84), *map(read_crs, others)]
    crs = max(filter(None, readings), key=is_understood, default=None)
    if crs is None:
        codes = [
            f"{key}={keys[key]:g}" for key in (GEOGRAPHIC, _PROJECTED, PROJECTION, METHOD) if keys.get(key)
        ]
        return texts[0] if texts else f"GeoTIFF keys {', '.join(codes)}" if codes else None
    if texts or not is_understood(crs):
        note_recovery(crs, name)
    return as_wkt(crs)


def wkt_record(crs: CRS) -> Record:
    return Record(WKT, as_wkt(crs).encode() + b"\0", b"OGC coordinate system")


def as_wkt(crs: CRS) -> str:
    """The first version of WKT, which LAS asks for, wherever it can express the system."""
    with suppress(CRSError):
        return crs.to_wkt("WKT1_GDAL")
    return crs.to_wkt()


def _read_keys(records: Sequence[Record]) -> tuple[Keys, list[float]]:
    """The keys that hold one number, and the parameters of the datum's shift."""
    directory, numbers = (next(iter(contents(records, kind)), b"") for kind in (GEO_KEYS, GEO_DOUBLES))
    doubles = np.frombuffer(numbers, "<f8", len(numbers) // 8)
    entries = _KEY.iter_unpack(directory[_KEY.size : len(directory) - len(directory) % _KEY.size])
    held = {
        key: doubles[value : value + count].tolist() if place else [value]
        for key, place, count, value in entries
        if place in (0, GEO_DOUBLES[1])
    }
    held = {key: values for key, values in held.items() if values and np.isfinite(values).all()}
    return {key: values[0] for key, values in held.items()}, held.get(_TO_WGS84, [])


def _from_keys(keys: Keys, to_wgs84: Sequence[float]) -> CRS | None:
    metres, horizontal = _metres(keys.get(_UNIT)) or abs(keys.get(_UNIT_SIZE, 0)), None
    with suppress(CRSError):
        horizontal = _horizontal(keys, metres)
        if horizontal and not coded(keys, _PROJECTED) and len(to_wgs84) in (3, 7):
            shift = ToWGS84Transformation(horizontal.geodetic_crs, *to_wgs84)
            horizontal = CRS(BoundCRS(horizontal, "EPSG:4326", shift))
    horizontal = horizontal or units_only(metres)
    return horizontal and with_heights(horizontal, coded(keys, _VERTICAL), _metres(keys.get(_VERTICAL_UNIT)))


def _horizontal(keys: Keys, metres: float) -> CRS | None:
    if crs := coded(keys, _PROJECTED):
        return in_unit(crs, metres)
    if keys.get(_MODEL) == _PROJECTED_MODEL or any(map(keys.get, (_PROJECTED, PROJECTION, METHOD))):
        return projections.projected(keys, metres or 1)
    if keys.get(_MODEL) == _GEOCENTRIC_MODEL:
        return crs if (crs := coded(keys, GEOGRAPHIC)) and crs.is_geocentric else CRS.from_epsg(4978)
    return projections.geographic(keys) if keys.get(GEOGRAPHIC) or keys.get(DATUM) else None


def _metres(code: float | None) -> float | None:
    units = get_units_map("EPSG", "linear").values() if code else ()
    return next((unit.conv_factor for unit in units if int(unit.code) == code), None)
