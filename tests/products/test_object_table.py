"""Objects whose measures and outlines are known by construction. GDAL reads the files."""

import csv
from pathlib import Path

import numpy as np
import pyproj
import pytest
from products.making import ORIGIN, UTM, cut, deliver, features_of, gdal, results_of, sheet, site, system_of

from fewpoint import Cloud
from fewpoint.products.deliverables import Deliverables
from fewpoint.products.delivery import Delivery

shapely = pytest.importorskip("shapely")
affinity = pytest.importorskip("shapely.affinity")

GROUND = sheet(0, 60, 0, 60, 100, step=3), 2, 0
ELL = shapely.box(15, 15, 40, 35) - shapely.box(27, 25, 40, 35)
COURT = shapely.box(12, 12, 45, 40) - shapely.box(22, 21, 34, 31)
WEDGE = shapely.Polygon([(15, 15), (45, 15), (31, 30), (15, 30)])


def rows_of(path):
    return list(csv.DictReader(Path(path).read_text("utf-8").splitlines()))


def numbers(row, names):
    return [float(row[name]) for name in names.split()]


def covering(shape, z):
    xyz = sheet(0, 60, 0, 60, z)
    return xyz[shapely.contains_xy(shape, *xyz.T[:2])]


def placed(shape):
    return affinity.translate(shape, *ORIGIN[:2])


def overlap(first, second):
    return (first & second).area / (first | second).area


def test_a_leaning_pole_and_a_tree_have_their_measures():
    tilt, along = np.radians(30), np.linspace(0, 8, 81)
    pole = (10, 10, 100) + np.outer(along, (np.sin(tilt), 0, np.cos(tilt)))  # noqa: RUF005
    crown = covering(shapely.Point(41, 40).buffer(5), lambda x, y: 119 - np.hypot(x - 41, y - 40))
    stem = np.linspace((40, 40, 100), (41, 40, 120), 200)
    deliver(site(GROUND, (pole, 65, 1, 0.5), (np.r_[crown, stem], 5, 2, 0.8)), object_table="t.csv")
    first, second = rows_of("t.csv")
    assert [first[name] for name in ("instance", "class", "name", "points")] == ["1", "65", "pole", "81"]
    assert numbers(first, "length tilt height area") == pytest.approx([8, 30, 6.928, 0], abs=0.001)
    assert numbers(first, "size_x size_y size_z") == pytest.approx([4, 0, 6.928], abs=0.001)
    assert numbers(first, "confidence outline_confidence") == [0.5, 0.25]
    assert numbers(first, "x y z") - ORIGIN == pytest.approx(pole.mean(0), abs=0.001)
    assert numbers(second, "top_x top_y top_z") - ORIGIN == pytest.approx([41, 40, 120])
    assert numbers(second, "base_x base_y base_z") - ORIGIN == pytest.approx([40, 40, 100], abs=0.05)
    assert numbers(second, "height diameter") == pytest.approx([20, 10], abs=0.3)


@pytest.mark.parametrize("ground", [2, 64])
def test_heights_count_from_the_ground_nearby_whatever_its_class_and_the_order_of_tiles(ground, monkeypatch):
    monkeypatch.setattr("fewpoint.products.objects._MOST_CELLS", 200)
    floors = [
        (sheet(*box, 0, 10, z), ground, 0) for box, z in (((0, 20), 100), ((30, 90), 100), ((90, 140), 120))
    ]
    whole = site(*floors, (sheet(20, 30, 0, 10, 107), 6, 1), (sheet(120, 124, 0, 10, 123), 70, 2))
    whole.fields["class"][np.argmax(whole.fields["id"] == 1)] = 70
    rows = np.random.default_rng(0).permutation(len(whole))
    tiles = [cut(whole, rows[(whole.xyz[rows, 0] < ORIGIN[0] + 25) == side]) for side in (False, True)]
    deliver(*tiles, names={ground: str(ground), 6: "building", 70: "=shed"}, object_table="t.csv")
    roof, shed = rows_of("t.csv")
    assert (roof["class"], roof["points"], roof["height"], shed["height"]) == ("6", "625", "7.0", "3.0")
    assert shed["name"] == "'=shed"


@pytest.mark.filterwarnings("error")
def test_class_2_is_not_the_ground_where_it_is_split_into_objects():
    parts = (sheet(0, 40, 0, 20), 1, 0), (sheet(15, 20, 0, 20, 3), 2, 1), (np.full((1, 3), 3.4e38), 0, 0)
    deliver(site(*parts), names={1: "1", 2: "2"}, object_table="t.csv")
    assert [row["height"] for row in rows_of("t.csv")] == ["3.0"]


@pytest.mark.parametrize(("shape", "corners", "turn"), [(ELL, 6, 33), (COURT, 8, 0), (WEDGE, 4, 33)])
def test_a_building_is_squared_off_and_keeps_its_courtyard_and_a_wall_askew(shape, corners, turn):
    true = affinity.rotate(shape, turn)
    deliver(site(GROUND, (covering(true, 108), 6, 1)), object_table="t.gpkg")
    (found,) = features_of("t.gpkg")
    (outline,) = found["shape"].geoms
    assert overlap(outline, placed(true)) > 0.95
    sides = np.concatenate([np.diff(ring.coords, axis=0) for ring in shapely.get_rings(outline)])
    angles = np.degrees(np.arctan2(sides[:, 1], sides[:, 0]))
    is_square = (
        np.abs((angles - angles[np.abs((angles - turn + 45) % 90 - 45).argmin()] + 45) % 90 - 45) < 0.01
    )
    assert (len(sides), is_square.sum()) == (corners, corners - (shape is WEDGE))
    assert found["area"] == pytest.approx(outline.area, rel=0.03)


def test_a_crown_keeps_its_shape_and_what_covers_no_area_still_has_an_outline():
    crown = shapely.Point(20, 20).buffer(6) | shapely.Point(28, 20).buffer(4)
    wire, speck = np.linspace((5, 50, 110), (55, 52, 110), 100), np.array([[50.0, 5, 101]])
    fence = np.r_[sheet(2, 2.4, 2, 30, 101), sheet(2, 30, 2, 2.4, 101)]
    dome = covering(crown, lambda x, y: 115 - np.hypot(x - 20, y - 20) / 2)
    deliver(site(GROUND, (dome, 5, 1), (wire, 14, 2), (speck, 1, 3), (fence, 66, 4)), object_table="t.gpkg")
    tree, *others = (each["shape"] for each in features_of("t.gpkg"))
    assert overlap(tree, placed(crown)) > 0.93
    for shape, xyz in zip(others, (wire, speck, fence), strict=True):
        assert shape.is_valid and 0 < shape.area < 70
        assert shapely.distance(shape, shapely.points(xyz + ORIGIN)).max() < 0.3


OWN_SYSTEM = "+proj=tmerc +lon_0=9.5 +x_0=500000 +k=1 +datum=WGS84 +units=m +type=crs"


@pytest.mark.parametrize("system", ["EPSG:25832+7837", "EPSG:4326", OWN_SYSTEM])
@pytest.mark.parametrize("name", ["t.gpkg", "t.geojson", "t.shp"])
def test_gdal_puts_the_outline_where_it_belongs(name, system):
    cloud = site((covering(ELL, 108), 64, 1))
    xy = pyproj.Transformer.from_crs(UTM, system, always_xy=True).transform(*cloud.xyz.T[:2])
    cloud = Cloud(np.column_stack([*xy, cloud.xyz[:, 2]]), cloud.fields, crs=pyproj.CRS(system).to_wkt())
    deliver(cloud, names={64: "=Gebäude, 屋"}, object_table=name)
    (found,) = features_of(name)
    assert overlap(found["shape"], placed(ELL)) > 0.95
    assert (found["name"], found["instance"]) == ("=Gebäude, 屋", 1)
    assert found["area"] == pytest.approx(ELL.area, rel=0.05)
    if (name, system) != ("t.geojson", OWN_SYSTEM):  # which GeoJSON cannot name, so it is in degrees
        assert system_of(name).to_2d().equals(pyproj.CRS(system).to_2d(), ignore_axis_order=True)


@pytest.mark.parametrize("name", ["t.gpkg", "t.geojson", "t.shp"])
def test_a_scan_with_no_object_gives_an_empty_layer(name):
    (result,), delivery = (
        results_of([site((sheet(0, 5, 0, 5), 6, 1))]),
        Delivery(Deliverables(object_table=name)),
    )
    result.object_ids[0][:] = 0
    delivery.hand_over(result, None, overwrite=False)
    assert "Feature Count: 0" in gdal("ogrinfo", "-so", "-al", name)


def test_a_new_shapefile_has_neither_the_system_nor_the_index_of_the_last():
    deliver(site((covering(ELL, 108), 6, 1)), object_table="t.shp")
    gdal("ogrinfo", "-q", "t.shp", "-sql", "CREATE SPATIAL INDEX ON t")
    deliver(site((covering(ELL, 108), 6, 1), origin=(0, 0, 0), crs=None), object_table="t.shp")
    assert not Path("t.prj").exists()
    assert "Feature Count: 1" in gdal("ogrinfo", "-so", "-al", "-spat", 0, 0, 60, 60, "t.shp")


def test_separate_scans_in_two_systems_share_one_layer():
    first, delivery = (
        site((covering(ELL, 108), 6, 1)),
        Delivery(Deliverables(object_table="t.gpkg"), by_scan=True),
    )
    xyz = np.column_stack(pyproj.Transformer.from_crs(UTM, "EPSG:32631").transform(*first.xyz.T))
    delivery.add(results_of([Cloud(xyz, first.fields, crs="EPSG:32631")]), "b.laz")
    delivery.add(results_of([first]), "a.laz")
    delivery.write(overwrite=False)
    found = features_of("t.gpkg")
    assert [each["scan"] for each in found] == ["a.laz", "b.laz"]
    assert min(overlap(each["shape"], placed(ELL)) for each in found) > 0.95
