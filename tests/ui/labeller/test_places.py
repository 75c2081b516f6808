import json

import numpy as np
import pyproj
import pytest

from fewpoint import Cloud, FewpointError
from fewpoint.io import open_scan
from fewpoint.ui.labeller.places import read_places

SPOT = [500_001.5, 5_400_002.0, 103.0]
SCAN = open_scan(Cloud(np.array([SPOT]), crs="EPSG:32632"))


def write_layer(path, geometry):
    pytest.importorskip("pyogrio")
    feature = {"type": "Feature", "geometry": geometry, "properties": {"place": 1, "looks_like": "roof"}}
    path.write_text(json.dumps({"type": "FeatureCollection", "features": [feature]}))


def test_a_tables_other_columns_become_the_note(tmp_path):
    (tmp_path / "a.csv").write_text("place;x;y;z;points;looks_like;was\n1;500001,5;5400002;103;40;roof;\n")
    (place,) = read_places(tmp_path / "a.csv", SCAN)
    assert (place.xyz.tolist(), place.note) == (SPOT, "points: 40 · looks like: roof")


def test_a_layer_in_degrees_is_brought_to_the_scan(tmp_path):
    degrees = pyproj.Transformer.from_crs(SCAN.crs, 4326, always_xy=True).transform(*SPOT)
    write_layer(tmp_path / "a.geojson", {"type": "Point", "coordinates": degrees})
    (place,) = read_places(tmp_path / "a.geojson", SCAN)
    assert (place.xyz.tolist(), place.note) == (pytest.approx(SPOT, abs=1e-3), "looks like: roof")


def test_places_with_no_position_in_space_are_refused(tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n500001.5,5400002\n")
    write_layer(tmp_path / "a.geojson", {"type": "LineString", "coordinates": [SPOT, SPOT]})
    for name in ("a.csv", "a.geojson"):
        with pytest.raises(FewpointError, match=f"{name} does not give x, y and z"):
            read_places(tmp_path / name, SCAN)
