import numpy as np
import pytest
from geometry.plain_features import PlainFeatures

from fewpoint.geometry.features import describe, feature_names, reach
from fewpoint.geometry.grid import View
from fewpoint.geometry.tiles import Box, compact_order, split
from fewpoint.simulation import simulate_scan

SCAN = simulate_scan(seed=1, size=50, density=4)
XYZ = SCAN.xyz + np.random.default_rng(0).normal(0, 1e-3, SCAN.xyz.shape)
XYZ[::422, 2] -= 15  # outliers
CHANNELS = np.random.default_rng(1).normal(size=(len(XYZ), 2)).astype(np.float32)
EVERY = np.arange(len(XYZ))
VOXEL, LEVELS = 0.5, 4


def rows(xyz=XYZ, channels=CHANNELS, asked=EVERY, view=View(), voxel=VOXEL):  # noqa: B008
    return describe(xyz, channels, asked, voxel, LEVELS, view)


@pytest.mark.parametrize("view", [View(), View(0.7, 1.1, (3.3, 40.1, 7.7))])
def test_rows_equal_a_plain_float64_reference(view):
    turn = np.array([[np.cos(view.angle), -np.sin(view.angle)], [np.sin(view.angle), np.cos(view.angle)]])
    position = np.c_[XYZ[:, :2] @ turn.T, XYZ[:, 2]] * view.scale / VOXEL + view.shift
    plain, asked = PlainFeatures(position, CHANNELS, LEVELS), EVERY[::211]
    expected = [plain.row(point, ["a", "b"]) for point in asked]
    for name, column in zip(feature_names(["a", "b"], LEVELS), rows(asked=asked, view=view).T, strict=True):
        assert column == pytest.approx([row[name] for row in expected], abs=2e-3), name


def test_a_row_does_not_depend_on_which_others_are_asked_or_on_the_order_of_points():
    order, asked = np.random.default_rng(0).permutation(len(XYZ)), EVERY[5::97]
    assert np.array_equal(rows(asked=asked), rows()[asked])
    assert np.allclose(rows(XYZ[order], CHANNELS[order]), rows()[order], atol=1e-3)


def test_rows_do_not_depend_on_the_unit():
    assert np.allclose(rows(XYZ * 1000, voxel=VOXEL * 1000), rows(), atol=1e-3)


@pytest.mark.parametrize("aligned", [True, False])
def test_nothing_beyond_the_reach_is_seen(aligned):
    view = View() if aligned else View(0.8, 0.9, (5.5, 1.5, 0))
    corner = np.floor(np.median(XYZ[:, :2], 0) / 4) * 4 + (0 if aligned else 1.3)
    box = Box(*corner, *(corner + 4))
    near = box.grown(reach(VOXEL, LEVELS, aligned=aligned)).holds(XYZ)
    assert near.mean() < 0.95
    alone = rows(XYZ[near], CHANNELS[near], np.flatnonzero(box.holds(XYZ[near])), view)
    assert np.allclose(alone, rows(view=view)[box.holds(XYZ)], atol=1e-3)


def test_height_above_the_terrain_is_found_under_roofs_and_on_a_slope():
    rng = np.random.default_rng(0)
    xy = rng.uniform(0, 100, (40_000, 2))
    height = np.where((np.abs(xy - 50) < 8).all(1), 6.0, 0.0)
    xyz = np.c_[xy, 0.3 * xy[:, 0] + np.sin(xy[:, 1] / 12) + height]
    table = describe(xyz, np.zeros((len(xyz), 0), np.float32), np.arange(len(xyz)), 0.5, 7, View())
    squashed = table[:, feature_names([], 7).index("height.0")]
    found = np.sign(squashed) * (np.interp(abs(squashed), np.arange(20), 2.0 ** np.arange(20)) - 1) * 0.5 / 4
    assert np.quantile(abs(found - height)[height == 0], 0.95) < 0.1
    assert np.quantile(abs(found - height)[height > 0], 0.95) < 1


@pytest.mark.parametrize(
    "xyz",
    [
        np.zeros((1, 3)),
        np.ones((50, 3)),
        np.outer(np.arange(50), [0.1, 0.1, 0.1]),
        np.r_[XYZ[:500], [[1e9, -1e9, 1e7]]],
    ],
    ids=["one point", "duplicates", "a line", "an outlier"],
)
def test_degenerate_clouds_give_finite_rows(xyz):
    assert np.isfinite(rows(xyz, CHANNELS[: len(xyz)], np.arange(len(xyz)))).all()


@pytest.mark.parametrize("parts", [1, 2, 7, 40])
def test_tiles_hold_each_point_once_and_lie_on_the_lattice(parts):
    rng = np.random.default_rng(parts)
    sample, others = rng.normal(0, 100, (5000, 2)), rng.normal(0, 1e4, (500, 2))
    boxes = split(sample, parts, 4.0)
    assert len(boxes) == parts
    assert (sum(box.holds(np.r_[sample, others]) for box in boxes) == 1).all()
    assert max(box.holds(sample).sum() for box in boxes) < 1.5 * len(sample) / parts
    assert all(np.isinf(box.left) or box.left % 4 == 0 for box in boxes)


def test_points_in_one_square_cannot_be_split():
    assert split(np.full((100, 2), 0.5), 4, 1.0) == [Box()]


def test_runs_of_the_compact_order_lie_close_together():
    xy = np.random.default_rng(0).uniform(0, 1, (64_000, 2))
    runs = xy[compact_order(xy)].reshape(64, -1, 2)
    assert np.median(np.ptp(runs, axis=1).prod(1)) < 4 / 64
