"""AADNet's gradient analysis on a fully labelled scan: how far M labels' gradient is from that of all.

    python examples/gradient_analysis.py SCAN -o gradients.png

With uniform labels the error falls as 1/√M. With biased ones it stops at the bias Δ, unless each label is
weighted by p/p'. Since p' is unknown in practice, MDE weights by the entropy of the prediction instead.
"""

import argparse
import sys

import numpy as np
import torch
from matplotlib.figure import Figure

from fewpoint.core.errors import FewpointError
from fewpoint.geometry.features import describe
from fewpoint.geometry.grid import View
from fewpoint.geometry.neighbours import PointTree
from fewpoint.io import open_scan, read_labels
from fewpoint.recipes.sparse_labels import click_density
from fewpoint.training.optimiser import Schedule
from fewpoint.training.trainer import fit

COUNTS = [10, 30, 100, 300, 1000, 3000, 10_000, 30_000]
DRAWS = 40
POINTS = 100_000  # a random part of a larger scan stands for the whole


def labelled_points(path, pattern, rng):
    """The features and classes of labelled points, and the chance p' that a biased click falls on each."""
    scan = open_scan(path)
    truth = read_labels(scan, label_field="classification", unlabelled=0).scans[0]
    xyz = scan.read(()).xyz[truth.index]
    xyz, target = xyz - np.median(xyz, axis=0), np.unique(truth.classes, return_inverse=True)[1]
    spacing = np.sqrt(np.median(PointTree(xyz).nearest(xyz[::10], 5)[1][:, 4]))
    asked = np.sort(rng.permutation(len(xyz))[:POINTS])
    features = describe(xyz, np.zeros((len(xyz), 0), np.float32), asked, spacing, 7, View())
    features = (features - features.mean(0)) / (features.std(0) + 0.05)
    density = click_density(pattern, xyz, target, rng)[asked]
    return torch.from_numpy(features), torch.from_numpy(target[asked]), density / density.sum()


def point_gradients(features, target, rng):
    """Each point's gradient in the last layer of a partly trained network, and its prediction's entropy."""
    torch.manual_seed(0)
    body = torch.nn.Sequential(torch.nn.Linear(features.shape[1], 32), torch.nn.ReLU())
    network = torch.nn.Sequential(body, torch.nn.Linear(32, int(target.max()) + 1))
    rows = rng.integers(len(target), size=500)
    fit(
        network,
        lambda step: (features[rows], target[rows]),
        lambda model, batch, epoch: torch.nn.functional.cross_entropy(model(batch[0]), batch[1]),
        Schedule(epochs=1, steps_per_epoch=30, lr=0.005),
        device="cpu",
    )
    with torch.no_grad():
        prediction = torch.distributions.Categorical(logits=network(features))
        miss = prediction.probs - torch.nn.functional.one_hot(target)
        return (miss[:, :, None] * body(features)[:, None]).flatten(1).numpy(), prediction.entropy().numpy()


def errors(gradients, entropy, density, rng):
    """For each weighting, the root mean square error at each count, relative to that of one uniform label."""
    full = gradients.mean(0, dtype=np.float64)
    scale = np.sqrt(gradients.var(0, dtype=np.float64).sum())
    weightings = {"no weights": np.ones(len(density)), "entropy": entropy, "ideal p/p'": 1 / density}
    table = {name: [] for name in weightings}
    for count in COUNTS:
        draws = rng.choice(len(density), (DRAWS, count), p=density)
        for name, weight in weightings.items():
            weight = np.float32(weight / (weight @ density))  # so that the expected weight of a label is 1
            misses = np.array([weight[rows] @ gradients[rows] / count - full for rows in draws])
            table[name].append(np.sqrt(np.square(misses).sum(1).mean()) / scale)
    return table


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scan", help="a scan with its true classes in `classification`")
    parser.add_argument("-o", "--output", default="gradients.png")
    parser.add_argument("--pattern", choices=["easy", "clustered", "viewpoints"], default="easy")
    options, rng = parser.parse_args(), np.random.default_rng(0)
    features, target, biased = labelled_points(options.scan, options.pattern, rng)
    gradients, entropy = point_gradients(features, target, rng)

    figure = Figure(figsize=(9, 3.8), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    densities = {"uniform": np.full(len(biased), 1 / len(biased)), options.pattern: biased}
    print(f"{'labels, M':26}", *(f"{count:7}" for count in COUNTS))
    for panel, (pattern, density) in zip(panels, densities.items(), strict=True):
        for (name, values), style in zip(
            errors(gradients, entropy, density, rng).items(), ["o-", "s-", "x--"], strict=True
        ):
            print(f"{f'{pattern}, {name}':26}", *(f"{value:7.3f}" for value in values))
            panel.loglog(COUNTS, values, style, label=name)
        panel.loglog(COUNTS, np.power(COUNTS, -0.5), ":", color="grey", label="1/√M")
        panel.set(title=f"Labels: {pattern}", xlabel="Number of labels, M")
    panels[0].set_ylabel("Error of the gradient")
    panels[0].legend()
    figure.savefig(options.output, dpi=110)


if __name__ == "__main__":
    try:
        main()
    except FewpointError as error:
        sys.exit(str(error))
