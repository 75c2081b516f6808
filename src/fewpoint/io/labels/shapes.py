"""Points and polygons from a GIS, as GeoJSON or as WKT in a table."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from fewpoint.core.errors import FewpointError
from fewpoint.io.fields import plain
from fewpoint.io.labels.columns import INSTANCE_COLUMNS, SCAN_COLUMNS, class_column, find_column
from fewpoint.io.labels.ids import object_ids, object_names
from fewpoint.io.labels.marks import Marks

Shape = np.ndarray | list[np.ndarray]
"""A (3,) point, or the (K, 2) rings of a polygon."""

_WKT = re.compile(r"(?:SRID=\d+;)?\s*([a-z]+?)\s*(ZM|Z|M)?\s*(\(.*\)|EMPTY)", re.IGNORECASE | re.DOTALL)


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise FewpointError(f"{path} is not UTF-8 text. If it is a table, save it as CSV UTF-8.") from error
    except OSError as error:
        raise FewpointError(f"Cannot read {path}: {error.strerror or error}. Check the path.") from error


def read_geojson(path: Path) -> Marks:
    try:
        document = json.loads(read_text(path))
        features = document["features"] if document["type"] == "FeatureCollection" else [document]
        geometries = [each["geometry"] if each["type"] == "Feature" else each for each in features]
        crs = document["crs"]["properties"]["name"] if document.get("crs") else None
        properties = [each.get("properties") or {} for each in features]
        return marks_of_features(path.name, geometries, properties, crs and str(crs))
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        cause = f"'{error.args[0]}' is missing" if isinstance(error, KeyError) else error
        raise FewpointError(f"{path} is not valid GeoJSON ({cause}). Export it again.") from error


def marks_of_features(
    name: str, geometries: Sequence[dict | None], attributes: Sequence[dict], crs: str | None
) -> Marks:
    """From each feature's geometry, in GeoJSON's form, and its attributes."""
    shapes = [list(_shapes(each, f"{name} feature {i}")) for i, each in enumerate(geometries, 1)]
    properties = [{plain(key): value for key, value in each.items()} for each in attributes]
    marks, source = marks_of_shapes(name, np.arange(len(shapes)) + 1, shapes, "feature")
    keys = list(dict.fromkeys(key for each in properties for key in each))

    def column(at: int | None) -> list[object] | None:
        return None if at is None else [properties[i].get(keys[at]) for i in source]

    classes = column(class_column(keys, lambda at: [each.get(keys[at]) for each in properties]))
    instance, scan = (column(find_column(keys, names)) for names in (INSTANCE_COLUMNS, SCAN_COLUMNS))
    return replace(
        marks,
        classes=None if classes is None else np.fromiter(classes, object),
        instance=None if instance is None else object_ids(instance),
        object_names={} if instance is None else object_names(instance),
        scan=None if scan is None else np.array([str(each or "") for each in scan], object),
        crs=crs,
    )


def parse_wkt(text: str, where: str) -> list[Shape]:
    """The shapes of a WKT geometry, by way of the GeoJSON that says the same."""
    try:
        if not (match := _WKT.fullmatch(text)):
            raise ValueError("it is not WKT")
        kind, extra, body = match[1].lower(), (match[2] or "").upper(), match[3]
        if body.upper() == "EMPTY":
            return []
        size = 2 if extra == "M" else 3
        body = re.sub(r"[^(),\s][^(),]*", lambda m: json.dumps([float(n) for n in m[0].split()[:size]]), body)
        coordinates = json.loads(body.replace("(", "[").replace(")", "]"))
        if kind in ("point", "multipoint"):  # each point may or may not have brackets of its own
            kind, coordinates = "multipoint", [np.ravel(point) for point in coordinates]
        return list(_shapes({"type": kind, "coordinates": coordinates}, where))
    except (ValueError, TypeError, RecursionError) as error:
        raise FewpointError(f"{where}: '{text[:40]}' is not a point or a polygon in WKT. Mend it.") from error


def _shapes(geometry: dict | None, where: str) -> Iterator[Shape]:
    if geometry is None:
        return
    kind = geometry["type"].lower()
    if kind == "geometrycollection":
        for part in geometry["geometries"]:
            yield from _shapes(part, where)
        return
    if kind.removeprefix("multi") not in ("point", "polygon"):
        raise FewpointError(
            f"{where} is a {geometry['type']}, but labels are points or polygons. Buffer lines into polygons."
        )
    for part in geometry["coordinates"] if kind.startswith("multi") else [geometry["coordinates"]]:
        if not len(part):
            continue
        if kind.endswith("point"):
            yield np.append(_corners([part])[0], float(part[2]) if len(part) > 2 else np.nan)
        else:
            yield [_corners(ring) for ring in part]


def _corners(positions: Sequence[Sequence[float]]) -> np.ndarray:
    corners = np.array([position[:2] for position in positions], np.float64)
    if corners.ndim != 2 or corners.shape[1] != 2 or not np.isfinite(corners).all():
        raise ValueError("a position needs two numbers")
    return corners


def marks_of_shapes(
    name: str, rows: np.ndarray, shapes: Sequence[list[Shape]], row_word: str
) -> tuple[Marks, list[int]]:
    """One mark for each shape of each row, and the position of the row that each came from."""
    source = [i for i, parts in enumerate(shapes) for _ in parts]
    flat = [shape for parts in shapes for shape in parts]
    outlines = {i: shape for i, shape in enumerate(flat) if isinstance(shape, list)}
    xyz = np.array([(*shape[0][0], np.nan) if isinstance(shape, list) else shape for shape in flat]).reshape(
        -1, 3
    )
    if not np.nan_to_num(xyz[:, 2]).any():  # a GIS gives a height of 0 to points drawn on a map
        xyz[:, 2] = np.nan
    return Marks(name, rows[source], xyz, None, outlines=outlines, row_word=row_word), source
