"""Scans that come with classes: reviewing them, adding one, and finding one alone."""

import csv
import shlex
from dataclasses import replace
from pathlib import Path

import laspy
import numpy as np
import pytest
from products.making import ORIGIN, UTM, features_of, system_of
from scipy.spatial import KDTree

import fewpoint
from fewpoint import Clicks, Cloud, FewpointError
from fewpoint.io import read_labels, write_clicks
from fewpoint.simulation import BUILDING, CAR, GROUND, TREE, simulate_clicks, simulate_scan
from fewpoint.ui.cli import app

SCAN = simulate_scan(seed=1, size=40, density=10)
XYZ, TRUTH = (SCAN.xyz + ORIGIN).round(3), SCAN.fields["classification"]


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(line):
    app(shlex.split(line), standalone_mode=False)


def classified(classes):
    return Cloud(XYZ, {"classification": np.uint8(classes)}, crs=UTM)


def patch(code, count):
    """The points of a class that lie nearest to its most central one."""
    own = np.flatnonzero(code == TRUTH)
    tree = KDTree(XYZ[own])
    return own[tree.query(XYZ[own[tree.query(np.median(XYZ[own], axis=0))[1]]], count)[1]]


def clicks_on(code, name=None):
    rows = np.random.default_rng(0).choice(np.flatnonzero(code == TRUTH), 5, replace=False)
    return Clicks(XYZ[rows], [name or code] * 5)


def iou(found, true):
    return (found & true).sum() / (found | true).sum()


def test_review_mends_planted_mistakes_and_lists_them_largest_first(capsys):
    given, lawn, roof, kept = TRUTH.copy(), patch(GROUND, 250), patch(BUILDING, 100), patch(TREE, 40)
    given[lawn], given[roof], given[kept], given[::97] = BUILDING, TREE, 7, 0
    fewpoint.write("scan.laz", classified(given))
    run("review scan.laz -o out.laz --places places.csv --keep-classes 7 --report r.html --save-model m")
    result = laspy.read("out.laz")
    classes, stays = np.array(result.classification), np.isin(given, (0, 7))
    assert np.array_equal(result["original_class"], given)
    assert np.array_equal(classes[stays], given[stays]) and not np.isin(classes[~stays], (0, 7)).any()
    assert np.mean((classes == TRUTH)[(given != TRUTH) & ~stays]) > 0.85
    assert np.mean((classes != TRUTH)[given == TRUTH]) < 0.005
    assert f"Mended {np.count_nonzero(classes != given):,} points" in capsys.readouterr().err

    places = list(csv.DictReader(Path("places.csv").read_text("utf-8").splitlines()))
    sizes = [int(place["points"]) for place in places]
    assert sizes == sorted(sizes, reverse=True)
    expected = (lawn, "building", "ground"), (roof, "high vegetation", "building")
    for place, (rows, *names) in zip(places, expected, strict=False):
        assert [place["was"], place["looks_like"]] == names
        assert KDTree(XYZ[rows]).query([float(place[axis]) for axis in "xyz"])[0] < 0.001
    assert len(places) >= 2 and "1. building" in Path("r.html").read_text("utf-8")
    assert np.mean(fewpoint.load("m").predict(XYZ).classes == TRUTH) > 0.95


def test_gdal_opens_the_places_of_a_review():
    pytest.importorskip("pyogrio")
    given = TRUTH.copy()
    given[patch(GROUND, 200)] = TREE
    found = fewpoint.review(classified(given), places="places.gpkg", objects=[BUILDING])
    assert np.mean(found.prediction.instance_confidence[TRUTH == BUILDING] > 0) > 0.9
    assert system_of("places.gpkg").equals(UTM)
    points = [each["shape"].coords[0] for each in features_of("places.gpkg")]
    np.testing.assert_allclose(points, XYZ[[place.index for place in found.places]], rtol=0, atol=1e-6)
    assert found.mended[TREE, GROUND] == np.sum((given == TREE) & (found.prediction.classes == GROUND)) > 150


def test_a_class_that_cannot_be_told_by_its_looks_is_listed_and_left_alone(caplog):
    given = TRUTH.copy()
    given[np.flatnonzero(TRUTH == GROUND)[::200]] = 8
    prediction = fewpoint.review(classified(given)).prediction
    assert np.array_equal(prediction.classes == 8, given == 8)
    assert prediction.confidence[given == 8].max() < 0.7
    assert "The looks of class 8 " in caplog.text


def test_one_class_is_enough_and_its_model_gives_the_same():
    model, prediction = fewpoint.segment(XYZ, clicks_on(BUILDING))
    assert set(prediction.classes.tolist()) == {1, BUILDING}
    assert iou(prediction.classes == BUILDING, TRUTH == BUILDING) > 0.8
    trained = fewpoint.train(XYZ, clicks_on(BUILDING))
    assert np.mean(trained.predict(XYZ).classes == prediction.classes) > 0.999
    assert model.estimate is None


def test_objects_of_one_class_are_found_and_a_model_keeps_their_size_in_another_unit():
    ids = SCAN.fields["instance"] * (TRUTH == TREE)
    largest = np.argsort(-np.bincount(ids))[1:3]
    rows = np.concatenate([np.flatnonzero(ids == number)[::20] for number in largest])
    model, prediction = fewpoint.segment(classified(TRUTH), Clicks(XYZ[rows], TRUTH[rows], ids[rows]))
    assert iou(prediction.instance == prediction.instance[rows[0]], ids == largest[0]) > 0.8
    (radius,) = model.plan.marked_radii
    in_feet, picks = Cloud(SCAN.xyz / 0.3048 + (1e6, 2e5, 0), crs="EPSG:2263"), patch(BUILDING, 2)
    mended = fewpoint.Session(in_feet, Clicks(in_feet.xyz[picks], [BUILDING] * 2), model=model)
    assert radius > 1 and mended.plan.marked_radii == pytest.approx([radius / 0.3048], rel=1e-4)

    model.plan = replace(model.plan, learns_objects=True, voxel=0.3)  # as if its encoder were fine-tuned
    mended = fewpoint.Session(in_feet, Clicks(in_feet.xyz[picks], [TREE] * 2), model=model)
    assert mended.model.network.encoder is model.network.encoder
    assert mended.plan.voxel == pytest.approx(0.3 / 0.3048, rel=1e-4)


def test_change_adds_a_class_under_a_free_code_and_alters_nothing_else():
    given = np.where(np.isin(TRUTH, (GROUND, TREE, CAR)), TRUTH, 1)
    given[patch(BUILDING, 100)] = TREE  # wrong, but not to be touched
    fewpoint.write("scan.laz", classified(given))
    write_clicks("roofs.csv", clicks_on(BUILDING, "roof"))
    run("segment scan.laz --labels roofs.csv --change 1 -o out.laz --save-model m")
    classes = np.array(laspy.read("out.laz").classification)
    assert set(zip(given[classes != given].tolist(), classes[classes != given].tolist(), strict=True)) == {
        (1, 65)
    }
    assert iou(classes == 65, (TRUTH == BUILDING) & (given == 1)) > 0.8
    run("predict m scan.laz -o again --change 1")
    assert np.mean(laspy.read("again/scan.laz").classification == classes) > 0.999


def test_with_no_labels_change_gives_built_in_classes_to_those_points_alone():
    given = np.where(XYZ[:, 0] < ORIGIN[0] + 20, 1, 22)
    classes = fewpoint.segment(classified(given), change=[1]).prediction.classes
    assert (classes[given == 22] == 22).all()
    assert iou(classes == GROUND, (TRUTH == GROUND) & (given == 1)) > 0.9


def test_clicks_win_over_a_label_field_and_suggest_passes_over_both():
    field = np.where(np.arange(len(XYZ)) % 2, TRUTH, 0)
    rows = np.flatnonzero(field == GROUND)[:3]
    fewpoint.write("scan.laz", classified(field))
    write_clicks("clicks.csv", Clicks(XYZ[rows], ["Building", "pond", "pond"]))
    labels = read_labels("scan.laz", "clicks.csv", label_field="classification")
    (own,) = labels.scans
    assert np.array_equal(own.index, np.flatnonzero(field))
    assert [labels.names[code] for code in own.classes[np.isin(own.index, rows)]] == [
        "Building",
        "pond",
        "pond",
    ]
    assert np.array_equal(own.classes == CAR, field[own.index] == CAR)  # whose code a new name must not take
    run("suggest scan.laz --labels clicks.csv --label-field classification -n 20 -o next.csv")
    asked = np.loadtxt("next.csv", delimiter=",", skiprows=1, usecols=(0, 1, 2))[:20]
    assert not field[KDTree(XYZ).query(asked)[1]].any()


def test_a_saved_model_takes_clicks_of_a_new_class_and_keeps_its_own():
    home = simulate_scan(seed=3, size=36, density=10)
    picks, known = simulate_clicks(home, per_class=15), home.fields["classification"]
    picks = picks[np.isin(known[picks], (GROUND, TREE))]
    fewpoint.train(home.xyz, Clicks(home.xyz[picks], np.where(known[picks] == TREE, "tree", "ground"))).save(
        "m"
    )
    model, prediction = fewpoint.segment(XYZ, clicks_on(BUILDING, "roof"), model="m")
    assert model.plan.classes == {2: "ground", 64: "tree", 65: "roof"}
    for found, true in ((2, GROUND), (64, TREE), (65, BUILDING)):
        assert iou(prediction.classes == found, true == TRUTH) > 0.7


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("review bare.ply -o out.ply", "no field 'classification'.*fewpoint segment"),
        ("review blank.laz -o out.laz", "fewer than two classes"),
        ("review scan.laz -o scan.laz --overwrite", "also an input"),
        ("review scan.laz -o out.laz --places roofs.csv", "not on record"),
        ("review scan.laz -o out.laz --places places.kml", "Name it places.csv"),
        ("segment scan.laz --labels roofs.csv --change 1 -o out.laz", "no point of class 1"),
        ("segment scan.laz --labels roofs.csv --change 6 -o out.laz", "nothing could change"),
        ("segment bare.ply --labels roofs.csv --change 1 -o out.ply", "which --change needs"),
        ("segment scan.laz --labels roofs.csv --backbone dgcnn -o out.laz", "labels of every class"),
        ("segment scan.laz --labels roofs.csv --height -o out.laz", "needs a class of ground"),
        ("segment scan.laz --resolution 2 -o out.laz", "Add --terrain"),
        ("segment scan.laz --height --resolution 0 -o out.laz", "above 0"),
        ("segment scan.laz --terrain dtm.asc -o out.laz", "Name it dtm.tif"),
    ],
)
def test_a_mistake_is_explained_and_changes_no_file(line, message):
    for name, cloud in (("scan.laz", classified(TRUTH)), ("blank.laz", XYZ), ("bare.ply", XYZ)):
        fewpoint.write(name, cloud)
    write_clicks("roofs.csv", clicks_on(BUILDING))
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with pytest.raises(FewpointError, match=message):
        run(line)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
