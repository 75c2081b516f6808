"""PointNeXt-L's training step and a LaDS draw, each beside its literal version, on a simulated scan."""

import runpy
import time
from pathlib import Path

import numpy as np
import torch

from fewpoint.methods import LabelAwareSampler
from fewpoint.networks.points import PointNeXt
from fewpoint.simulation import simulate_scan
from fewpoint.training.optimiser import Optimiser, Schedule

POINTS, VOXEL = 24_000, 0.4


def seconds(function, repeats):
    """The median time of a call, after one to warm up."""
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return float(np.median(times[1:]))


def draw_by_sorting(xyz, labelled, rng):
    """LaDS with no index: sort the scene by voxel, pick in each, and sort the picks by distance."""
    cells = np.floor(xyz / VOXEL).astype(np.int64)
    cells -= cells.min(0)
    keys = np.ravel_multi_index(cells.T, cells.max(0) + 1)
    order = np.argsort(2 * keys + ~labelled + rng.random(len(xyz)))
    picks = order[np.diff(keys[order], prepend=-1) != 0]
    return picks[np.argsort(np.square(xyz[picks] - xyz[rng.choice(picks)]).sum(1))[:POINTS]]


def lads(xyz, rng):
    labelled = rng.random(len(xyz)) < 1e-4
    indexing = seconds(lambda: LabelAwareSampler(xyz, labelled, VOXEL).draw(POINTS, rng), 1)
    sampler = LabelAwareSampler(xyz, labelled, VOXEL)
    ours, plain = (
        seconds(lambda: sampler.draw(POINTS, rng), 50),
        seconds(lambda: draw_by_sorting(xyz, labelled, rng), 3),
    )
    print(f"LaDS, {POINTS:,} of {len(xyz):,}: {ours * 1e3:.2f} ms a draw after {indexing:.2f} s to index")
    print(f"  sorting each time: {plain * 1e3:.0f} ms, {plain / ours:.0f} times as long")
    for voxel in (0.2, 0.4, 0.8):
        sampler = LabelAwareSampler(xyz, labelled, voxel)
        aware, blind = (
            np.mean([labelled[sampler.draw(POINTS, seed, label_aware=switch)].mean() for seed in range(400)])
            for switch in (True, False)
        )
        print(
            f"  {len(xyz) / len(sampler):4.1f} points a voxel: "
            f"label rate {aware:.4%} against {blind:.4%}, {aware / blind:.1f} times"
        )


def pointnext(xyz, rng):
    literal = runpy.run_path(str(Path(__file__).parents[1] / "tests/networks/literal_points.py"))["pointnext"]
    xyz = xyz[rng.permutation(LabelAwareSampler(xyz, np.zeros(len(xyz), bool), VOXEL).draw(POINTS, rng))]
    xyz, features = np.float32(xyz - xyz.mean(0)), torch.randn(POINTS, 4)
    network, head = PointNeXt(4, radius=2.5 * VOXEL), torch.nn.Linear(32, 13)
    target = torch.randint(13, (POINTS,))
    optimiser = Optimiser(
        [*network.parameters(), *head.parameters()], Schedule(epochs=1, steps_per_epoch=1, lr=1e-3)
    )

    def step(forward):
        torch.nn.functional.cross_entropy(head(forward()), target).backward()
        optimiser.step(1e-3)

    ours = seconds(lambda: step(lambda: network(features, network.connect(xyz))), 5)
    plain = seconds(lambda: step(lambda: literal(network, features, torch.from_numpy(xyz))), 3)
    search = seconds(lambda: network.connect(xyz), 5)
    print(
        f"PointNeXt-L, one step: {ours:.3f} s ({POINTS / ours:,.0f} points a second), "
        f"{search:.3f} s of it in searches"
    )
    print(
        f"  literal: {plain:.3f} s ({POINTS / plain:,.0f} points a second), {plain / ours:.1f} times as long"
    )


if __name__ == "__main__":
    scan = simulate_scan(size=220).xyz[:1_000_000]
    lads(scan, np.random.default_rng(0))
    pointnext(scan, np.random.default_rng(0))
