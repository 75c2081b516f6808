"""`propagate`, `mean_shift` and the fused gather-and-max, each beside its literal version."""

import time

import numpy as np
import torch
from papers_speed import seconds
from sklearn.cluster import MeanShift
from sklearn.metrics import adjusted_rand_score

import fewpoint
from fewpoint.backbones.mixing.nodes import make_nodes, pick_nodes
from fewpoint.geometry.grid import View
from fewpoint.methods import mean_shift, propagate
from fewpoint.methods.discriminative import BANDWIDTH
from fewpoint.networks.gather_max import gather_max
from fewpoint.simulation import simulate_scan


def by_inverse(embeddings, seeds, alpha=0.99):
    weights = torch.exp(-torch.cdist(embeddings, embeddings) / 2)
    scale = weights.sum(-1).rsqrt()
    spread = scale[..., :, None] * weights * scale[..., None, :]
    return torch.linalg.inv(torch.eye(seeds.shape[-2]) - alpha * spread) @ seeds


def compare(name, ours, literal, values, other):
    """Forward and backward, taking turns so that a busy spell slows both."""
    values.requires_grad_()
    steps = [
        lambda f=f: torch.autograd.grad(f(values, other).square().sum(), values) for f in (ours, literal)
    ]
    fast, slow = np.median([[seconds(step, 1) for step in steps] for _ in range(7)], axis=0)
    print(f"{name}: {1e3 * fast:.1f} ms against {1e3 * slow:.1f} ms, {slow / fast:.1f} times as fast")


def learned_embeddings():
    """The instance head's output at 4,096 points on the objects of a scan that it was not trained on."""
    taught, other = simulate_scan(seed=0, size=40), simulate_scan(seed=1, size=40)
    classes, ids = taught.fields["classification"], taught.fields["instance"]
    model = fewpoint.train(taught.xyz, classes, instance_field=ids, epochs=8)
    kept = pick_nodes(other.xyz, model.plan, View())[0]
    (nodes,) = make_nodes(other.xyz, np.zeros((len(other), 0), np.float32), [kept], model.plan, View())
    features, levels, position = nodes.inputs(model.plan)
    with torch.no_grad():
        embeddings = model.network.cpu()(features, levels, position=position).instance
    on_objects = np.flatnonzero(other.fields["instance"][kept])
    return embeddings[np.random.default_rng(0).choice(on_objects, 4096, replace=False)]


def main():
    torch.manual_seed(0)
    seeds = torch.nn.functional.one_hot(torch.randint(32, (4, 1024))).float()
    compare("propagate, 4 × 1,024 × 160", propagate, by_inverse, torch.randn(4, 1024, 160) / 4, seeds)
    neighbours = (torch.arange(4096)[:, None] + torch.randint(-64, 64, (4096, 12))) % 4096
    compare(
        "gather_max, 4,096 × 12 × 48",
        gather_max,
        lambda x, n: x[n].max(1).values,
        torch.randn(4096, 48),
        neighbours,
    )

    embeddings = learned_embeddings()
    start = time.perf_counter()
    wanted = MeanShift(bandwidth=BANDWIDTH).fit_predict(embeddings.numpy())
    slow, fast = time.perf_counter() - start, seconds(lambda: mean_shift(embeddings, BANDWIDTH), 5)
    agreement = adjusted_rand_score(wanted, mean_shift(embeddings, BANDWIDTH))
    print(
        f"mean_shift, 4,096 learned embeddings in {wanted.max() + 1} clusters: {1e3 * fast:.1f} ms against "
        f"{slow:.1f} s, {slow / fast:.0f} times as fast, adjusted Rand index {agreement:.4f}"
    )


if __name__ == "__main__":
    main()
