from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.special import expit, logit

from fewpoint.data.plan import Plan
from fewpoint.data.scene import Scene
from fewpoint.geometry.hierarchy import build_hierarchy, node_pairs
from fewpoint.instances.click_constraints import constrain
from fewpoint.instances.copy_paste import CopyPaste
from fewpoint.instances.extent import typical_extent
from fewpoint.instances.growing import settle, spread
from fewpoint.instances.masks import Masks
from fewpoint.instances.partition import AffinityGraph, partition

PLAN = Plan(classes={2: "ground", 64: "tile"}, spacing=1, voxel=1, levels=7, object_classes=(64,))
SPLITS = np.array([False, True])


def paving(border):
    """6 × 6 tiles of 12 × 12 nodes beside a strip of ground, with this affinity across their joints."""
    x, y = np.mgrid[-12:72, :72].reshape(2, -1)
    truth = np.where(x < 0, 0, x // 12 * 6 + y // 12 + 1)
    hierarchy = build_hierarchy(
        np.stack([x, y, 0 * x], 1) + np.random.default_rng(0).uniform(0.4, 0.6, (len(x), 3)), 3
    )
    (pairs, level), nodes = node_pairs(hierarchy), np.arange(len(x))
    affinity = np.where(np.equal(*truth[pairs.T]), 0.98, border)
    probabilities = np.eye(2, dtype=np.float32)[truth.clip(max=1)]
    return truth, AffinityGraph(probabilities, nodes, nodes, hierarchy[0].position, pairs, level, affinity)


def click(truth, objects, each=5):
    rng = np.random.default_rng(1)
    picks = np.concatenate(
        [rng.choice(np.flatnonzero(truth == i), each, replace=False) for i in [0, *objects]]
    )
    clicked = np.isin(np.arange(len(truth)), picks)
    return Masks(np.where(clicked, truth.clip(max=1), -1), np.where(clicked, truth, -1), np.ones(len(truth)))


def grow(graph, given, found=None):
    return settle([spread(graph, given, SPLITS, 5.0, found)], SPLITS)[0]


@pytest.mark.parametrize("each", [1, 5])
def test_clicks_on_every_object_grow_into_its_mask(each):
    truth, graph = paving(0.2)
    given = click(truth, range(1, 37), each)
    masks, clicked = grow(graph, given), given.target >= 0
    assert (masks.instance == truth).mean() > 0.95
    np.testing.assert_array_equal(masks.instance[clicked], truth[clicked])
    assert masks.weight[clicked].min() > masks.weight[~clicked].max()


@pytest.mark.parametrize(
    ("border", "most"), [(0.98, 0.1), (0.2, 0.02)], ids=["unseen borders", "seen borders"]
)
def test_unclicked_objects_are_not_taught_as_their_neighbours(border, most):
    truth, graph = paving(border)
    chosen = [1, 3, 5, 14, 16, 18, 25, 27, 29]
    masks = grow(graph, click(truth, chosen), truth if border < 0.5 else None)
    assert (masks.instance[(truth > 0) & ~np.isin(truth, chosen)] > 0).mean() < most
    assert (masks.instance == truth)[np.isin(truth, chosen)].mean() > 0.5


def test_a_click_with_no_id_on_an_object_class_leaves_its_object_open():
    scene = Scene(np.zeros((4, 3)), np.zeros((4, 0)), np.array([0, 1, 1, -1]), np.array([5, 0, 3, 0]))
    assert Masks.given(scene, PLAN).instance.tolist() == [0, -1, 3, -1]


def test_noisy_affinities_still_give_the_objects_and_no_fragments():
    truth, graph = paving(0.2)
    noisy = expit(logit(graph.affinity) + np.random.default_rng(0).normal(0, 1.5, len(graph.pairs)))
    ids = partition(replace(graph, affinity=noisy), np.array([0, 144]), 0.85)
    assert len(np.unique(np.stack([truth, ids]), axis=1).T) == len(np.unique(ids)) == 37
    assert not ids[truth == 0].any()


@pytest.mark.parametrize(("gap", "joined"), [(3, True), (9, False)])
def test_a_crumb_with_no_pairs_joins_an_object_nearby_or_is_none(gap, joined):
    truth, graph = paving(0.2)
    fragment = np.flatnonzero(truth == 36)[-9:-3]
    graph.position[fragment, 0] += gap - 1
    kept = np.equal(*np.isin(graph.pairs, fragment).T)
    graph = replace(graph, pairs=graph.pairs[kept], affinity=graph.affinity[kept])
    ids = partition(graph, np.array([0, 144]), 0.95)
    assert set(ids[fragment]) == {ids[truth == 36][0] * joined}


def test_clicks_split_and_join_found_objects_but_a_stray_one_claims_no_neighbour():
    truth, graph = paving(0.2)
    clicks = click(truth, [1, 2, 10, 30, 20]).instance.clip(0)
    clicks[clicks == 30] = 10
    clicks[np.flatnonzero(truth == 26)[5]] = 20  # on the edge that tile 26 shares with tile 20
    ids = constrain(graph, np.where(truth == 2, 1, truth), clicks)
    for tile, wanted in {1: 1, 2: 2, 10: 10, 30: 10, 20: 20}.items():
        assert (ids[truth == tile] == wanted).mean() > 0.9
    assert (ids[truth == 26] == 20).sum() == 1
    assert len(np.unique(ids)) == 36  # none, and 36 tiles of which two are one


@pytest.mark.parametrize(
    ("spreads", "flatten"), [((1, 1, 6), 0.25), ((1, 1, 1), 1.0)], ids=["trees", "balls"]
)
def test_heights_are_flattened_only_for_tall_objects_side_by_side(spreads, flatten):
    owner = np.arange(100).repeat(30)
    xyz = (
        np.random.default_rng(0).normal(size=(3000, 3)) * spreads
        + 4 * np.c_[owner // 10, owner % 10, 0 * owner]
    )
    extent = typical_extent([Scene(xyz, xyz[:, :0], np.ones(3000, int), owner + 1)], PLAN)
    assert extent.flatten == flatten
    assert extent.radius == pytest.approx(np.linalg.norm(np.multiply(spreads, [1, 1, flatten])), rel=0.1)


def test_crowding_adds_copies_that_touch_other_objects_without_entering_them():
    ball = np.random.default_rng(0).normal(size=(4000, 3))
    ball *= 6 / np.linalg.norm(ball, axis=1, keepdims=True)
    xyz, ids = np.r_[ball, ball + np.array([40, 0, 0])], np.repeat([1, 2], 4000)
    scene = Scene(xyz, xyz[:, :0], np.ones(8000, int), ids)
    plan = replace(PLAN, node_voxel=1, object_radius=6)
    crowded, masks = CopyPaste([scene], [Masks.given(scene, plan)], plan).apply(0, np.random.default_rng(0))
    np.testing.assert_array_equal(crowded.xyz[:8000], xyz)
    assert masks.instance.max() > 4
    for copy in range(3, masks.instance.max() + 1):
        own = crowded.xyz[masks.instance == copy]
        assert KDTree(crowded.xyz[masks.instance < copy]).query(own)[0].min() < 2.5
        for other in range(1, copy):
            points = crowded.xyz[masks.instance == other]
            radius = np.linalg.norm(points - points.mean(0), axis=1).mean()
            assert (np.linalg.norm(own - points.mean(0), axis=1) < radius - 1).mean() < 0.1
