import numpy as np
import pytest
from scipy.spatial import cKDTree

from fewpoint.simulation import BUILDING, CLASS_NAMES, GROUND, TREE, simulate_clicks, simulate_scan


@pytest.mark.parametrize("seed", range(5))
def test_a_small_scan_has_every_class_and_each_object_has_one(seed):
    cloud = simulate_scan(seed=seed, size=30)
    classes, ids = cloud.fields["classification"], cloud.fields["instance"]
    assert set(classes) == set(CLASS_NAMES)
    assert np.array_equal(ids == 0, classes == GROUND)
    assert len(set(zip(ids, classes, strict=True))) == ids.max() + 1
    assert len(cloud) == pytest.approx(30 * 30 * 20, rel=0.15)


def test_the_seed_decides_the_scan():
    first, again, other = (simulate_scan(seed=seed, size=20).xyz for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first[:100], other[:100])


def test_roofs_hide_the_ground_and_crowns_let_some_pulses_through():
    cloud = simulate_scan(size=50)
    classes, ids = cloud.fields["classification"], cloud.fields["instance"]
    ground = cKDTree(cloud.xyz[classes == GROUND, :2])

    def ground_under(code):
        centres = [cloud.xyz[ids == i, :2].mean(0) for i in np.unique(ids[classes == code])]
        return np.median(ground.query_ball_point(centres, 1.5, return_length=True))

    assert ground_under(BUILDING) == 0
    assert 0 < ground_under(TREE) < 0.9 * 20 * np.pi * 1.5**2
    number, returns = cloud.fields["return_number"], cloud.fields["number_of_returns"]
    assert set(classes[number < returns]) == {TREE}


def test_clicks_are_dealt_per_class_or_per_object():
    cloud = simulate_scan(size=30)
    _, per_class = np.unique(cloud.fields["classification"][simulate_clicks(cloud)], return_counts=True)
    assert per_class.tolist() == [20] * 5
    ids = cloud.fields["instance"]
    per_object = np.bincount(ids[simulate_clicks(cloud, per_class=0, per_object=3)])
    assert np.array_equal(per_object[1:], np.minimum(np.bincount(ids)[1:], 3))
