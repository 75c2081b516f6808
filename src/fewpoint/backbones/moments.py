"""The default backbone: moment features and the encoder's output, into a light classifier."""

from dataclasses import replace

import numpy as np
from torch import nn

from fewpoint.core.settings import Settings
from fewpoint.data.labelled_tiles import LabelledTiles
from fewpoint.data.plan import Plan
from fewpoint.data.scene import Posterior, Tile
from fewpoint.geometry.grid import View
from fewpoint.geometry.kernels import thread_map
from fewpoint.networks.encoder import Encoded, Encoder
from fewpoint.networks.kernel_classifier import KernelClassifier
from fewpoint.networks.rowwise import CPU_ROWS
from fewpoint.semantic import features, perceptrons
from fewpoint.semantic.classifying import Classifier
from fewpoint.semantic.estimate import Estimate
from fewpoint.semantic.learner import KernelTrainer
from fewpoint.semantic.training_set import TrainingScans
from fewpoint.training.devices import torch_threads

_GPU_ROWS = 131_072


def sized(scenes: LabelledTiles, plan: Plan, settings: Settings) -> Plan:
    return replace(plan, networks=perceptrons.NETWORKS * perceptrons.are_many(scenes.places))


def build(plan: Plan) -> nn.Module:
    width = features.feature_width(plan)
    network = (
        perceptrons.untrained(width, plan)
        if plan.networks
        else KernelClassifier.untrained(width, len(plan.classes))
    )
    return Encoded(Encoder(), network) if plan.encoder else network


def train(
    scenes: LabelledTiles, plan: Plan, settings: Settings, scans: TrainingScans | None = None
) -> tuple[nn.Module, Estimate | None]:
    scans = scans or TrainingScans.of(
        scenes.scenes, features.shipped_encoder(plan, settings.device), settings
    )
    data = scans.training_set(scenes.labels_by_scene(), plan.classes)
    with torch_threads(1):  # the matrices are too small to share
        network, estimate = (
            perceptrons.train_perceptrons(data, plan, settings)
            if plan.networks
            else KernelTrainer(data, len(plan.classes), settings).learn()
        )
    return Encoded(scans.encoder, network) if scans.encoder else network, estimate


def halo(plan: Plan) -> float:
    return features.halo(plan)


def infer(network: nn.Module, plan: Plan, tile: Tile) -> Posterior:
    encoder, classifier = features.encoder_of(network), Classifier(network)
    table = features.TileFeatures(tile, plan, View(), encoder)
    size = _GPU_ROWS if encoder and not encoder.out.weight.is_cpu else CPU_ROWS
    out = np.empty((len(tile.asked), len(plan.classes)), np.float32)

    def fill(start: int) -> None:
        part = slice(start, start + size)
        positions = tile.xyz.take(tile.asked[part], 0) / plan.voxel if tile.at_home else None
        out[part] = classifier.probabilities(classifier.embed(table.read(part)), positions)

    with torch_threads(1):
        thread_map(fill, range(0, len(out), size))
    return Posterior(out)
