"""Systems that GeoTIFF keys spell out, parameter by parameter, since they have no EPSG code."""

from collections.abc import Mapping

from pyproj import CRS
from pyproj.crs import CoordinateOperation, Datum, Ellipsoid, GeographicCRS, PrimeMeridian, ProjectedCRS
from pyproj.crs.datum import CustomDatum, CustomEllipsoid

from fewpoint.io.crs import in_unit, read_crs

Keys = Mapping[int, float]

GEOGRAPHIC, DATUM, PROJECTION, METHOD = 2048, 2050, 3074, 3075
_MERIDIAN, _ELLIPSOID, _MAJOR, _MINOR, _FLATTENING = 2051, 2056, 2057, 2058, 2059
_WGS84_ELLIPSOID, _GREENWICH = 7030, 8901

_PARAMETERS = {  # programs differ in which key they use
    "lon": (3080, 3084, 3088, 3095),
    "lat": (3081, 3085, 3089),
    "x": (3082, 3086, 3090),
    "y": (3083, 3087, 3091),
    "k": (3092, 3093),
    "first": (3078,),
    "second": (3079,),
    "azimuth": (3094,),
    "skew": (3096, 3094),
}
_ORIGIN, _PARALLELS = "+lat_0={lat} +lon_0={lon}", "+lat_1={first} +lat_2={second}"
_OBLIQUE = "+lat_0={lat} +lonc={lon} +alpha={azimuth} +gamma={skew} +k={k}"
_METHODS = {
    1: f"tmerc {_ORIGIN} +k={{k}}",
    3: f"omerc +no_uoff {_OBLIQUE}",
    4: "labrd +azi={azimuth} +k={k} " + _ORIGIN,
    7: "merc +lon_0={lon} {true_scale}",
    8: f"lcc {_ORIGIN} {_PARALLELS}",
    9: f"lcc {_ORIGIN} +lat_1={{lat}} +k_0={{k}}",
    10: f"laea {_ORIGIN}",
    11: f"aea {_ORIGIN} {_PARALLELS}",
    12: f"aeqd {_ORIGIN}",
    13: f"eqdc {_ORIGIN} {_PARALLELS}",
    14: f"stere {_ORIGIN} +k={{k}}",
    15: "stere +lat_0={pole} +lat_ts={lat} +lon_0={lon} +k={k}",
    16: f"sterea {_ORIGIN} +k={{k}}",
    17: f"eqc {_ORIGIN} +lat_ts={{first}}",
    18: f"cass {_ORIGIN}",
    19: f"gnom {_ORIGIN}",
    20: "mill +R_A +lon_0={lon}",
    21: f"ortho {_ORIGIN}",
    22: f"poly {_ORIGIN}",
    23: "robin +lon_0={lon}",
    24: "sinu +lon_0={lon}",
    25: "vandg +R_A +lon_0={lon}",
    26: f"nzmg {_ORIGIN}",
    27: f"tmerc +axis=wsu {_ORIGIN} +k={{k}}",
    28: "cea +lon_0={lon} +lat_ts={first}",
    9815: f"omerc {_OBLIQUE}",
}


def code_of(keys: Keys, key: int) -> int | None:
    """A key's EPSG code; None if it is absent or says "user-defined"."""
    return int(keys[key]) if 1024 <= keys.get(key, 0) < 32767 else None


def coded(keys: Keys, key: int) -> CRS | None:
    return read_crs(f"EPSG:{code}") if (code := code_of(keys, key)) else None


def geographic(keys: Keys) -> CRS:
    """The system of longitude and latitude. Raises CRSError for a code that is not known."""
    if code := code_of(keys, GEOGRAPHIC):
        return CRS.from_epsg(code)
    if code := code_of(keys, DATUM):
        return CRS(GeographicCRS("Custom", Datum.from_epsg(code)))
    ellipsoid = Ellipsoid.from_epsg(code_of(keys, _ELLIPSOID) or _WGS84_ELLIPSOID)
    if _MAJOR in keys:
        flattening = keys.get(_FLATTENING) or None
        minor = None if flattening else keys.get(_MINOR, keys[_MAJOR])
        ellipsoid = CustomEllipsoid("unknown", keys[_MAJOR], flattening, minor)
    meridian = PrimeMeridian.from_epsg(code_of(keys, _MERIDIAN) or _GREENWICH)
    return CRS(GeographicCRS("Custom", CustomDatum("unknown", ellipsoid, meridian)))


def projected(keys: Keys, metres: float) -> CRS | None:
    """The projected system, in a unit of so many metres; None if the keys do not say enough."""
    given = {name: keys[key] for name, ids in _PARAMETERS.items() for key in reversed(ids) if key in keys}
    if code := code_of(keys, PROJECTION):
        conversion, axes = CoordinateOperation.from_epsg(code), None
    elif given and keys.get(METHOD) in _METHODS:
        values = dict.fromkeys(_PARAMETERS, 0.0) | {"k": 1.0} | given
        true_scale = f"+lat_ts={given['first']}" if "first" in given else f"+k={values['k']}"
        pole = -90 if values["lat"] < 0 else 90
        method = _METHODS[int(keys[METHOD])].format(**values, true_scale=true_scale, pole=pole)
        shift = f"+x_0={values['x'] * metres} +y_0={values['y'] * metres}"
        parts = CRS(f"+proj={method} {shift} +ellps=WGS84").to_json_dict()
        conversion = CoordinateOperation.from_json_dict({"type": "Conversion"} | parts["conversion"])
        axes = {"type": "CoordinateSystem"} | parts["coordinate_system"]
    else:
        return None
    crs = ProjectedCRS(conversion, "Custom projection", axes, geographic(keys))
    return in_unit(CRS(crs), metres)
