"""Measuring the training scans, to make the plan."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from fewpoint.core.classes import ClassKey, ClassTable
from fewpoint.core.errors import FewpointError
from fewpoint.core.labels import Labels
from fewpoint.core.settings import Settings
from fewpoint.data.channels import choose_channels
from fewpoint.data.plan import Plan
from fewpoint.data.spacing import neighbour_distances
from fewpoint.data.store import PointStore
from fewpoint.data.tiling import TiledScene, unit_scale
from fewpoint.geometry.features import LEVELS
from fewpoint.io import Scan
from fewpoint.io.feature_fields import choose_fields
from fewpoint.io.scan import in_turn

log = logging.getLogger(__name__)

FINEST, COARSEST = 1.4, 5.6  # the voxel, in spacings
MANY_OBJECTS, LABELS_OF_AN_OBJECT = 20, 3
_SEEDS = 256


def shared_fields(scans: Sequence[Scan], settings: Settings, exclude: Sequence[str] = ()) -> list[str]:
    """The fields that may become channels: those chosen, or the default ones that every scan has."""
    each = [choose_fields(scan, settings.fields, exclude) for scan in in_turn(scans)]
    shared = [name for name in each[0] if all(name in names for names in each)]
    if others := sorted({name for names in each for name in names} - set(shared)):
        log.info("Not used, since some scans lack them: %s.", ", ".join(others))
    return shared


def measure(stores: Sequence[PointStore], settings: Settings) -> Plan:
    """The default backbone's plan for these scans, still without classes."""
    unit = next((store.metres_per_unit for store in stores if store.metres_per_unit), None)
    seeds = max(16, _SEEDS // len(stores))
    each = {store: neighbour_distances(store, seeds) * unit_scale(store, unit) for store in stores}
    distances = np.concatenate(list(each.values()))
    if not len(distances):
        raise FewpointError(
            f"{stores[0].name} has no two usable points in different places, so there is nothing to learn "
            "from. Check how it was exported."
        )
    _compare_spacings({store: float(np.median(own)) for store, own in each.items() if len(own)})
    spacing = float(np.median(distances))
    plan = Plan(
        spacing=spacing,
        voxel=_voxel(stores, unit, spacing),
        levels=LEVELS,
        channels=choose_channels(stores[0].fields, [each for store in stores for each in store.summaries]),
        metres_per_unit=unit,
        encoder=settings.encoder is None or bool(settings.encoder),
        first_encoder=len(stores) > 1,
    )
    return replace(plan, landmarks=TiledScene(stores[0], plan).landmarks()) if len(stores) == 1 else plan


def with_labels(plan: Plan, labels: Labels, settings: Settings, *, patient: bool = False) -> Plan:
    """A measured plan with its classes and backbone, still without the backbone's own sizes.

    Whoever is `patient` gets an encoder that is fine-tuned on the labelled objects, if those are many.
    """
    with_ids = _classes_with_ids(labels)
    objects = with_ids if settings.objects is None else codes_of(settings.objects, labels.names)
    tunes = settings.self_prediction or (patient and plan.encoder and _many_objects(labels))
    chosen = settings.backbone or ("mixing" if tunes else "moments")
    learns = chosen != "moments" and not set(objects).isdisjoint(with_ids)
    backbone = "moments" if chosen == "mixing" else chosen
    settings.refuse_unused(backbone, learns_objects=learns)
    return replace(
        plan,
        classes=labels.names,
        backbone=backbone,
        encoder=plan.encoder and backbone == "moments",
        object_classes=objects,
        learns_objects=learns,
    )


def _compare_spacings(spacings: dict[PointStore, float]) -> None:
    finest, *_, coarsest = sorted([*spacings, *spacings], key=spacings.__getitem__)
    ratio = spacings[coarsest] / spacings[finest]
    fact = f"The points of {coarsest.name} are {ratio:,.0f} times as far apart as those of {finest.name}"
    if ratio > 20:
        raise FewpointError(
            f"{fact}, so no model can suit both. Bring them to one unit, or train on each alone."
        )
    if ratio > 3:
        log.warning("%s, so one model may suit neither. Check their units.", fact)


def _voxel(stores: Sequence[PointStore], unit: float | None, spacing: float) -> float:
    """Fine enough for detail, yet coarse enough for two top-level cells to span a dense scan's height."""
    heights, span = [], 2.0**LEVELS
    for store in stores:
        if len(store.sample):
            xyz = (store.sample - store.low.min(0)) * unit_scale(store, unit)
            cell = np.unique(
                np.floor(xyz[:, :2] / (span * FINEST * spacing)) @ [1, 2**26], return_inverse=True
            )[1]
            order = np.lexsort((xyz[:, 2], cell))
            z, counts = xyz[order, 2], np.bincount(cell)
            floors = z[np.cumsum(counts) - counts + counts // 20]  # not the very lowest: an outlier, maybe
            heights.append(z - floors[cell[order]])
    return float(
        np.clip(np.quantile(np.concatenate(heights), 0.95) / span, FINEST * spacing, COARSEST * spacing)
    )


def _many_objects(labels: Labels) -> bool:
    ids = (scan.instance[scan.instance > 0] for scan in labels.scans if scan.instance is not None)
    counts = (np.unique(own, return_counts=True)[1] for own in ids)
    return sum(len(each[each >= LABELS_OF_AN_OBJECT]) for each in counts) >= MANY_OBJECTS


def _classes_with_ids(labels: Labels) -> tuple[int, ...]:
    each = (scan.classes[scan.instance > 0] for scan in labels.scans if scan.instance is not None)
    return tuple(sorted({code for classes in each for code in np.unique(classes).tolist()}))


def codes_of(objects: Iterable[ClassKey], classes: ClassTable) -> tuple[int, ...]:
    """The codes of the classes that are to be split into objects."""
    codes = {classes.code_of(each) for each in objects}
    if unknown := codes - classes.keys():
        raise FewpointError(
            f"Class {min(unknown)} cannot be split into objects, since it is not among the classes: "
            f"{', '.join(classes.values())}."
        )
    return tuple(sorted(codes))
