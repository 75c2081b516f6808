"""Awkward scans all the way through training and prediction, and the info command."""

import shutil
from pathlib import Path

import laspy
import numpy as np
import pyproj
import pytest
from files.making import MAP_ORIGIN, las_data, save_las
from files.test_e57 import save_e57
from typer.testing import CliRunner

import fewpoint
from fewpoint import Clicks, Cloud, FewpointError
from fewpoint.io import write_clicks
from fewpoint.io.fields import COLOURS
from fewpoint.simulation import simulate_clicks, simulate_scan
from fewpoint.ui.cli import app

SCAN = simulate_scan(seed=0, size=24, density=8)
XYZ, TRUTH = SCAN.xyz.round(2), SCAN.fields["classification"]
RGB = {name: (SCAN.fields[name] >> 8).astype(np.uint8) for name in COLOURS}
PICKED = simulate_clicks(SCAN, per_class=15)
QUICK = {"epochs": 20}
UTM = "EPSG:32632"


def clicks_on(xyz):
    return Clicks(xyz[PICKED], TRUTH[PICKED])


def segmented(scan, xyz=XYZ, output=None, **options):
    return fewpoint.segment(scan, clicks_on(xyz), output, **QUICK | options).prediction


def agreement(a, b):
    return np.mean(a[: len(TRUTH)] == b[: len(TRUTH)])


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.fixture(scope="module")
def plain():
    """The classes and model from bare coordinates in metres near the origin."""
    result = fewpoint.segment(Cloud(XYZ, crs=UTM), clicks_on(XYZ), **QUICK)
    assert agreement(result.prediction.classes, TRUTH) > 0.8
    return result


@pytest.fixture(scope="module")
def coloured():
    return fewpoint.train(Cloud(XYZ, RGB), clicks_on(XYZ), **QUICK)


def test_map_coordinates_give_the_same_classes_and_are_not_rounded(plain):
    far = XYZ + MAP_ORIGIN
    segmented(save_las("far.laz", far), far, "out.laz")
    out = laspy.read("out.laz")
    assert np.array_equal(out.xyz, laspy.read("far.laz").xyz)
    assert agreement(out.classification, plain.prediction.classes) > 0.99
    assert agreement(plain.model.predict(far).classes, plain.model.predict(XYZ).classes) > 0.999


@pytest.mark.parametrize("units_per_metre", [1 / 0.3048, 1000])
def test_training_sizes_itself_to_any_unit(units_per_metre, plain):
    result = fewpoint.segment(XYZ * units_per_metre, clicks_on(XYZ * units_per_metre), **QUICK)
    assert result.model.plan.spacing == pytest.approx(plain.model.plan.spacing * units_per_metre, rel=0.02)
    assert agreement(result.prediction.classes, plain.prediction.classes) > 0.97


def test_a_model_converts_declared_units_and_reports_a_very_different_spacing(plain, caplog):
    in_feet = save_las("feet.laz", XYZ / 0.3048, scale=1e-4, crs="EPSG:2994")
    assert agreement(plain.model.predict(in_feet).classes, plain.model.predict(XYZ).classes) > 0.99
    assert "spacing" not in caplog.text
    plain.model.predict(XYZ * 100)
    assert "spacing" in caplog.text


def test_longitude_and_latitude_are_written_back_untouched(plain):
    x, y, z = (XYZ + MAP_ORIGIN).T
    degrees = np.column_stack([*pyproj.Transformer.from_crs(UTM, 4326, always_xy=True).transform(x, y), z])
    save_las("in.laz", degrees, scale=(1e-9, 1e-9, 0.01), crs="EPSG:4326")
    segmented("in.laz", degrees, "out.laz")
    out = laspy.read("out.laz")
    assert np.array_equal(out.xyz, laspy.read("in.laz").xyz)
    assert agreement(out.classification, plain.prediction.classes) > 0.95


def test_a_colour_field_of_zeros_is_left_out():
    model = fewpoint.train(save_las("in.laz", XYZ, point_format=7), clicks_on(XYZ), epochs=1)
    assert model.plan.channels == ()


def test_8_bit_colour_gives_the_classes_of_16_bit_colour_even_where_a_chunk_is_dark(coloured, monkeypatch):
    dark = {name: np.where(np.arange(len(XYZ)) < 1000, 0, values) for name, values in RGB.items()}
    deep = {name: values.astype(np.uint16) * 257 for name, values in dark.items()}
    deep["red"][1] = 200  # the brightest value of the first chunk fits in 8 bits
    monkeypatch.setattr("fewpoint.io.scan.CHUNK", 1000)
    shallow = coloured.predict(save_las("8.laz", XYZ, point_format=7, **dark))
    assert (
        agreement(shallow.classes, coloured.predict(save_las("16.laz", XYZ, point_format=7, **deep)).classes)
        > 0.999
    )


@pytest.mark.parametrize("point_format", [6, 7])
def test_a_field_that_the_scan_lacks_is_named_with_the_way_to_train_without_it(point_format, coloured):
    with pytest.raises(FewpointError, match=r"grey\.laz.*red.*--fields none"):
        coloured.predict(save_las("grey.laz", XYZ, point_format=point_format))


def test_nans_duplicates_and_a_stray_point_change_little(plain):
    xyz = np.vstack([XYZ, XYZ[:50], [(10_000, 0, 0), (np.nan,) * 3, (1, np.inf, 2)]])
    prediction = segmented(xyz, output="out.ply")
    assert agreement(prediction.classes, plain.prediction.classes) > 0.93
    assert np.isfinite(prediction.confidence).all()
    assert prediction.classes[-2:].tolist() == [0, 0]
    assert np.array_equal(fewpoint.read("out.ply").xyz, xyz, equal_nan=True)


@pytest.mark.parametrize(
    "xyz",
    [XYZ[:500] * (1, 1, 0), XYZ[:500] * (1, 0, 0), XYZ[[0, -1]], np.repeat(XYZ[[0, -1]], 50, 0)],
    ids=["flat", "a line", "two points", "two places"],
)
def test_flat_and_tiny_clouds_get_classes(xyz, plain):
    ends = xyz[[xyz[:, 0].argmin(), xyz[:, 0].argmax()]]
    trained = fewpoint.segment(xyz, Clicks(ends, [2, 6]), epochs=2).prediction
    assert set(trained.classes) == {2, 6}
    for prediction in (trained, plain.model.predict(xyz), plain.model.predict(xyz[:1])):
        assert prediction.classes.all()
        assert ((prediction.confidence > 0) & (prediction.confidence <= 1)).all()


def test_withheld_points_keep_their_class_and_shape_no_features(plain):
    noise = np.random.default_rng(0).uniform(XYZ.min(0) - 5, XYZ.max(0), (2000, 3))
    is_noise = np.arange(len(XYZ) + 2000) >= len(XYZ)
    las = las_data(np.vstack([XYZ, noise]), point_format=1, withheld=is_noise, classification=7 * is_noise)
    las.write("in.las")
    plain.model.predict("in.las", "out.las")
    classes = np.asarray(laspy.read("out.las").classification)
    assert set(classes[is_noise]) == {7}
    assert np.array_equal(classes[~is_noise], plain.model.predict(las.xyz[~is_noise]).classes)


@pytest.mark.parametrize("flags", [("FALSE", "TRUE"), ("", "1")])
def test_a_withheld_flag_may_be_a_word_or_left_empty(flags, plain):
    rows = (f"{x},{y},{z},{flags[i == 0]},roof\n" for i, (x, y, z) in enumerate(XYZ.tolist()))
    Path("in.csv").write_text("X,Y,Z,Withheld_flag,class\n" + "".join(rows))
    assert np.array_equal(plain.model.predict("in.csv").classes, [0, *plain.model.predict(XYZ[1:]).classes])


@pytest.mark.parametrize("name", ["red", "classification"])
def test_text_in_a_field_that_is_needed_as_numbers_is_refused(name, coloured):
    fields = {each: np.array([1, 2]) for each in (*COLOURS, "classification")}
    fields[name] = np.array(["1", "#VALUE!"], object)
    with pytest.raises(FewpointError, match=f"'{name}' is needed, but does not hold one number"):
        coloured.predict(Cloud(XYZ[:2], fields), keep_classes=[2])


def test_a_class_above_255_is_refused_before_training(monkeypatch):
    monkeypatch.setattr("fewpoint.model.Model.fit", None)
    with pytest.raises(FewpointError, match="class 300"):
        fewpoint.segment(XYZ, Clicks(XYZ[:2], [2, 300]), "out.laz")


def test_a_run_on_our_own_output_gives_the_same_result():
    save_las("in.laz", XYZ, version="1.2", point_format=3, classification=np.full(len(XYZ), 9), **RGB)
    write_clicks("clicks.csv", clicks_on(XYZ))
    run("segment", "in.laz", "--labels", "clicks.csv", "-o", "first.laz", "--epochs", 3)
    run("segment", "first.laz", "--labels", "clicks.csv", "-o", "second.laz", "--epochs", 3)
    first, second = laspy.read("first.laz"), laspy.read("second.laz")
    assert first.points.array.tobytes() == second.points.array.tobytes()
    assert set(second.original_class) == {9}


def test_every_format_gives_the_same_classes_and_no_output_overwrites_another(coloured):
    xyz = XYZ.astype(np.float32).astype(float)
    names = ["a.las", "b.LAZ", "c.ply", "d.pcd", "e.xyz", "f.pts", "g.asc", "h.npy", "i.npz"]
    for name in names:
        fewpoint.write(f"in/{name}", Cloud(xyz, RGB))
    columns = dict(zip(("cartesianX", "cartesianY", "cartesianZ"), xyz.T, strict=True))
    save_e57("in/j.e57", (columns | {f"color{n.title()}": v.astype(int) for n, v in RGB.items()}, None))
    fewpoint.write("other/c.ply", Cloud(xyz[:100], {name: values[:100] for name, values in RGB.items()}))
    coloured.save("model")
    run("predict", "model", "in", "other/c.ply", "-o", "out")

    assert len(fewpoint.read("out/other-c.ply")) == 100
    expected = coloured.predict(Cloud(xyz, RGB)).classes
    for name in [*names, "j.laz"]:
        out = fewpoint.read(Path("out", name.replace("c.ply", "in-c.ply")))
        assert agreement(out.fields["classification"], expected) > 0.995, name


def test_a_kitti_sweep_trains_from_its_labels_and_is_scored_against_them():
    fewpoint.write("in/0.bin", Cloud(XYZ.astype(np.float32), {"classification": TRUTH}))
    run("segment", "in/0.bin", "--label-field", "classification", "-o", "out/0.bin", "--epochs", 2)
    assert agreement(np.fromfile("out/0.label", "<u4"), TRUTH) > 0.8
    assert "mIoU" in run("evaluate", "out", "in")


def test_chosen_fields_are_features_and_the_label_field_is_not():
    fields = {
        "Infrared": RGB["red"],
        "wetness": RGB["blue"],
        "gps_time": np.arange(len(XYZ)),
        "intensity": TRUTH,
    }
    fewpoint.write("in.ply", Cloud(XYZ, fields))
    for chosen, expected in ((None, ["nir"]), (("wetness", "infrared"), ["wetness", "nir"])):
        model = fewpoint.train("in.ply", label_field="intensity", fields=chosen, epochs=1)
        assert [channel.name for channel in model.plan.channels] == expected


def test_info_describes_a_scan():
    grid = np.indices((40, 30, 1)).reshape(3, -1).T * 0.5 + MAP_ORIGIN
    save_las(
        "[b]site.laz",
        grid,
        crs=UTM,
        classification=np.where(np.arange(1200) < 300, 6, 2),
        depth=np.arange(1200.0),
    )
    lines = [" ".join(line.split()) for line in run("info", "[b]site.laz").splitlines()]
    assert {
        "[b]site.laz",
        "points 1,200",
        "extent in y 5400000 to 5400014.5 (14.5)",
        "spacing 0.5 m to the fourth neighbour",
        "CRS WGS 84 / UTM zone 32N (EPSG:32632, metre)",
        "depth 0 1199",
        "2 900 75.0%",
        "6 300 25.0%",
    } <= set(lines)


def test_info_describes_a_model_under_any_name(coloured):
    coloured.save("model")
    text = run("info", shutil.copy("model", "model.bin"))
    assert "red" in text
    assert all(str(code) in text for code in coloured.plan.classes)
