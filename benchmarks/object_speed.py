"""`propagate`, `mean_shift` and the fused gather-and-max, each beside its literal version."""

import time

import numpy as np
import torch
from papers_speed import seconds
from sklearn.cluster import MeanShift
from sklearn.metrics import adjusted_rand_score

from fewpoint.geometry.grid import View
from fewpoint.instances.examples import pyramid_of
from fewpoint.methods import mean_shift, propagate
from fewpoint.methods.discriminative import BANDWIDTH
from fewpoint.networks.encoder import Encoder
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
    """The encoder's centres and instance embeddings, at 4,096 points on the objects of a simulated scan."""
    scan, encoder = simulate_scan(seed=1, size=40), Encoder.pretrained()
    asked = np.random.default_rng(0).choice(np.flatnonzero(scan.fields["instance"]), 4096, replace=False)
    pyramid = pyramid_of(scan.xyz, asked, 0.4, View())
    with torch.no_grad():
        voxels, rows = encoder.read(pyramid)
        cues = encoder.objects(voxels[rows])
    centres = torch.from_numpy(pyramid.position[asked]).float() + cues.offset
    return torch.cat([centres / 10, cues.instance], 1)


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
