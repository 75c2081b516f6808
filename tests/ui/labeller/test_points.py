import numpy as np
import pytest

from fewpoint import Cloud, FewpointError
from fewpoint.io import open_scan
from fewpoint.ui.labeller.points import levels
from fewpoint.ui.labeller.points.cutout import Cutout
from fewpoint.ui.labeller.points.floor import Floor
from fewpoint.ui.labeller.points.scan_points import ScanPoints

FAR = np.array([500_000, 5_400_000, 100])
SHEET = np.random.default_rng(0).uniform(0, [400, 400, 0.1], (400_000, 3))


def loaded(xyz, **fields):
    points = ScanPoints(open_scan(Cloud(xyz, fields, crs="EPSG:32632")))
    list(points.read())
    return points


def drawn(points, view, budget):
    return points.of_nodes(levels.choose(points.nodes, points.depth, view, budget).nodes)


@pytest.fixture(scope="module")
def sheet():
    return loaded(SHEET + FAR)


def test_each_usable_point_is_in_one_node_and_far_coordinates_lose_nothing():
    xyz = SHEET[:100_000] + FAR
    xyz[0] = np.nan
    points = loaded(xyz, withheld=np.arange(len(xyz)) == 1)
    every = drawn(points, levels.Frustum(), len(xyz))
    assert np.array_equal(np.sort(every["index"]), np.arange(2, len(xyz)))
    assert np.array_equal(points.stored.take(every["index"]), xyz[every["index"]])
    np.testing.assert_allclose(every["xyz"] + points.origin, xyz[every["index"]], rtol=0, atol=1e-4)


def test_a_wide_view_gets_an_even_sample_within_the_budget(sheet):
    xy = SHEET[drawn(sheet, levels.Frustum(), 105_000)["index"], :2]
    counts = np.histogram2d(*xy.T, bins=4)[0]
    assert 90_000 < len(xy) <= 105_000
    assert counts.min() > 0.9 * counts.mean()


def test_a_close_view_gets_every_point_in_it(sheet):
    x, y, _ = FAR + 60 - sheet.origin
    view = levels.Frustum(np.array([[-1, 0, 0, x], [0, -1, 0, y]], float))
    index = drawn(sheet, view, 105_000)["index"]
    assert len(index) <= 105_000
    assert np.isin(np.flatnonzero((SHEET[:, :2] < 60).all(1)), index).all()


def test_a_cutout_has_the_height_of_its_point_and_opens_what_covers_it():
    floor = SHEET[:20_000] / [20, 20, 1]
    roof = floor[(np.abs(floor[:, :2] - 10) < 3).all(1)] + [0, 0, 4]
    points = loaded(np.vstack([floor, roof]))
    on_top, under = (Cutout.around(points, np.array([10, 10, z]) - points.origin) for z in (4, 0))
    assert on_top.point >= len(floor) > under.point
    assert (on_top.height, under.height) == pytest.approx((4, 0), abs=0.11)
    assert on_top.ceiling is None
    assert 0 < under.ceiling + points.origin[2] < 4


def test_a_cutout_faces_a_wall():
    along, up = SHEET[:5000, :2].T / 100
    points = loaded(np.column_stack([along, along, up]))
    assert np.tan(Cutout.around(points, np.zeros(3)).yaw) == pytest.approx(1, abs=0.01)


def test_the_floor_follows_a_slope_under_crowns_and_over_a_stray_point():
    xyz = SHEET[:30_000] / [8, 8, 1]
    true = np.where(np.arange(len(xyz)) % 3, np.random.default_rng(1).uniform(3, 20, len(xyz)), 0)
    true[(np.abs(xyz[:, :2] - 25) < 1.5).all(1)], true[0] = 15, -9
    xyz[:, 2] += true + 0.4 * xyz[:, 0]
    errors = np.abs(Floor(xyz, np.array([xyz.min(0), xyz.max(0)])).heights(xyz) - true)
    assert np.median(errors) < 0.1
    assert errors.max() < 1.5


def test_a_scan_with_no_position_is_refused():
    with pytest.raises(FewpointError, match="no point with a position"):
        loaded(np.full((5, 3), np.nan))
