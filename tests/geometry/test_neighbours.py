import numpy as np
import pytest
from scipy.spatial.distance import cdist

from fewpoint.geometry.neighbours import PointTree, nearest_points


def cloud(count):
    return (np.random.default_rng(count).normal(size=(count, 3)) * [3, 1, 0.1]).astype(np.float32)


@pytest.mark.parametrize("count", [1, 2, 24, 25, 700])
def test_farthest_points_are_those_of_the_plain_loop(count):
    distance, expected = cdist(cloud(count), cloud(count)), [0]
    while len(expected) < min(count, 200):
        expected.append(distance[expected].min(0).argmax())
    assert PointTree(cloud(count)).farthest(len(expected)).tolist() == expected


def test_no_point_is_sampled_twice_among_duplicates():
    assert sorted(PointTree(np.repeat(cloud(3), 40, axis=0)).farthest(120)) == list(range(120))


@pytest.mark.parametrize("count", [5, 700])
def test_nearest_neighbours_are_exact(count):
    distance = cdist(cloud(90), cloud(count), "sqeuclidean")
    found, squares = PointTree(cloud(count)).nearest(cloud(90), 5)
    assert np.array_equal(found, distance.argsort(1)[:, :5])
    assert squares == pytest.approx(np.sort(distance, 1)[:, :5], rel=1e-4)


def test_too_few_neighbours_repeat_the_nearest():
    assert PointTree(np.eye(3)[:2]).nearest(np.eye(3)[1:2], 4)[0].tolist() == [[1, 0, 1, 1]]


@pytest.mark.parametrize("radius", [0.05, 0.5, 50])
def test_a_ball_holds_its_lowest_numbered_points_padded_with_the_first(radius):
    xyz = cloud(700)
    for ball, distance in zip(PointTree(xyz).within(xyz[::7], radius, 8), cdist(xyz[::7], xyz), strict=True):
        inside = np.flatnonzero(distance < radius)[:8].tolist()
        assert ball.tolist() == inside + inside[:1] * (8 - len(inside))


@pytest.mark.parametrize("axes", [2, 3])
def test_neighbours_in_map_coordinates_keep_their_precision(axes):
    points, places = ((cloud(count) / 100 + np.array([5e5, 54e5, 0]))[:, :axes] for count in (700, 90))
    found, distance = nearest_points(points, places, 3)
    assert np.array_equal(found, cdist(places, points).argsort(1)[:, :3])
    assert distance == pytest.approx(np.sort(cdist(places, points))[:, :3], rel=1e-9)
    assert np.isinf(nearest_points(points[:2], places, 3)[1][:, 2]).all()
