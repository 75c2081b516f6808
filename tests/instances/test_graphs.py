import numpy as np
import pytest
import torch
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse import coo_array, csgraph
from scipy.spatial.distance import pdist
from sklearn.metrics import adjusted_rand_score

from fewpoint.geometry.agglomerate import Agglomeration
from fewpoint.geometry.graphs import components, edges_of, nearest_source
from fewpoint.geometry.hierarchy import build_hierarchy, local_shapes, node_pairs, pair_geometry, smoothness
from fewpoint.networks.gather_max import gather_max


def test_components_and_shortest_paths_are_scipys():
    rng = np.random.default_rng(0)
    edges = edges_of(
        np.where(rng.random((300, 2)) < 0.4, rng.integers(300, size=(300, 2)), np.arange(300)[:, None])
    )
    lengths, sources = rng.random(len(edges)), np.array([3, 50, 200])
    graph = coo_array((lengths, edges.T.astype(np.int32)), shape=(300, 300)).tocsr()
    np.testing.assert_array_equal(
        components(300, edges), csgraph.connected_components(graph, directed=False)[1]
    )
    far, _, nearest = csgraph.dijkstra(graph, False, sources, return_predecessors=True, min_only=True)
    source, distance = nearest_source(300, edges, lengths, sources)
    np.testing.assert_allclose(distance, far)
    np.testing.assert_array_equal(source, nearest.clip(-1))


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
    nodes, (pairs, level) = hierarchy[0], node_pairs(hierarchy)
    shapes = local_shapes(nodes.position, nodes.neighbours)
    np.testing.assert_allclose(shapes[u < -4, 12:18] - [0, 0, 1, 0, 0, 0], 0, atol=0.01)
    np.testing.assert_allclose(shapes[u > 4, 12:18] - [1, 0, 0, 0, 0, 0], 0, atol=0.01)
    cues = pair_geometry(nodes.position, shapes, u[:, None] * 0, pairs)
    np.testing.assert_allclose(
        cues, pair_geometry(nodes.position, shapes, u[:, None] * 0, pairs[:, ::-1]), atol=1e-6
    )
    assert smoothness(cues)[(u[pairs] > 4).all(1)].min() > 0.99
    assert smoothness(cues)[(u[pairs].min(1) < -2) & (u[pairs].max(1) > 2)].max() < 0.2
    assert set(level) == {0, 1, 2}


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=["fused", "plain"])
def test_gather_max_and_its_gradient_are_torchs(dtype):
    rng = np.random.default_rng(0)
    values = torch.tensor(rng.normal(size=(37, 90)).T, dtype=dtype, requires_grad=True)
    neighbours = torch.from_numpy(rng.integers(90, size=(50, 12)))
    probe = torch.tensor(rng.normal(size=(50, 37)), dtype=dtype)
    got, wanted = gather_max(values, neighbours), values[neighbours].amax(1)
    assert torch.equal(got, wanted)
    torch.testing.assert_close(*(torch.autograd.grad(result, values, probe) for result in (got, wanted)))
    with pytest.raises(IndexError):
        gather_max(values, neighbours + 90)
