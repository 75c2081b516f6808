import socket
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import numpy as np
import pyproj
import pytest

pytest.importorskip("viser")

from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from fewpoint import Cloud, FewpointError
from fewpoint.io import open_scan, read_clicks, read_labels
from fewpoint.ui.labeller.clicks_file import ClicksFile
from fewpoint.ui.labeller.files import Files
from fewpoint.ui.labeller.learner import Guess
from fewpoint.ui.labeller.painter import class_colours
from fewpoint.ui.labeller.preview import preview_objects
from fewpoint.ui.labeller.server import address, serving
from fewpoint.ui.labeller.shown import Shown
from fewpoint.ui.labeller.stage import Ray, Stage

GRID = np.array([(x, y, 0.0) for x in range(40) for y in range(40)]) / 4
XYZ = GRID + np.array([500_000.123, 5_400_000.456, 100])
SCAN = open_scan(Cloud(XYZ, name="scan.laz"))


def saved(clicks_file):
    return list(read_clicks(clicks_file.path).classes)


def test_every_edit_is_on_disk_at_once_and_can_be_undone(tmp_path):
    clicks_file = ClicksFile(tmp_path / "clicks.csv", SCAN)
    roof, formula = clicks_file.add_class(" Roof"), clicks_file.add_class("=1+1")
    assert clicks_file.add_class("roof ") == "Roof"
    clicks_file.label(3, XYZ[3], roof)
    clicks_file.label(9, XYZ[9], roof, instance=clicks_file.free_instance())
    clicks_file.label(3, XYZ[3], formula)
    assert saved(clicks_file) == ["Roof", "=1+1"]
    assert ",=1+1" not in clicks_file.path.read_text()
    (labels,) = read_labels(SCAN, clicks_file.path).scans
    assert (labels.index.tolist(), labels.instance.tolist()) == ([3, 9], [0, 1])
    assert ClicksFile(clicks_file.path, SCAN).revision == clicks_file.revision

    clicks_file.rename_class(formula, "ROOF")
    assert (clicks_file.revision.classes, saved(clicks_file)) == (("Roof",), ["Roof", "Roof"])
    clicks_file.delete(clicks_file.revision.clicks[0])
    assert saved(clicks_file) == ["Roof"]
    clicks_file.undo()
    clicks_file.undo()
    assert saved(clicks_file) == ["Roof", "=1+1"]
    assert [path.name for path in tmp_path.iterdir()] == ["clicks.csv"]


@pytest.mark.parametrize("name", ["", " ", "300", "-1", "n/a"])
def test_a_name_that_the_clicks_file_could_not_hold_is_refused(tmp_path, name):
    with pytest.raises(FewpointError, match="0 to 255"):
        ClicksFile(tmp_path / "clicks.csv", SCAN).add_class(name)


def test_a_spreadsheets_file_is_resumed_and_nothing_in_it_is_lost(tmp_path):
    rows = ["X;Y;Z;Label;scan;note", "500000,123;5400000,456;100;6,0;scan.laz;sure", "1;2;3;tree;other.laz;"]
    original = "\r\n".join([*rows, "500000,373;5400000,456;100;;scan.laz;ask"]).encode("utf-8-sig")
    (tmp_path / "clicks.csv").write_bytes(original)
    clicks_file = ClicksFile(tmp_path / "clicks.csv", SCAN)
    assert [(click.point, click.name) for click in clicks_file.revision.clicks] == [(0, "6")]
    clicks_file.label(7, XYZ[7], clicks_file.add_class("building"))
    clicks_file.label(8, XYZ[8], "tree")
    assert saved(clicks_file) == ["6", "tree", "", "6", "tree"]
    assert read_labels(SCAN, clicks_file.path).scans[0].index.tolist() == [0, 7, 8]
    assert [path.read_bytes() for path in tmp_path.glob("*.bak")] == [original]


def test_clicks_in_degrees_still_fit_the_scan_once_others_are_added(tmp_path):
    scan, path = open_scan(Cloud(XYZ, crs="EPSG:32632")), tmp_path / "clicks.csv"
    lon, lat = pyproj.Transformer.from_crs(scan.crs, 4326, always_xy=True).transform(*XYZ[500, :2])
    path.write_text(f"x,y,z,class\n{lon},{lat},100,roof\n")
    clicks_file = ClicksFile(path, scan)
    clicks_file.label(7, XYZ[7], clicks_file.add_class("ground"))
    assert read_labels(scan, path).scans[0].index.tolist() == [7, 500]


def test_the_clicks_of_a_renamed_scan_still_fit_it_once_others_are_added(tmp_path):
    path = tmp_path / "clicks.csv"
    path.write_text("x,y,z,class,scan\n500000.123,5400000.456,100,roof,old.laz\n")
    clicks_file = ClicksFile(path, SCAN)
    clicks_file.label(7, XYZ[7], clicks_file.add_class("ground"))
    assert read_labels(SCAN, path).scans[0].index.tolist() == [0, 7]


def test_a_click_that_cannot_be_saved_is_not_shown(tmp_path):
    (tmp_path / "file").touch()
    clicks_file = ClicksFile(tmp_path / "file" / "clicks.csv", SCAN)
    with pytest.raises(FewpointError, match="Cannot write"):
        clicks_file.label(0, XYZ[0], clicks_file.add_class("ground"))
    assert not clicks_file.revision.clicks


def test_an_export_replaces_no_earlier_file_unless_it_is_named(tmp_path):
    (tmp_path / "a-classified.laz").touch()
    files = Files.beside(tmp_path / "a.laz", clicks=None, result=None, model=None)
    assert (files.result.name, files.model.name) == ("a-classified-2.laz", "a-classified-2.model")
    with pytest.raises(FewpointError, match="one file"):
        Files.beside(tmp_path / "a.laz", clicks=None, result=files.clicks, model=None).check(SCAN)


def test_a_sample_holds_real_points_and_the_clicked_ones_without_jitter():
    xyz = XYZ.copy()
    xyz[0] = np.nan
    shown = Shown(open_scan(Cloud(xyz, {"withheld": np.arange(1600) == 1})), [0, 1, 777], 200)
    assert 195 < len(shown.index) <= 201
    assert np.array_equal(shown.xyz, XYZ[shown.index])
    assert (shown.find([0, 1, 777]) >= 0).tolist() == [False, False, True]
    drawn, real = shown.stage.points - shown.stage.points[0], shown.xyz - shown.xyz[0]
    np.testing.assert_allclose(drawn * np.ptp(real) / np.ptp(drawn), real, atol=1e-5)


def test_a_click_takes_the_front_point_even_if_one_behind_is_nearer_to_the_ray():
    points = np.vstack([GRID, GRID + np.array([0.1, 0.1, 2])]).astype(np.float32)

    def pick(x, y, z=30.0, way=-1.0):
        return Ray(np.array([x, y, z]), np.array([0, 0, way]), 0.001).pick(points, 0.16)

    assert pick(1, 1) == 1600 + 4 * 40 + 4
    assert pick(1, 1, z=1) == 4 * 40 + 4  # what is behind the camera does not count
    assert points[pick(-0.3, 1), 0] <= 0.1  # just off the edge
    assert pick(-3, 1) is None


def test_a_click_on_a_thin_gap_takes_the_surface_but_not_a_lone_point_beside_the_cursor():
    ray = Ray(np.array([1, 1, 30.0]), np.array([0, 0, -1.0]), 0.002)
    roof = GRID + np.array([0.125, 0.125, 5])
    assert ray.pick(np.vstack([GRID, roof]), 0.12) >= 1600
    assert ray.pick(np.vstack([GRID, roof[4 * 40 + 4]]), 0.12) == 4 * 40 + 4


def test_the_camera_finds_a_way_to_a_point_under_a_roof():
    stage = Stage(np.vstack([GRID, GRID[np.abs(GRID[:, :2] - 5).max(1) < 3] + np.array([0, 0, 2])]))
    target = stage.points[20 * 40 + 20].astype(np.float64)
    camera = stage.viewpoint(target, np.array([0, -1, 1]))
    sight = (target - camera) / np.linalg.norm(target - camera)
    assert stage.points[Ray(camera, sight, 1e-4).pick(stage.points, stage.radius), 2] == target[2]


def test_the_preview_shares_a_piece_among_its_clicked_objects(tmp_path):
    clicks_file, classes = ClicksFile(tmp_path / "clicks.csv", SCAN), (GRID[:, 0] >= 5).astype(int)
    clicks_file.label(1560, XYZ[1560], "b", instance=7)
    clicks_file.label(1599, XYZ[1599], "b", instance=8)
    guess = Guess(clicks_file.revision, ["a", "b"], np.eye(2)[classes], classes, np.ones(1600))
    ids = preview_objects(Shown(SCAN, [], 2000), guess, {"b"})
    assert np.array_equal(ids, classes * np.where(GRID[:, 1] < 5, 7, 8))


def test_adding_a_class_changes_no_others_colour():
    before, after = class_colours(["roof", "ground"]), class_colours(["roof", "ground", "car", "6"])
    assert all(np.array_equal(before[name], after[name]) for name in before)
    assert len({tuple(colour) for colour in after.values()}) == 4


@pytest.fixture(scope="module")
def server():
    with serving("127.0.0.1", 0) as running:
        yield running


def opens(server, host, origin):
    """Whether our own server takes a websocket from a browser that sends these headers."""
    port = server.get_port()
    with socket.create_connection(("127.0.0.1", port)) as link:
        try:
            connect(f"ws://{host}:{port}", sock=link, origin=origin.format(port=port)).close()
        except InvalidStatus as refusal:
            assert refusal.response.status_code == 403
            return False
    return True


def test_only_our_own_page_may_connect(server):
    assert opens(server, "127.0.0.1", "http://127.0.0.1:{port}")
    assert opens(server, "localhost", "http://localhost:{port}")
    assert not opens(server, "127.0.0.1", "https://site.example")
    assert not opens(server, "127.0.0.1", "http://127.0.0.1:1")
    assert not opens(server, "127.0.0.1", "null")
    assert not opens(server, "site.example", "http://site.example:{port}")  # a name pointed at this machine


def test_the_page_cannot_be_framed_or_pointed_at_another_server(server):
    fetch = build_opener(ProxyHandler({})).open
    with fetch(Request(address(server))) as page:
        assert page.headers["Content-Security-Policy"] == "frame-ancestors 'none'"
    with pytest.raises(HTTPError, match="403"):
        fetch(f"{address(server)}/?websocket=elsewhere")


def test_a_host_that_cannot_be_listened_on_is_an_error():
    with pytest.raises(FewpointError, match="Cannot listen"), serving("not..a..name", 0):
        pass
