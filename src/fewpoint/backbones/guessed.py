"""The default backbone, where a first guess fills in for the classes that the labels leave out."""

from collections.abc import Sequence
from dataclasses import replace

from torch import nn

from fewpoint.backbones import moments
from fewpoint.core.classes import ClassTable
from fewpoint.core.errors import FewpointError
from fewpoint.core.labels import Labels
from fewpoint.core.settings import Settings
from fewpoint.data.labelled_tiles import LabelledTiles
from fewpoint.data.measuring import with_labels
from fewpoint.data.plan import Plan
from fewpoint.data.store import PointStore
from fewpoint.data.tiling import unit_scale
from fewpoint.instances.fine_tuning import fine_tune
from fewpoint.networks.encoder import Encoded
from fewpoint.semantic.features import shipped_encoder
from fewpoint.semantic.first_guess import FirstGuess
from fewpoint.semantic.training_set import TrainingScans
from fewpoint.training.devices import torch_threads


def planned(
    guess: FirstGuess,
    stores: Sequence[PointStore],
    measured: Plan,
    labels: Labels,
    settings: Settings,
    *,
    patient: bool = False,
) -> LabelledTiles:
    """The labelled tiles, whose plan is the whole one. `patient` is as for `with_labels`."""
    if settings.backbone not in (None, "moments", "mixing"):
        raise FewpointError(
            f"The {settings.backbone} backbone needs labels of every class, and cannot find one alone, "
            "add one or go on from a model. Leave out --backbone."
        )
    every = replace(labels, names=ClassTable(guess.classes | labels.names))
    plan = replace(with_labels(measured, every, settings, patient=patient), first_encoder=False)
    if guess.plan and settings.objects is None:
        plan = replace(plan, object_classes=tuple(sorted({*plan.object_classes, *guess.plan.object_classes})))
    tiles = LabelledTiles(stores, labels, plan)
    plan = replace(moments.sized(tiles, plan, settings), networks=0)
    if guess.plan and not plan.learns_objects:
        plan = _with_objects_of(guess.plan, plan, 1 / unit_scale(stores[0], guess.plan.metres_per_unit))
    tiles.plan = plan
    return tiles


def train(
    guess: FirstGuess, tiles: LabelledTiles, settings: Settings, scans: TrainingScans | None = None
) -> nn.Module:
    plan = tiles.plan
    scans = scans or TrainingScans.of(tiles.scenes, shipped_encoder(plan, settings.device), settings)
    data = scans.training_set(tiles.labels_by_scene(), plan.classes)
    with torch_threads(1):
        classifier = guess.learn(data, plan.classes, settings.seed)
    network = moments.assembled(classifier, scans.encoder, plan, settings.device)
    if plan.learns_objects:
        assert isinstance(network, Encoded) and network.object_encoder
        if guess.object_encoder:
            network.object_encoder.load_state_dict(guess.object_encoder.state_dict())
        if not guess.plan or settings.backbone == "mixing" or settings.self_prediction:
            fine_tune(network.object_encoder, moments.masks(tiles, plan, settings, network), plan, settings)
    return network


def _with_objects_of(earlier: Plan, plan: Plan, scale: float) -> Plan:
    """What a saved model knew of objects holds unless the labels tell anew. `scale` converts its unit."""
    known = dict(zip(earlier.object_classes, earlier.marked_radii, strict=False))
    own = dict(zip(plan.object_classes, plan.marked_radii, strict=False))
    radii = (own.get(code) or scale * known.get(code, 0.0) for code in plan.object_classes)
    plan = replace(plan, marked_radii=tuple(radii))
    if not (earlier.rates_objects and earlier.learns_objects and plan.object_classes):
        return plan
    radius, voxel = scale * earlier.object_radius, scale * earlier.object_voxel
    return replace(plan, learns_objects=True, object_radius=radius, object_voxel=voxel)
