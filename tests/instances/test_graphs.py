import numpy as np
import pytest
import torch
from scipy.sparse import coo_array, csgraph

from fewpoint.geometry.graphs import components, edges_of, nearest_source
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
