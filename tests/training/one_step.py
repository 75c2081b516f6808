"""Saves what training on a batch of two samples gives, alone or as one of torchrun's processes."""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from fewpoint.core.settings import SelfPrediction
from fewpoint.data.scene import Scene
from fewpoint.networks.points import Architecture
from fewpoint.training import distributed
from fewpoint.training.crops.learning import Batches, CropLoss, learn
from fewpoint.training.crops.method import CropMethod, Sampling
from fewpoint.training.optimiser import Optimisation, Schedule
from fewpoint.training.trainer import Term, fit

METHOD = CropMethod(
    architecture=Architecture(width=8, blocks=(1, 2, 2), neighbours=8, radius=0.2),
    sampling=Sampling(points=300, voxel=0.001),
    optimisation=Optimisation(epochs=100, lr=1),
    inputs=("xyz",),
    batch=2,
    loss="mde-at",
)


def scenes_with(label_counts):
    rng, scenes = np.random.default_rng(0), []
    for count in label_counts:
        target = np.where(np.arange(300) < count, rng.integers(3, size=300), -1)
        scenes.append(Scene(rng.random((300, 3)), np.zeros((300, 0)), target))
    return scenes


def gradients(label_counts):
    scenes = scenes_with(label_counts)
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


def trained(label_counts):
    """After three steps with batch norm at work, and with objects."""
    scenes = [replace(scene, instance=scene.target + 1) for scene in scenes_with(label_counts)]
    method = replace(
        METHOD,
        optimisation=Optimisation(epochs=3, lr=0.01, optimiser="sgd"),
        self_prediction=SelfPrediction(variant="none"),
    )
    return learn(scenes, [1, 1], method, classes=3, device="cpu").state_dict()


def all_cases():
    return [gradients(counts) for counts in [(3, 40), (0, 25), (0, 0)]], trained((0, 25))


if __name__ == "__main__":
    with distributed.process_group(torch.device("cpu")):
        torch.save(all_cases(), Path(sys.argv[1], f"{distributed.rank()}.pt"))
