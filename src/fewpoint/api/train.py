"""`train`: from the labels of one scan or many to a model."""

import logging
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fewpoint.backbones import backbone_of, guessed
from fewpoint.core.errors import first_few
from fewpoint.core.labels import Labels, LabelStore
from fewpoint.core.settings import Settings
from fewpoint.core.spill import Spill
from fewpoint.data.labelled_tiles import LabelledTiles
from fewpoint.data.measuring import measure, shared_fields, with_labels
from fewpoint.data.plan import Plan
from fewpoint.data.store import PointStore
from fewpoint.data.survey import check_survey
from fewpoint.io import (
    LabelsLike,
    Scan,
    ScanLike,
    open_scans,
    read_labels,
)
from fewpoint.io.scan import in_turn
from fewpoint.model import Model
from fewpoint.semantic.first_guess import FirstGuess
from fewpoint.training.devices import pick_device

log = logging.getLogger(__name__)


def train(
    scans: ScanLike | Iterable[ScanLike],
    labels: LabelsLike | None = None,
    *,
    label_field: str | None = None,
    instance_field: str | np.ndarray | Sequence[np.ndarray] | None = None,
    unlabelled: float | Collection[float] | None = None,
    tiles: bool = False,
    up: str | None = None,
    **settings: Any,
) -> Model:
    """Learn a model from one scan or many.

    Args:
        scans: Files, folders, `Cloud`s, (N, 3) arrays, laspy `LasData` or data frames.
        labels: A clicks file, `CLASS=FILE`, `Clicks`, a list of those, or a mapping from class to files. Or a
            class for every point, negative where there is none: an (N,) array for each scan.
        label_field: The scans' own field that holds classes. Where `labels` has one too, that wins.
        instance_field: With a class for every point, the field or the arrays that hold object ids.
        unlabelled: With a class for every point, the value or values that mean "no label".
        tiles: Whether the scans are parts of one survey, and give each other context.
        up: The axis that points up, such as "y". None takes z, unless a scan plainly lies on its side.
        settings: Any of `Settings`, such as `seed`, `fields` or `objects`.
    """
    chosen, opened = Settings.of(settings), open_scans(scans, up=up)
    found = read_labels(
        opened, labels, label_field=label_field, instance_field=instance_field, unlabelled=unlabelled
    )
    return plan_training(opened, found, chosen, tiles=tiles)[1]()


def plan_training(
    scans: Sequence[Scan], labels: Labels, settings: Settings, *, tiles: bool
) -> tuple[Plan, Callable[[], Model]]:
    """Read and measure labelled scans, and give their plan and the function that then trains.

    Unless they are the `tiles` of one survey, each stands alone.
    """
    pick_device(settings.device)
    stores, labels = read_stores(scans, labels, settings, tiles=tiles)
    if guess := FirstGuess.of_the_rest(labels):
        labelled = guessed.planned(guess, stores, measure(stores, settings), labels, settings)
        return labelled.plan, partial(Model.from_guess, guess, labelled, settings)
    plan = with_labels(measure(stores, settings), labels, settings, patient=True)
    labelled = LabelledTiles(stores, labels, plan)
    plan = backbone_of(plan).sized(labelled, plan, settings)
    return plan, partial(Model.fit, labelled, plan, settings)


def read_stores(
    scans: Sequence[Scan], labels: Labels, settings: Settings, *, tiles: bool
) -> tuple[list[PointStore], Labels]:
    """One store for a survey, or one for each scan that has labels, and the labels of those scans."""
    counts = list(map(len, labels.scans))
    if not tiles and not all(counts):  # they would add nothing, and skew the plan
        idle = [scan.name for scan, count in zip(scans, counts, strict=True) if not count]
        log.info("Left out for having no labels: %s.", first_few(idle))
        scans = [scan for scan, count in zip(scans, counts, strict=True) if count]
        labels = replace(labels, scans=LabelStore(filter(len, labels.scans)))
    names = shared_fields(scans, settings, labels.source_fields)
    groups, spill = [scans] if tiles else ([scan] for scan in in_turn(scans)), Spill()
    stores = [PointStore(group, names, spill=spill) for group in groups]
    check_survey(stores[0])
    return stores, labels
