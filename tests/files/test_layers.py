"""Labels in GeoPackages and shapefiles, which GDAL's own program writes."""

import json
from pathlib import Path

import numpy as np
import pytest
from products.making import ORIGIN, UTM, gdal, sheet

from fewpoint import Cloud, FewpointError
from fewpoint.io import check_output, label_paths, read_labels

shapely = pytest.importorskip("shapely")
pytest.importorskip("pyogrio")

SITE = Cloud(sheet(0, 20, 0, 20) + ORIGIN, crs=UTM)
YARD = shapely.box(2, 2, 12, 12) - shapely.box(5, 5, 8, 8)


def save(name, features, *options):
    """From pairs of a shape about the origin and its attributes."""
    placed = [
        (shape and shapely.transform(shape, lambda xy: xy + ORIGIN[:2]), own) for shape, own in features
    ]
    features = [
        {"type": "Feature", "geometry": shape and shape.__geo_interface__, "properties": own}
        for shape, own in placed
    ]
    Path("drawn.json").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    gdal("ogr2ogr", "-s_srs", UTM, "-t_srs", "EPSG:3857", *options, name, "drawn.json")
    return name


def points_of(labels, name):
    (own,) = labels.scans
    return own.index[own.classes == labels.names.code_of(name)]


@pytest.mark.parametrize(("name", "options"), [("a.gpkg", ()), ("a.shp", ("-lco", "ENCODING=UTF-8"))])
def test_polygons_in_another_system_label_the_points_inside_them(name, options):
    pond = shapely.Point(16, 16).buffer(2)
    features = [(YARD, {"Class": "Gebäude"}), (None, {"Class": "lost"}), (pond, {"Class": "water"})]
    labels = read_labels(SITE, save(name, features, *options))
    assert labels.names == {9: "water", 64: "Gebäude"}
    for code, shape in ((64, YARD), (9, pond)):
        inside = np.flatnonzero(shapely.contains_xy(shape, *(SITE.xyz - ORIGIN).T[:2]))
        assert np.array_equal(points_of(labels, code), inside)


def test_every_layer_is_read_and_a_class_can_be_given_for_a_file():
    save("a.gpkg", [(YARD, {"class": 6, "instance": 4})], "-nln", "roofs")
    save("a.gpkg", [(shapely.Point(SITE.xyz[-1, :2] - ORIGIN[:2]), {"class": 2})], "-update", "-nln", "picks")
    save("a.gpkg", [(None, {"style": "red"})], "-update", "-nln", "styles", "-nlt", "NONE")
    labels = read_labels(SITE, "a.gpkg")
    assert points_of(labels, 2).tolist() == [len(SITE) - 1]
    assert len(points_of(labels, 6)) == np.count_nonzero(labels.scans[0].instance) > 500
    assert read_labels(SITE, "roof=a.gpkg").names == {64: "roof"}


def test_a_layer_that_gives_no_labels_is_explained():
    with pytest.raises(FewpointError, match=r"lines\.gpkg feature 1 is a LineString.*Buffer"):
        read_labels(SITE, save("lines.gpkg", [(shapely.LineString([(0, 0), (5, 5)]), {"class": 2})]))
    with pytest.raises(FewpointError, match=r"--labels \S+=bare\.gpkg"):
        read_labels(SITE, save("bare.gpkg", [(YARD, {})]))
    Path(save("cut.shp", [(YARD, {"class": 2})])).with_suffix(".shx").unlink()
    with pytest.raises(FewpointError, match=r"cut\.shp.*parts together"):
        read_labels(SITE, "cut.shp")
    with pytest.raises(FewpointError, match=r"cut\.dbf is also an input"):
        check_output("cut.dbf", label_paths("cut.shp"), "other", overwrite=True)
