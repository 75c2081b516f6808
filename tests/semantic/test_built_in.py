"""Classes with no labels. The suburb is a world that the encoder was not trained on."""

import shlex
from pathlib import Path

import laspy
import numpy as np
import pyproj
import pytest

import fewpoint
from fewpoint import FewpointError
from fewpoint.core.built_in import BuiltIn
from fewpoint.core.kinds import BUILT_IN
from fewpoint.simulation import BUILDING, GROUND, TREE, simulate_scan
from fewpoint.ui.cli import app
from pretraining.scans import simulate

SUBURB = simulate_scan(seed=5, size=50, density=10)
XYZ, TRUTH = SUBURB.xyz.round(3), SUBURB.fields["classification"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def room():
    return simulate(10**6, "room, tripod")


def run(line):
    app(shlex.split(line), standalone_mode=False)


def test_ground_trees_and_buildings_get_their_las_codes():
    guess = fewpoint.segment(XYZ).prediction.classes
    guess[np.isin(guess, (3, 4))] = TREE
    for code in (GROUND, TREE, BUILDING):
        assert np.sum((guess == code) & (code == TRUTH)) > 0.85 * np.sum((guess == code) | (code == TRUTH))


def test_a_room_gets_the_classes_of_rooms(room):
    guess = fewpoint.segment(room.xyz).prediction.classes
    assert set(guess) <= {1, 70, 71, 72, 73}
    assert np.mean(guess == BUILT_IN[room.kind]) > 0.7


@pytest.mark.parametrize(("system", "metres"), [(32632, 1), (2263, 0.3048006)])
def test_vegetation_is_divided_by_its_height_in_metres(system, metres):
    scan = simulate(10**6, "district, flight")
    cloud = fewpoint.Cloud(scan.xyz / metres + [500_000, 200_000, 0], crs=pyproj.CRS(system).to_wkt())
    guess = fewpoint.segment(cloud).prediction.classes
    for code, low, high in [(3, -1, 0.7), (4, 0.35, 2), (5, 1.2, 100)]:
        heights = scan.height[guess == code]
        assert len(heights) > 20
        assert np.mean((low < heights) & (heights < high)) > 0.85


def test_predict_gives_each_file_what_segment_does_and_skips_it_after(room, capsys):
    fewpoint.write("scans/suburb.laz", fewpoint.Cloud(XYZ))
    fewpoint.write("scans/room.laz", fewpoint.Cloud(room.xyz[::2]))
    run("predict scans -o all")
    for name in ("suburb.laz", "room.laz"):
        run(f"segment scans/{name} -o {name} --report {name}.html")
        assert np.array_equal(laspy.read(name).classification, laspy.read(f"all/{name}").classification)
    assert "Estimated" not in capsys.readouterr().err
    assert all(outcome.skipped for outcome in fewpoint.predict(None, "scans", "all"))


def test_the_tiles_of_a_survey_get_the_classes_of_the_whole():
    west = XYZ[:, 0] < np.median(XYZ[:, 0])
    for name, part in (("a", west), ("b", ~west)):
        fewpoint.write(f"survey/{name}.ply", fewpoint.Cloud(XYZ[part]))
    outcomes = fewpoint.predict(None, "survey", "out", tiles=True)
    joined = np.concatenate([fewpoint.read(each.output).fields["classification"] for each in outcomes])
    assert np.mean(joined == fewpoint.segment(np.r_[XYZ[west], XYZ[~west]]).prediction.classes) > 0.98


def test_a_bad_file_and_a_lone_point_do_not_stop_the_others():
    fewpoint.write("scans/good.laz", fewpoint.Cloud(XYZ[::4]))
    fewpoint.write("scans/lone.laz", fewpoint.Cloud(XYZ[:1]))
    Path("scans/bad.laz").write_bytes(b"not a scan")
    assert [bool(each.error) for each in fewpoint.predict(None, "scans", "out")] == [True, False, False]


def test_a_model_is_known_by_its_content_even_under_the_name_of_a_scan():
    fewpoint.write("scan.laz", fewpoint.Cloud(XYZ[::4]))
    Path("model.bin").write_bytes(fewpoint.train("scan.laz", 100 + (TRUTH[::4] == GROUND)).to_bytes())
    run("predict model.bin scan.laz -o out")
    assert set(laspy.read("out/scan.laz").classification) == {100, 101}
    for line, message in [("scan.laz model.bin", "Name the scans"), ("modle scan.laz", "no model file")]:
        with pytest.raises(FewpointError, match=message):
            run(f"predict {line} -o out")


def test_the_built_in_model_can_be_saved_and_splits_objects():
    model, prediction = fewpoint.segment(XYZ, objects=["building"])
    model.save("model")
    again = fewpoint.load("model").predict(XYZ)
    assert np.array_equal(again.classes, prediction.classes)
    assert set(again.classes[again.instance > 0]) == {BuiltIn.BUILDING}


def test_a_session_starts_on_the_built_in_classes_and_returns_to_them():
    session = fewpoint.Session(XYZ)
    before, picks = session.predict(), [np.flatnonzero(code == TRUTH)[0] for code in (GROUND, TREE)]
    chances = session.probabilities()
    assert chances.sum(1) == pytest.approx(1, abs=1e-4)
    assert np.array_equal(session.plan.classes.codes[chances.argmax(1)], before.classes)
    session.add(fewpoint.Clicks(XYZ[picks], [100, 101]))
    assert set(session.predict().classes) == {100, 101}
    session.remove(picks)
    assert np.array_equal(session.predict().classes, before.classes)


@pytest.mark.parametrize("options", ["--epochs 3", "--no-encoder", "--backbone dgcnn", "--labels empty.csv"])
def test_labels_that_were_meant_but_are_missing_are_an_error(options):
    fewpoint.write("scan.laz", fewpoint.Cloud(XYZ[::9]))
    Path("empty.csv").write_text("x,y,z,class\n")
    with pytest.raises(FewpointError, match=r"No labels were given|empty\.csv"):
        run(f"segment scan.laz -o out.laz {options}")
    assert not Path("out.laz").exists()
