"""From a raw scan to the files that are handed over, in one command."""

import csv
import shlex
import sys
from pathlib import Path

import laspy
import numpy as np
import pytest
from products.making import ORIGIN, UTM, cells_of, features_of, system_of

import fewpoint
from fewpoint import Cloud, FewpointError
from fewpoint.simulation import BUILDING, simulate_scan
from fewpoint.simulation.suburb import Suburb
from fewpoint.ui.cli import app

SCAN = simulate_scan(seed=1, size=36, density=8)
XYZ, TRUTH = (SCAN.xyz + ORIGIN).round(3), SCAN.fields["classification"]
true_ground = Suburb(36, np.random.default_rng(1)).terrain
FILES = "--objects building --object-table roofs.gpkg --terrain dtm.tif --canopy chm.tif --height"


@pytest.fixture(autouse=True)
def _scans(_in_a_folder_of_its_own):
    fewpoint.write("scan.laz", Cloud(XYZ, {"height": np.arange(len(XYZ), dtype="f4")}, crs=UTM))
    is_west = XYZ[:, 0] < np.median(XYZ[TRUTH == BUILDING, 0]) - 2
    fewpoint.write("survey/west.laz", Cloud(XYZ[is_west], crs=UTM))
    fewpoint.write("survey/east.laz", Cloud(XYZ[~is_west], crs=UTM))


def run(line):
    app(shlex.split(line), standalone_mode=False)


def test_a_raw_scan_gives_every_file_and_its_tiles_give_the_same():
    pytest.importorskip("rasterio")
    shapely = pytest.importorskip("shapely")
    run(f"segment scan.laz -o out.laz {FILES}")
    assert all(system_of(name).equals(UTM) for name in ("roofs.gpkg", "dtm.tif", "chm.tif"))
    terrain, roofs, result = cells_of("dtm.tif"), features_of("roofs.gpkg"), laspy.read("out.laz")
    x, y, z = terrain - ORIGIN[:, None]
    assert np.nanmean(np.abs(z - true_ground(x, y))) < 0.05
    assert np.abs(result["height"] - (SCAN.xyz[:, 2] - true_ground(*SCAN.xyz.T[:2]))).mean() < 0.05
    assert np.array_equal(result["original_height"], np.arange(len(XYZ)))
    assert sum(roof["area"] > 5 for roof in roofs) == len(
        np.unique(SCAN.fields["instance"][TRUTH == BUILDING])
    )
    outlines = shapely.union_all([roof["shape"] for roof in roofs]).buffer(0.3)
    assert shapely.contains_xy(outlines, *XYZ[TRUTH == BUILDING].T[:2]).mean() > 0.95

    run(f"predict survey -o results --tiles {FILES}")
    np.testing.assert_allclose(cells_of("dtm.tif"), terrain, rtol=0, atol=0.1)
    areas = [sum(roof["area"] for roof in each) for each in (roofs, features_of("roofs.gpkg"))]
    np.testing.assert_allclose(*areas, rtol=0.03)


def test_a_batch_has_one_table_which_is_made_again_only_if_it_is_lost():
    def predict():
        return fewpoint.predict(None, "survey", "results", objects=["building"], object_table="all.csv")

    ids = {each.output.name: np.unique(laspy.read(each.output)["instance"])[1:] for each in predict()}
    rows = list(csv.DictReader((table := Path("all.csv")).read_text("utf-8").splitlines()))
    assert [(row["scan"], int(row["instance"])) for row in rows] == [(n, i) for n in ids for i in ids[n]]
    assert {row["scan"] for row in rows} == {"east.laz", "west.laz"}
    before, written = table.read_bytes(), table.stat().st_mtime_ns
    assert all(each.skipped for each in predict()) and table.stat().st_mtime_ns == written
    table.unlink()
    assert all(each.skipped for each in predict()) and table.read_bytes() == before


def test_separate_scans_share_no_raster_and_nobodys_layer_is_replaced():
    pytest.importorskip("rasterio")
    with pytest.raises(FewpointError, match="add --tiles"):
        run("predict survey -o results --terrain dtm.tif")
    Path("roofs.dbf").write_text("somebody's")
    with pytest.raises(FewpointError, match=r"roofs\.dbf is not on record"):
        run("segment scan.laz -o out.laz --objects building --object-table roofs.shp")
    assert sorted(path.name for path in Path().iterdir()) == ["roofs.dbf", "scan.laz", "survey"]


def test_without_the_extra_only_the_files_for_a_gis_are_refused(monkeypatch):
    for module in ("pyogrio", "shapely", "rasterio"):
        monkeypatch.setitem(sys.modules, module, None)
    Path("labels.gpkg").touch()
    for option in ("--terrain dtm.tif", "--objects building --object-table t.gpkg", "--labels labels.gpkg"):
        with pytest.raises(FewpointError, match=r"\[gis\]"):
            run(f"segment scan.laz -o out.laz {option}")
    assert not Path("out.laz").exists()
    run("segment scan.laz -o out.ply --height --objects building --object-table t.csv --report r.html")
    assert np.median(fewpoint.read("out.ply").fields["height"][TRUTH == BUILDING]) > 2
    assert any(float(row["area"]) > 20 for row in csv.DictReader(Path("t.csv").read_text().splitlines()))
