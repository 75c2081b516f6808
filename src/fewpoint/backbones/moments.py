"""The default backbone: moment features and the encoder's output, into a light classifier."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np
from torch import nn

from fewpoint.core import progress
from fewpoint.core.labels import ScanLabels
from fewpoint.core.settings import Settings
from fewpoint.data.labelled_tiles import LabelledTiles, hold
from fewpoint.data.plan import Plan
from fewpoint.data.scene import Posterior, Scene, Tile
from fewpoint.data.tiling import TiledScene
from fewpoint.geometry.grid import View
from fewpoint.instances.extent import marked_radii, typical_radius
from fewpoint.instances.fine_tuning import fine_tune
from fewpoint.instances.pseudo_masks import given_masks, grown_masks, is_sparse, labels_in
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
    if scenes.has_objects:
        plan = replace(plan, marked_radii=marked_radii(scenes, plan))
    if not plan.learns_objects:
        return replace(plan, networks=perceptrons.NETWORKS * perceptrons.are_many(scenes.places))
    radius = typical_radius(scenes, plan)
    voxel = float(np.clip(radius / _VOXELS_PER_RADIUS, _FINEST * plan.spacing, plan.voxel))
    return replace(
        plan, object_radius=radius, voxel=voxel, networks=perceptrons.NETWORKS, first_encoder=False
    )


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
    if plan.learns_objects:
        return _fine_tuned(scenes, plan, settings)
    scans = scans or TrainingScans.of(
        scenes.scenes, features.shipped_encoder(plan, settings.device), settings
    )
    return _classifier(scans, scenes.labels_by_scene(), plan, settings)


def masks(scenes: LabelledTiles, settings: Settings) -> tuple[list[Scene], bool]:
    """The scenes to learn objects from, and whether any clicks were grown for that, with this backbone."""
    held = hold(scenes, settings.seed)
    plan = replace(scenes.plan, backbone="moments", learns_objects=False)
    found = [given_masks(scene, plan) for scene in held]
    if sparse := [number for number, scene in enumerate(held) if is_sparse(scene)]:
        plan = sized(scenes, plan, settings)
        network = train(scenes, plan, replace(settings, epochs=None))[0]
        for done, number in enumerate(sparse, 1):
            found[number] = grown_masks(held[number], plan, partial(infer, network, plan))
            progress.report("Growing clicks", done, len(sparse))
    return found, bool(sparse)


def halo(plan: Plan) -> float:
    return features.halo(plan)


def infer(network: nn.Module, plan: Plan, tile: Tile) -> Posterior:
    classifier = Classifier(network)

    def classify(rows: np.ndarray, part: slice) -> np.ndarray:
        positions = tile.xyz.take(tile.asked[part], 0) / plan.voxel if tile.at_home else None
        return classifier.probabilities(classifier.embed(rows), positions)

    table = features.TileFeatures(tile, plan, View(), features.encoder_of(network))
    return Posterior(table.map(classify), separate=separator(network, plan, tile, table))


def _classifier(
    scans: TrainingScans, labels: Iterable[ScanLabels], plan: Plan, settings: Settings
) -> tuple[nn.Module, Estimate | None]:
    data = scans.training_set(labels, plan.classes)
    with torch_threads(1):  # the matrices are too small to share
        network, estimate = (
            perceptrons.train_perceptrons(data, plan, settings)
            if plan.networks
            else KernelTrainer(data, len(plan.classes), settings).learn()
        )
    return assembled(network, scans.encoder, plan, settings.device), estimate


def _fine_tuned(scenes: LabelledTiles, plan: Plan, settings: Settings) -> tuple[nn.Module, Estimate | None]:
    """The classifier reads the fine-tuned encoder, and learns from the same masks."""
    found, grown = masks(scenes, settings)
    encoder = Encoder.pretrained().to(pick_device(settings.device))
    fine_tune(encoder, found, plan, settings)
    scans = TrainingScans.of([TiledScene(scene.store, plan) for scene in scenes.scenes], encoder, settings)
    labels = labels_in(found, plan, len(scenes.scenes)) if grown else scenes.labels_by_scene()
    network, estimate = _classifier(scans, labels, plan, replace(settings, epochs=None))
    return network, None if grown else estimate  # grown labels cannot tell how right they are
