"""Coordinate systems, and labels drawn in a GIS."""

import json
from pathlib import Path

import numpy as np
import pyproj
import pytest
from files.making import MAP_ORIGIN, save_text, scattered
from matplotlib.path import Path as Outline

from fewpoint.core.cloud import Cloud
from fewpoint.core.errors import FewpointError
from fewpoint.io import Clicks, metric_frame, open_scan, read_labels

UTM = "EPSG:32632"
to_degrees = pyproj.Transformer.from_crs(UTM, "OGC:CRS84", always_xy=True).transform


@pytest.fixture(scope="module")
def site():
    """Flat ground, with a canopy 8 m over its western half."""
    ground = scattered(4000) * (1, 1, 0)
    canopy = scattered(8000, seed=1) * (1, 1, 0) + (0, 0, 8)
    return Cloud(np.vstack([ground, canopy[canopy[:, 0] < MAP_ORIGIN[0] + 10]]), crs=UTM)


def on_map(corners, degrees):
    x, y = (np.array(corners, float) + MAP_ORIGIN[:2]).T
    return np.column_stack(to_degrees(x, y) if degrees else (x, y)).tolist()


def save_geojson(features, **members):
    features = [{"type": "Feature", "geometry": g, "properties": {"Class": name}} for name, g in features]
    return save_text(
        Path("a.geojson"), json.dumps({"type": "FeatureCollection", "features": features, **members})
    )


def wkt(rings):
    return (
        "MULTIPOLYGON (("
        + ",".join("(" + ",".join(f"{x} {y}" for x, y in ring) + ")" for ring in rings)
        + "))"
    )


@pytest.mark.parametrize("degrees", [False, True])
@pytest.mark.parametrize("form", ["geojson", "xy", "wkt"])
def test_a_point_with_no_height_labels_the_top_surface(site, form, degrees, small_chunks):
    under = site.xyz[np.abs(site.xyz[:4000, 0] - MAP_ORIGIN[0] - 5).argmin(), :2] - MAP_ORIGIN[:2]
    points = dict(zip(("tree", "ground"), on_map([under, (15, 5)], degrees), strict=True))
    if form == "geojson":
        path = save_geojson((name, {"type": "Point", "coordinates": xy}) for name, xy in points.items())
    else:
        header, row = ("X,Y,class", "{},{},{}") if form == "xy" else ("WKT,class", '"POINT ({} {})",{}')
        path = save_text(
            Path("a.csv"), "\n".join([header, *(row.format(*xy, name) for name, xy in points.items())])
        )
    (found,) = read_labels(site, path).scans
    assert found.classes.tolist() == [2, 64]
    assert np.allclose(
        site.xyz[found.index] - MAP_ORIGIN * (1, 1, 0), [(15, 5, 0), (*under, 8)], rtol=0, atol=0.5
    )


@pytest.mark.parametrize("degrees", [False, True])
@pytest.mark.parametrize("form", ["geojson", "wkt"])
def test_a_polygon_labels_the_top_surface_inside_it(site, form, degrees):
    concave = [(1.005, 1.005), (9.005, 1.5), (5.1, 9.3), (9.005, 18.1), (1.005, 18.5), (1.005, 1.005)]
    square = [(11.005, 1.005), (19.005, 1.005), (19.005, 19.005), (11.005, 19.005), (11.005, 1.005)]
    hole = [(13.005, 5.005), (17.005, 5.005), (15.1, 12.3), (13.005, 5.005)]
    shapes = {"tree": [on_map(concave, degrees)], "ground": [on_map(square, degrees), on_map(hole, degrees)]}
    if form == "geojson":
        path = save_geojson(
            (name, {"type": "Polygon", "coordinates": rings}) for name, rings in shapes.items()
        )
    else:
        path = save_text(
            Path("a.csv"), "WKT,class\n" + "".join(f'"{wkt(r)}",{name}\n' for name, r in shapes.items())
        )
    (found,) = read_labels(site, path).scans

    def inside(ring):
        return Outline(ring).contains_points(site.xyz[:, :2] - MAP_ORIGIN[:2])

    assert np.array_equal(found.index[found.classes == 2], np.flatnonzero(inside(square) & ~inside(hole)))
    trees, canopy = (
        set(found.index[found.classes == 64]),
        set(np.flatnonzero(inside(concave) & (site.xyz[:, 2] > 0))),
    )
    assert canopy <= trees
    assert len(trees - canopy) < 0.02 * len(trees)


def test_a_declared_system_is_reprojected(site):
    x, y = pyproj.Transformer.from_crs(UTM, "EPSG:3857", always_xy=True).transform(*site.xyz[-1, :2])
    crs = {"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::3857"}}
    path = save_geojson([("tree", {"type": "Point", "coordinates": [x, y, 8]})], crs=crs)
    assert read_labels(site, path, for_training=False).scans[0].index.tolist() == [len(site) - 1]


def test_degrees_on_a_scan_with_no_system_and_lines_are_refused(site):
    path = save_geojson([("tree", {"type": "Point", "coordinates": on_map([(5, 5)], True)[0]})])
    with pytest.raises(FewpointError, match="Longitude and latitude need a scan that declares"):
        read_labels(site.xyz, path)
    with pytest.raises(FewpointError, match="feature 1 is a LineString"):
        read_labels(site, save_geojson([("road", {"type": "LineString", "coordinates": [[0, 0], [1, 1]]})]))


@pytest.mark.parametrize("crs", ["EPSG:4326", None])
def test_longitude_and_latitude_are_projected_to_metres(crs):
    xyz = scattered()
    scan = open_scan(Cloud(np.column_stack([*to_degrees(*xyz.T[:2]), xyz[:, 2]]), crs=crs))
    frame = metric_frame(scan)
    local = frame.apply(scan.read().xyz)
    assert frame.metres_per_unit == 1
    assert np.allclose(local - local[0], xyz - xyz[0], atol=0.02)
    assert read_labels(scan, Clicks(scan.read().xyz[[4, 9]], [1, 2])).scans[0].index.tolist() == [4, 9]
    neighbour = open_scan(Cloud(np.add(scan.read().xyz, (0.01, 0, 0)), crs=crs))
    assert metric_frame(neighbour, like=frame) == frame != metric_frame(neighbour)


@pytest.mark.parametrize("size", [(0.001, 0.001, 0.01), (0.01, 0.01, 5), (1, 1, 0)])
@pytest.mark.parametrize("origin", [(0, 0, 0), (9, 48, 0)])
def test_small_tall_or_flat_scans_are_not_taken_for_degrees(size, origin):
    assert metric_frame(open_scan(scattered(origin=np.zeros(3)) * size + origin)).projection is None


def test_earth_centred_coordinates_are_turned_so_that_z_is_up():
    xyz = scattered()
    centred = pyproj.Transformer.from_crs(pyproj.CRS(UTM).to_3d(), "EPSG:4978").transform(*xyz.T)
    scan = open_scan(Cloud(np.column_stack(centred), crs="EPSG:4978"))
    local = metric_frame(scan).apply(scan.read().xyz)
    assert np.allclose(local - local[0], xyz - xyz[0], atol=0.02)


def test_heights_in_another_unit_are_brought_to_the_horizontal_one():
    frame = metric_frame(open_scan(Cloud(scattered(), crs="EPSG:26910+6360")))
    assert frame.apply(np.ones((1, 3)))[0] == pytest.approx([1, 1, 1200 / 3937])
