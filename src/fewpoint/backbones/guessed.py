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
from fewpoint.semantic.features import shipped_encoder
from fewpoint.semantic.first_guess import FirstGuess
from fewpoint.semantic.training_set import TrainingScans
from fewpoint.training.devices import torch_threads


def planned(
    guess: FirstGuess, stores: Sequence[PointStore], measured: Plan, labels: Labels, settings: Settings
) -> LabelledTiles:
    """The labelled tiles, whose plan is the whole one."""
    if settings.backbone not in (None, "moments") or settings.self_prediction:
        option = "--self-prediction" if settings.self_prediction else f"--backbone {settings.backbone}"
        raise FewpointError(
            f"{option} needs labels of every class, and cannot find one alone, add one or go on from a "
            "model. Leave it out."
        )
    every = replace(labels, names=ClassTable(guess.classes | labels.names))
    plan = replace(with_labels(measured, every, settings), first_encoder=False)
    if guess.plan and settings.objects is None:
        plan = replace(plan, object_classes=tuple(sorted({*plan.object_classes, *guess.plan.object_classes})))
    tiles = LabelledTiles(stores, labels, plan)
    plan = replace(moments.sized(tiles, plan, settings), networks=0)
    if guess.plan:
        plan = replace(plan, marked_radii=_radii(guess.plan, plan, stores[0]))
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
    return moments.assembled(classifier, scans.encoder, plan, settings.device)


def _radii(earlier: Plan, plan: Plan, store: PointStore) -> tuple[float, ...]:
    """The sizes of objects that a saved model knew hold, unless the labels tell anew."""
    known, own = (dict(zip(each.object_classes, each.marked_radii, strict=False)) for each in (earlier, plan))
    scale = unit_scale(store, earlier.metres_per_unit)
    return tuple(own.get(code) or known.get(code, 0.0) / scale for code in plan.object_classes)
