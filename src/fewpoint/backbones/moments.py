"""The default backbone: moment features and the encoder's output, into a light classifier."""

from dataclasses import replace
from functools import partial

import numpy as np
from torch import nn

from fewpoint.core import progress
from fewpoint.core.settings import Settings
from fewpoint.data.labelled_tiles import LabelledTiles, hold
from fewpoint.data.plan import Plan
from fewpoint.data.scene import Posterior, Scene, Tile
from fewpoint.geometry.grid import View
from fewpoint.instances.extent import marked_radii, typical_radius
from fewpoint.instances.fine_tuning import fine_tune
from fewpoint.instances.pseudo_masks import given_masks, grown_masks, is_sparse
from fewpoint.instances.tile_objects import separator
from fewpoint.networks.encoder import Encoded, Encoder
from fewpoint.networks.first_encoder import FirstEncoder
from fewpoint.networks.kernel_classifier import KernelClassifier
from fewpoint.semantic import features, perceptrons
from fewpoint.semantic.classifying import Classifier
from fewpoint.semantic.estimate import Estimate
from fewpoint.semantic.learner import KernelTrainer
from fewpoint.semantic.training_set import TrainingScans
from fewpoint.training.devices import pick_device, torch_threads

_VOXELS_PER_RADIUS, _FINEST = 9, 0.7  # of a fine-tuned encoder; the second in point spacings


def sized(scenes: LabelledTiles, plan: Plan, settings: Settings) -> Plan:
    plan = replace(plan, networks=perceptrons.NETWORKS * perceptrons.are_many(scenes.places))
    if scenes.has_objects:
        plan = replace(plan, marked_radii=marked_radii(scenes, plan))
    if plan.learns_objects:
        radius = typical_radius(scenes, plan)
        voxel = float(np.clip(radius / _VOXELS_PER_RADIUS, _FINEST * plan.spacing, plan.voxel))
        plan = replace(plan, object_radius=radius, object_voxel=voxel)
    return plan


def build(plan: Plan) -> nn.Module:
    width = features.feature_width(plan)
    network = (
        perceptrons.untrained(width, plan)
        if plan.networks
        else KernelClassifier.untrained(width, len(plan.classes))
    )
    encoder = (FirstEncoder() if plan.first_encoder else Encoder()) if plan.encoder else None
    return assembled(network, encoder, plan, "cpu")


def assembled(network: nn.Module, encoder: nn.Module | None, plan: Plan, device: str) -> nn.Module:
    """The classifier with the encoders that its plan calls for."""
    for_objects = Encoder.pretrained().to(pick_device(device)) if plan.has_object_encoder else None
    return Encoded(encoder, network, for_objects) if encoder or for_objects else network


def train(
    scenes: LabelledTiles, plan: Plan, settings: Settings, scans: TrainingScans | None = None
) -> tuple[nn.Module, Estimate | None]:
    scans = scans or TrainingScans.of(
        scenes.scenes, features.shipped_encoder(plan, settings.device), settings
    )
    data = scans.training_set(scenes.labels_by_scene(), plan.classes)
    for_classes = replace(settings, epochs=None) if plan.learns_objects else settings
    with torch_threads(1):  # the matrices are too small to share
        classifier, estimate = (
            perceptrons.train_perceptrons(data, plan, for_classes)
            if plan.networks
            else KernelTrainer(data, len(plan.classes), for_classes).learn()
        )
    network = assembled(classifier, scans.encoder, plan, settings.device)
    if plan.learns_objects:
        assert isinstance(network, Encoded) and network.object_encoder
        fine_tune(network.object_encoder, masks(scenes, plan, settings, network), plan, settings)
    return network, estimate


def masks(
    scenes: LabelledTiles, plan: Plan, settings: Settings, network: nn.Module | None = None
) -> list[Scene]:
    """The scenes to learn objects from. Clicks are grown by this backbone's `network`, or by a new one."""
    held = hold(scenes, settings.seed)
    plan = replace(plan, backbone="moments", object_voxel=0.0)
    if network is None and any(map(is_sparse, held)):
        plan = sized(scenes, replace(plan, learns_objects=False), settings)
        network = train(scenes, plan, replace(settings, epochs=None))[0]
    found = []
    for scene in held:
        if network is not None and is_sparse(scene):
            found.append(grown_masks(scene, plan, partial(infer, network, plan)))
        else:
            found.append(given_masks(scene, plan))
        progress.report("Growing clicks", len(found), len(held))
    return found


def halo(plan: Plan) -> float:
    return features.halo(plan)


def infer(network: nn.Module, plan: Plan, tile: Tile) -> Posterior:
    classifier = Classifier(network)

    def classify(rows: np.ndarray, part: slice) -> np.ndarray:
        positions = tile.xyz.take(tile.asked[part], 0) / plan.voxel if tile.at_home else None
        return classifier.probabilities(classifier.embed(rows), positions)

    table = features.TileFeatures(tile, plan, View(), features.encoder_of(network))
    return Posterior(table.map(classify), separate=separator(network, plan, tile, table))
