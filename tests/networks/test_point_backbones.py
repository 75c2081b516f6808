import copy
from contextlib import nullcontext

import numpy as np
import pytest
import torch
from networks import literal_points as literal

from fewpoint.networks.points import Architecture, Graph
from fewpoint.networks.points.dgcnn import EdgeConvolution, feature_neighbours
from fewpoint.networks.points.edges import plain_pool_edges, pool_edges
from fewpoint.networks.points.layers import BallLayer
from fewpoint.recipes.recipe import RECIPES
from fewpoint.training.devices import to_device

BACKBONES = ["pointnet", "pointnet++", "dgcnn", "pointnext"]


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def small(backbone):
    return Architecture(backbone=backbone, width=8, blocks=(1, 2, 3), neighbours=8, radius=0.2).build(4)


def assert_same_function(module, ours, theirs):
    """In training, in its gradients, and then in evaluation, with batch norm scales of both signs."""
    for name, parameter in module.named_parameters():
        if "norm" in name:
            torch.nn.init.normal_(parameter)
    twin = copy.deepcopy(module)
    got, expected = ours(module), theirs(twin)
    torch.testing.assert_close(got, expected, atol=1e-3, rtol=1e-3)
    direction = torch.randn_like(got)
    gradients = torch.autograd.grad(got, list(module.parameters()), direction)
    references = torch.autograd.grad(expected, list(twin.parameters()), direction)
    gradient, reference = (torch.cat([g.flatten() for g in side]) for side in (gradients, references))
    assert (gradient - reference).norm() < 2e-3 * reference.norm()
    torch.testing.assert_close(ours(module.eval()), theirs(twin.eval()), atol=1e-4, rtol=1e-3)


def test_pointnext_l_has_the_published_size():
    network = RECIPES["aadnet-s3dis"].method.build(channels=3, classes=13)
    assert sum(p.numel() for p in network.parameters()) == pytest.approx(7.125e6, abs=1000)


def test_pointnext_is_the_literal_network():
    xyz, features = torch.rand(400, 3), torch.randn(400, 4)
    assert_same_function(
        small("pointnext"),
        lambda network: network(features, network.connect(xyz.numpy())),
        lambda network: literal.pointnext(network, features, xyz),
    )


def test_a_deep_set_abstraction_is_the_literal_layer():
    xyz, features, edges = (
        torch.rand(60, 3),
        torch.randn(60, 4),
        torch.randint(60, (15, 6), dtype=torch.int32),
    )
    assert_same_function(
        BallLayer(4, [8, 8, 16], 0.3),
        lambda layer: layer(features, xyz, xyz[:15], edges),
        lambda layer: literal.set_abstraction(layer, features, xyz, xyz[:15], edges),
    )


@pytest.mark.parametrize("widths", [[8], [8, 8]])
def test_an_edge_convolution_is_the_literal_layer(widths):
    features, edges = torch.randn(60, 4), torch.randint(60, (60, 6), dtype=torch.int32)
    own = features[:, None].expand(-1, 6, -1)
    assert_same_function(
        EdgeConvolution(4, widths),
        lambda layer: layer(features, edges),
        lambda layer: literal.edge_mlp(layer, torch.cat([features[edges] - own, own], -1)),
    )


def test_the_fused_pool_agrees_with_the_one_for_other_devices():
    sent, own = (torch.randn(rows, 70, dtype=torch.float64, requires_grad=True) for rows in (50, 20))
    edges = torch.randint(50, (20, 9), dtype=torch.int32)
    got, expected = pool_edges(sent, own, edges), plain_pool_edges(sent, own, edges)
    torch.testing.assert_close(got, expected)
    directions = [torch.randn_like(part) for part in got]
    torch.testing.assert_close(
        *(torch.autograd.grad(side, (sent, own), directions) for side in (got, expected))
    )


def test_feature_neighbours_are_the_nearest_within_each_sample():
    features = torch.randn(70, 16)
    distance = torch.cdist(features, features) + 1e3 * (
        1 - torch.block_diag(torch.ones(30, 30), torch.ones(40, 40))
    )
    expected = distance.topk(5, largest=False).indices.sort(1).values
    assert torch.equal(feature_neighbours(features, (30, 40), 5).sort(1).values.long(), expected)


@pytest.mark.parametrize("backbone", BACKBONES)
def test_samples_in_a_batch_do_not_see_each_other(backbone):
    network, sizes = small(backbone).eval(), [200, 1, 37]
    graphs, features = [network.connect(torch.rand(n, 3).numpy()) for n in sizes], torch.randn(238, 4)
    alone = torch.cat(list(map(network, features.split(sizes), graphs)))
    torch.testing.assert_close(network(features, Graph.join(graphs)), alone)


@pytest.mark.parametrize("backbone", BACKBONES)
@pytest.mark.parametrize("count", [1, 3, 50])
def test_tiny_samples_of_duplicates_train_without_nan(backbone, count):
    network = small(backbone)
    network(torch.ones(count, 4), network.connect(np.zeros((count, 3)))).sum().backward()
    assert all(p.grad.isfinite().all() for p in network.parameters())


@pytest.mark.parametrize("backbone", BACKBONES)
def test_mixed_precision_stays_close(backbone):
    network, features = small(backbone).eval(), torch.randn(300, 4)
    graph = network.connect(torch.rand(300, 3).numpy() + 100)
    with torch.autocast("cpu", torch.bfloat16):
        mixed = network(features, graph)
    mixed.sum().backward()
    full = network(features, graph)
    assert (mixed - full).norm() < 0.1 * full.norm()


@pytest.mark.parametrize("backbone", BACKBONES)
def test_a_step_on_another_device_leaves_no_tensor_behind(backbone, monkeypatch):
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())  # which knows no "meta" device
    network = small(backbone).to("meta")
    graph = to_device(network.connect(torch.rand(100, 3).numpy()), torch.device("meta"))
    network(torch.randn(100, 4, device="meta"), graph).sum().backward()
    assert all(p.grad.is_meta for p in network.parameters())
