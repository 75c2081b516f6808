"""Which way is up, and systems that the coordinates rule out."""

import csv

import numpy as np
import pyproj
import pytest
from scipy.spatial.transform import Rotation

import fewpoint
from fewpoint import Clicks, Cloud, FewpointError
from fewpoint.core.settings import UP_AXES
from fewpoint.io import Frame, metric_frame, open_scan
from fewpoint.simulation import simulate_scan
from fewpoint.ui.cli import app

RNG = np.random.default_rng(0)
SUBURB = simulate_scan(seed=7, size=60, density=6).xyz


def laid(xyz, up):
    """The same scan, as a program with another axis up would save it."""
    return xyz @ Frame(up=up).apply(np.eye(3)).T


def box(low, high, count):
    """Points on the six faces."""
    xyz, axis = RNG.uniform(low, high, (count, 3)), RNG.integers(3, size=count)
    xyz[np.arange(count), axis] = np.array([low, high])[RNG.integers(2, size=count), axis]
    return xyz


def facade(balconies):
    wall = RNG.uniform(0, [24, 0.01, 12], (30_000, 3))
    wall[(wall[:, 0] % 3 > 1.5) & (wall[:, 2] % 3 > 1.5), 1] += 0.3
    slabs = [
        RNG.uniform([x, -1.6, z], [x + 4, 0, z + 0.01], (900, 3)) for x in (2, 10, 18) for z in (3, 6, 9)
    ]
    return np.concatenate([wall, *slabs[: 9 * balconies]])


def up_of(xyz):
    return metric_frame(open_scan(xyz)).up


@pytest.mark.parametrize("up", UP_AXES)
def test_each_axis_is_turned_to_z_without_mirroring(up):
    turn = Frame(up=up).apply(np.eye(3))
    assert np.linalg.det(turn) == pytest.approx(1)
    assert turn["xyz".index(up[-1])].tolist() == [0, 0, -1 if "-" in up else 1]


@pytest.mark.parametrize("up", ["z", "y", "-y", "x"])
def test_a_scan_on_its_side_is_noticed(up, caplog):
    assert up_of(laid(SUBURB, up)) == up
    assert ("on its side" in caplog.text) == (up != "z")


def test_a_room_from_a_phone_is_noticed():
    room = np.concatenate([box([0, 0, 0], [5, 4, 2.5], 30_000), box([1, 1, 0], [3, 2, 0.7], 4000)])
    room = Rotation.from_euler("z", 33, degrees=True).apply(room)
    assert (up_of(room), up_of(laid(room, "y"))) == ("z", "y")


@pytest.mark.parametrize("unit", [1, 100])
@pytest.mark.parametrize("balconies", [False, True])
def test_a_facade_stays_as_it_is(balconies, unit):
    assert up_of(facade(balconies) * unit) == up_of(facade(balconies)[:, [1, 0, 2]] * unit) == "z"


def test_no_upright_real_scan_is_turned_and_the_outdoor_ones_are_righted(data):
    for path in [*sorted(data.glob("*/train/*.laz"))[::3], *data.glob("rooms/train/*.laz")]:
        assert up_of(fewpoint.read(path).xyz) == "z", path
    for task in ("town", "hillside", "campus"):
        assert up_of(laid(fewpoint.read(data / task / "train" / f"{task}.laz").xyz, "y")) == "y"


def test_up_is_obeyed_where_the_format_fixes_z_and_the_files_keep_their_axes(suburb, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fewpoint.write("a.laz", Cloud(xyz := laid(suburb.scan.xyz, "-y"), suburb.scan.fields))
    suburb.model.save("model")
    app(["predict", "model", "a.laz", "-o", "out"], standalone_mode=False)
    assert np.mean(fewpoint.read("out/a.laz").fields["classification"] == suburb.whole.classes) < 0.8
    app(["predict", "model", "a.laz", "-o", "out", "--up", "-Y", "--object-tables"], standalone_mode=False)
    result = fewpoint.read("out/a.laz")
    assert np.allclose(result.xyz, xyz)
    assert np.mean(result.fields["classification"] == suburb.whole.classes) > 0.999
    row = next(csv.DictReader((tmp_path / "out/a.laz.objects.csv").read_text().splitlines()))
    sizes = np.ptp(xyz[result.fields["instance"] == 1], axis=0)
    assert [float(row[f"size_{axis}"]) for axis in "xyz"] == pytest.approx(sizes, abs=0.01)


def test_clicks_on_a_turned_scan_need_all_three_coordinates(suburb):
    xyz, classes = laid(suburb.scan.xyz, "y"), suburb.truth[suburb.picks]
    assert (
        np.mean(fewpoint.segment(xyz, Clicks(xyz[suburb.picks], classes))[1].classes == suburb.truth) > 0.93
    )
    with pytest.raises(FewpointError, match="no z"):
        fewpoint.segment(xyz, Clicks(xyz[suburb.picks, :2], classes))
    with pytest.raises(FewpointError, match="one of x, y, z"):
        fewpoint.segment(xyz, suburb.clicks, up="north")


@pytest.mark.parametrize(
    ("true", "declared"), [(4326, 32632), (4978, 32632), (4978, None), (32632, 4978), (32632, 4326)]
)
def test_a_system_that_the_coordinates_rule_out_is_not_believed(true, declared, caplog):
    to_true = pyproj.Transformer.from_crs(pyproj.CRS(32632).to_3d(), pyproj.CRS(true).to_3d(), always_xy=True)
    xyz = np.column_stack(to_true.transform(*(SUBURB + np.array([5e5, 54e5, 100])).T))
    frame = metric_frame(open_scan(Cloud(xyz, crs=declared and f"EPSG:{declared}")))
    assert np.ptp(frame.apply(xyz), axis=0) == pytest.approx(np.ptp(SUBURB, axis=0), rel=0.01)
    assert ("rule out" if declared else "Earth-centred") in caplog.text


@pytest.mark.parametrize(
    ("corner", "metres", "note"),
    [((6.5e6, 1.85e6), 0.3048, None), ((1.98e6, 5.64e5), 1, "in metres"), ((0, 0), 0.3048, "far outside")],
)
def test_the_unit_is_the_one_that_puts_a_scan_in_its_systems_area(corner, metres, note, caplog):
    frame = metric_frame(open_scan(Cloud(SUBURB + np.array([*corner, 0]), crs="EPSG:2229")))
    assert frame.metres_per_unit == pytest.approx(metres, rel=1e-4)
    assert note in caplog.text if note else not caplog.text
