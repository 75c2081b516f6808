"""The default backbone: moment features and the encoder's output, into a light classifier."""

from dataclasses import replace

import numpy as np
from torch import nn

from fewpoint.core.settings import Settings
from fewpoint.data.labelled_tiles import LabelledTiles
from fewpoint.data.plan import Plan
from fewpoint.data.scene import Posterior, Tile
from fewpoint.geometry.grid import View
from fewpoint.networks.encoder import Encoded, Encoder
from fewpoint.networks.first_encoder import FirstEncoder
from fewpoint.networks.kernel_classifier import KernelClassifier
from fewpoint.semantic import features, perceptrons
from fewpoint.semantic.classifying import Classifier
from fewpoint.semantic.estimate import Estimate
from fewpoint.semantic.learner import KernelTrainer
from fewpoint.semantic.training_set import TrainingScans
from fewpoint.training.devices import torch_threads


def sized(scenes: LabelledTiles, plan: Plan, settings: Settings) -> Plan:
    return replace(plan, networks=perceptrons.NETWORKS * perceptrons.are_many(scenes.places))


def build(plan: Plan) -> nn.Module:
    width = features.feature_width(plan)
    network = (
        perceptrons.untrained(width, plan)
        if plan.networks
        else KernelClassifier.untrained(width, len(plan.classes))
    )
    return Encoded(FirstEncoder() if plan.first_encoder else Encoder(), network) if plan.encoder else network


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
    classifier = Classifier(network)

    def classify(rows: np.ndarray, part: slice) -> np.ndarray:
        positions = tile.xyz.take(tile.asked[part], 0) / plan.voxel if tile.at_home else None
        return classifier.probabilities(classifier.embed(rows), positions)

    return Posterior(features.TileFeatures(tile, plan, View(), features.encoder_of(network)).map(classify))
