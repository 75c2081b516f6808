"""From scans and labels to a model: read, plan, fit."""

import logging
import os
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fewpoint.core.cloud import Prediction
from fewpoint.core.errors import first_few
from fewpoint.core.labels import Labels
from fewpoint.core.settings import Settings
from fewpoint.io import (
    LabelsLike,
    Scan,
    ScanLike,
    check_output,
    label_paths,
    open_scan,
    open_scans,
    read_labels,
)
from fewpoint.pipeline.devices import pick_device
from fewpoint.pipeline.families import family_of
from fewpoint.pipeline.model import Model
from fewpoint.pipeline.plan import Plan
from fewpoint.pipeline.planning import make_plan, shared_fields
from fewpoint.pipeline.predict import predict_world
from fewpoint.pipeline.results import Result, Rules, require_objects, write_object_table
from fewpoint.pipeline.scenes import Scenes, known_in
from fewpoint.pipeline.store import PointStore
from fewpoint.pipeline.survey import check_survey
from fewpoint.pipeline.world import World

log = logging.getLogger(__name__)


class Segmentation(NamedTuple):
    model: Model
    prediction: Prediction


class Training:
    """Labelled scans, read and measured: `plan` is ready, and `fit` trains.

    Args:
        tiles: Whether the scans are parts of one survey. Otherwise each is a world of its own.
        keep_classes: Whether `predict` may be asked to keep classes.
    """

    def __init__(
        self,
        scans: Sequence[Scan],
        labels: Labels,
        settings: Settings,
        *,
        tiles: bool = False,
        keep_classes: bool = False,
    ) -> None:
        pick_device(settings.device)
        if not tiles and not all(map(len, labels.scans)):  # they would teach nothing, and skew the plan
            idle = [scan.name for scan, own in zip(scans, labels.scans, strict=True) if not len(own)]
            log.info("Left out for having no labels: %s.", first_few(idle))
            scans = [scan for scan, own in zip(scans, labels.scans, strict=True) if len(own)]
            labels = replace(labels, scans=tuple(filter(len, labels.scans)))
        names = shared_fields(scans, settings, labels.source_fields)
        groups = [scans] if tiles else [[scan] for scan in scans]
        stores = [PointStore(group, names, keep_classes=keep_classes) for group in groups]
        check_survey(stores[0])
        plan = make_plan(stores, labels, settings)
        worlds = [World(store, plan) for store in stores]
        self._settings, self._stores, self._known = settings, stores, known_in(worlds, labels)
        self._scenes, self._family = Scenes(worlds, self._known), family_of(plan.backbone)
        self.plan = replace(plan, sizes=self._family.sizes(self._scenes, plan, settings))

    def fit(self) -> Model:
        trained = self._family.train(self._scenes, self.plan, self._settings)
        clicks = dict(zip(self.plan.classes, self._scenes.clicks.tolist(), strict=True))
        return Model(self.plan, trained.network.eval(), clicks, trained.estimate)

    def predict(self, model: Model, rules: Rules) -> Result:
        """The result for the first scan, without reading it again. Labelled points keep their labels."""
        world = World(self._stores[0], model.plan)
        return predict_world(model.network, world, rules, known=self._known[0])[0]


def segment_scan(
    scan: Scan,
    labels: Labels,
    settings: Settings,
    *,
    output: str | os.PathLike | None,
    save_model: Path | None = None,
    object_table: Path | None = None,
    keep_classes: Collection[int | str] | None = None,
    min_confidence: float = 0.0,
    on_plan: Callable[[Plan], None] | None = None,
) -> tuple[Model, Result]:
    """Train on a scan, predict it, and write the files that are named, which the caller has checked."""
    rules = Rules.of(labels.names, keep_classes, min_confidence)
    rules.check(scan)
    training = Training([scan], labels, settings, keep_classes=bool(rules.keep))
    if object_table:
        require_objects(training.plan)
    if on_plan:
        on_plan(training.plan)
    model = training.fit()
    if save_model:
        model.save(save_model)
    result = training.predict(model, rules)
    if output is not None:
        result.write(output)
    if object_table:
        write_object_table([result], object_table)
    return model, result


def train(
    scans: ScanLike | Iterable[ScanLike],
    labels: LabelsLike | None = None,
    *,
    label_field: str | None = None,
    instance_field: str | np.ndarray | Sequence[np.ndarray] | None = None,
    unlabelled: float | Collection[float] | None = None,
    tiles: bool = False,
    **settings: Any,
) -> Model:
    """Learn a model from one scan or many.

    Args:
        scans: Files, folders, `Cloud`s or (N, 3) arrays.
        labels: A clicks file, `CLASS=FILE`, `Clicks`, a list of those, or a mapping from class to files. Or a
            class for every point, negative where there is none: an (N,) array for each scan.
        label_field: The scans' own field that holds the classes, in place of `labels`.
        instance_field: With a class for every point, the field or the arrays that hold object ids.
        unlabelled: With a class for every point, the value or values that mean "no label".
        tiles: Whether the scans are parts of one survey, and give each other context.
        settings: Any of `Settings`, such as `seed`, `fields` or `objects`.
    """
    chosen, opened = Settings.of(settings), open_scans(scans)
    found = read_labels(
        opened, labels, label_field=label_field, instance_field=instance_field, unlabelled=unlabelled
    )
    return Training(opened, found, chosen, tiles=tiles).fit()


def segment(
    scan: ScanLike,
    labels: LabelsLike | None = None,
    output: str | os.PathLike | None = None,
    *,
    label_field: str | None = None,
    instance_field: str | np.ndarray | None = None,
    unlabelled: float | Collection[float] | None = None,
    keep_classes: Collection[int | str] = (),
    min_confidence: float = 0.0,
    **settings: Any,
) -> Segmentation:
    """Train on a scan and predict it. The arguments are those of `train` and `Model.predict`."""
    chosen, opened = Settings.of(settings), open_scan(scan)
    if output is not None:
        check_output(output, label_paths(labels), opened)
    found = read_labels(
        opened, labels, label_field=label_field, instance_field=instance_field, unlabelled=unlabelled
    )
    model, result = segment_scan(
        opened, found, chosen, output=output, keep_classes=keep_classes, min_confidence=min_confidence
    )
    return Segmentation(model, result.prediction())
