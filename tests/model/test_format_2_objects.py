"""The parts that only the object models of format 2 use."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import pdist
from scipy.special import expit, logit
from sklearn.metrics import adjusted_rand_score

from fewpoint.backbones.mixing.agglomerate import Agglomeration
from fewpoint.backbones.mixing.hierarchy import build_hierarchy, local_shapes, node_pairs, pair_geometry
from fewpoint.backbones.mixing.partition import AffinityGraph, partition


def paving(border):
    """6 × 6 tiles of 12 × 12 nodes beside a strip of ground, with this affinity across their joints."""
    x, y = np.mgrid[-12:72, :72].reshape(2, -1)
    truth = np.where(x < 0, 0, x // 12 * 6 + y // 12 + 1)
    hierarchy = build_hierarchy(
        np.stack([x, y, 0 * x], 1) + np.random.default_rng(0).uniform(0.4, 0.6, (len(x), 3)), 3
    )
    pairs, nodes = node_pairs(hierarchy), np.arange(len(x))
    affinity = np.where(np.equal(*truth[pairs.T]), 0.98, border)
    probabilities = np.eye(2, dtype=np.float32)[truth.clip(max=1)]
    return truth, AffinityGraph(probabilities, nodes, nodes, hierarchy[0].position, pairs, affinity)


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


def test_agglomeration_follows_average_linkage():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(200, 4)) * 0.35 + rng.normal(size=(8, 4)).repeat(25, 0) * 1.5
    affinity = np.exp(-(pdist(points) ** 2) / 2)
    clusters = Agglomeration(200, np.stack(np.triu_indices(200, 1), 1), affinity)
    clusters.merge_above(0.3)
    assert (
        adjusted_rand_score(fcluster(linkage(1 - affinity, "average"), 0.7, "distance"), clusters.cluster)
        > 0.95
    )


@pytest.mark.parametrize(("contact", "count"), [(0, 1), (1, 2)])
def test_one_stray_edge_is_not_contact_enough(contact, count):
    clique = np.stack(np.triu_indices(30, 1), 1)
    edges = np.r_[clique, clique + 30, [[0, 30]]]
    clusters = Agglomeration(60, edges, np.r_[np.ones(len(edges) - 1), 0.8])
    clusters.merge_above(0.5, contact=contact)
    assert clusters.cluster.max() + 1 == count


def test_a_folded_sheet_has_its_normals_and_a_border_along_the_fold():
    u, v = np.mgrid[-15:16, :20].reshape(2, -1) + np.random.default_rng(0).uniform(-0.1, 0.1, (2, 620))
    hierarchy = build_hierarchy(np.stack([np.minimum(u, 0), v, np.maximum(u, 0)], 1), 3)
    nodes, pairs = hierarchy[0], node_pairs(hierarchy)
    shapes = local_shapes(nodes.position, nodes.neighbours)
    np.testing.assert_allclose(shapes[u < -4, 12:18] - [0, 0, 1, 0, 0, 0], 0, atol=0.01)
    np.testing.assert_allclose(shapes[u > 4, 12:18] - [1, 0, 0, 0, 0, 0], 0, atol=0.01)
    cues = pair_geometry(nodes.position, shapes, u[:, None] * 0, pairs)
    np.testing.assert_allclose(
        cues, pair_geometry(nodes.position, shapes, u[:, None] * 0, pairs[:, ::-1]), atol=1e-6
    )
    assert cues[(u[pairs] > 4).all(1), 2].max() < 0.01
    assert cues[(u[pairs].min(1) < -2) & (u[pairs].max(1) > 2), 2].min() > 0.8
