"""Saves the gradients of one step on a batch of two samples, alone or as one of torchrun's processes."""

import sys
from pathlib import Path

import numpy as np
import torch

from fewpoint.networks.points import Architecture
from fewpoint.pipeline import distributed
from fewpoint.pipeline.families.crops.learning import Batches, CropLoss
from fewpoint.pipeline.families.crops.method import CropMethod, Sampling
from fewpoint.pipeline.optimiser import Optimisation
from fewpoint.pipeline.scene import Scene
from fewpoint.pipeline.trainer import Schedule, Term, fit

METHOD = CropMethod(
    architecture=Architecture(width=8, blocks=(1, 2, 2), neighbours=8, radius=0.2),
    sampling=Sampling(points=300, voxel=0.001),
    optimisation=Optimisation(epochs=100, lr=1),
    inputs=("xyz",),
    batch=2,
    loss="mde-at",
)


def gradients(label_counts):
    rng, scenes = np.random.default_rng(0), []
    for count in label_counts:
        target = np.where(np.arange(300) < count, rng.integers(3, size=300), -1)
        scenes.append(Scene(rng.random((300, 3)), np.zeros((300, 0)), target))
    torch.manual_seed(0)
    network = METHOD.build(0, 3)
    before = torch.nn.utils.parameters_to_vector(network.parameters()).detach()

    def frozen_loss(model, batch, epoch):
        if (batch.target < 0).all():  # the hardest case for the others: the network is not even run
            return [Term(torch.zeros(()), 0)]
        return CropLoss(METHOD)(model.eval(), batch, epoch)

    one_plain_step = Schedule(epochs=1, steps_per_epoch=1, lr=1, optimiser="sgd")
    fit(network, Batches(scenes, [1, 1], METHOD, network, seed=0), frozen_loss, one_plain_step, device="cpu")
    return before - torch.nn.utils.parameters_to_vector(network.parameters()).detach()


def all_cases():
    return [gradients(counts) for counts in [(3, 40), (0, 25), (0, 0)]]


if __name__ == "__main__":
    with distributed.process_group(torch.device("cpu")):
        torch.save(all_cases(), Path(sys.argv[1], f"{distributed.rank()}.pt"))
