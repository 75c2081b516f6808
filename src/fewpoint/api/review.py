"""`review`: learn from a scan's own classes, mend what is clearly wrong, and list the doubtful places."""

import os
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fewpoint.core.classes import ClassKey, ClassTable
from fewpoint.core.cloud import Prediction
from fewpoint.core.errors import FewpointError
from fewpoint.core.labels import Labels, ScanLabels
from fewpoint.core.metrics import count_rows
from fewpoint.core.settings import Settings, listed
from fewpoint.data.labelled_tiles import LabelledTiles
from fewpoint.data.measuring import measure, shared_fields, with_labels
from fewpoint.data.store import PointStore
from fewpoint.inference.rules import Rules
from fewpoint.inference.stored import StoredPrediction
from fewpoint.inference.tiles import predict_scene, predict_tile
from fewpoint.inference.workers import local_workers
from fewpoint.io import Scan, ScanLike, check_outputs, finishing_all, open_scan, read_labels, recording
from fewpoint.io.labels.held import classes_held
from fewpoint.model import Model
from fewpoint.products.deliverables import Deliverables
from fewpoint.products.delivery import Delivery
from fewpoint.products.mender import Mender
from fewpoint.products.places import Place, write_places
from fewpoint.semantic import perceptrons
from fewpoint.training.devices import pick_device

SETTINGS = ("seed", "device", "fields", "objects")


@dataclass(frozen=True, eq=False)
class Review:
    """What a review found.

    Attributes:
        model: What was learned from the scan's classes. It classifies other scans as this one was.
        stored: The mended classes, which wait on disk. `prediction` reads them.
        mended: The number of points that were changed, by their old and their new code.
        places: Where points were mended, or are still doubted. The largest comes first.
    """

    model: Model
    stored: StoredPrediction
    mended: dict[tuple[int, int], int]
    places: list[Place]

    @property
    def prediction(self) -> Prediction:
        return self.stored.whole()

    def _repr_html_(self) -> str:
        return self.prediction._repr_html_()


def review(
    scan: ScanLike,
    output: str | os.PathLike | None = None,
    *,
    places: str | os.PathLike | None = None,
    unlabelled: float | Collection[float] | None = None,
    keep_classes: Collection[ClassKey] | None = None,
    up: str | None = None,
    overwrite: bool = False,
    **options: Any,
) -> Review:
    """Mend a classified scan's likely mistakes, and list them.

    Args:
        scan: As for `Session`. Its classes are in the field `classification`.
        output: Where to write the scan with its mended classes.
        places: Where to list the places too: as CSV, GeoPackage, GeoJSON or shapefile.
        unlabelled: As for `train`. Points with no class stay as they are.
        keep_classes: Classes that stay as they are, and that no point is given.
        up, overwrite: As for `Model.predict`.
        options: Any of `Deliverables`, and the settings `seed`, `device`, `fields` and `objects`.
    """
    opened, (wanted, given) = open_scan(scan, up=up), Deliverables.split(options)
    if unknown := given.keys() - set(SETTINGS):
        raise FewpointError(f"review has no setting '{min(unknown)}'. Choose from: {', '.join(SETTINGS)}.")
    settings = Settings(backbone="moments", **given)
    pick_device(settings.device)
    check_outputs([(output, opened), (places, "layer"), *wanted.files], [], overwrite=overwrite)
    wanted.check_scan(opened, output)
    held = classes_held(opened, "review")
    labels = _classes_to_review(opened, held, unlabelled, keep_classes)
    store = PointStore([opened], shared_fields([opened], settings, labels.source_fields), keep_classes=True)
    plan = replace(with_labels(measure([store], settings), labels, settings), networks=perceptrons.NETWORKS)
    rules = Rules(keep=tuple(held.keys() - labels.names.keys()))
    wanted.check(plan, rules.kept)

    tiles = LabelledTiles([store], labels, plan)
    mender = Mender(tiles, labels.scans[0], settings)
    with local_workers(partial(predict_tile, mender.infer), len(tiles.scenes[0].tiles())) as workers:
        (stored,) = predict_scene(tiles.scenes[0], workers, rules)
    found = mender.finder.places(opened)
    with finishing_all():
        Delivery(wanted).hand_over(stored, output, overwrite=overwrite)
        if places is not None:
            with recording(places, overwrite=overwrite):
                write_places(Path(places), found, plan.classes, opened)
    model = Model(plan, mender.network, dict(zip(plan.classes, tiles.clicks.tolist(), strict=True)))
    return Review(model, stored, _changes(stored, labels.scans[0]), found)


def _classes_to_review(
    scan: Scan,
    held: ClassTable,
    unlabelled: float | Collection[float] | None,
    keep: Collection[ClassKey] | None,
) -> Labels:
    labels = read_labels(scan, label_field="classification", unlabelled=unlabelled, for_training=False)
    (own,), kept = labels.scans, [held.code_of(each) for each in listed(keep) or ()]
    labels = replace(labels, scans=(own[~np.isin(own.classes, kept)],)).beside(held)
    if len(labels.names) < 2:
        raise FewpointError(
            f"{scan.name} has fewer than two classes to review. Classify it first, with fewpoint segment."
        )
    return labels


def _changes(stored: StoredPrediction, labels: ScanLabels) -> dict[tuple[int, int], int]:
    counts, first = Counter[tuple[int, ...]](), 0
    for chunk in stored.chunks():
        start, stop = np.searchsorted(labels.index, [first, first + len(chunk)])
        counts.update(count_rows(labels.classes[start:stop], chunk.classes[labels.index[start:stop] - first]))
        first += len(chunk)
    return {(old, new): count for (old, new), count in counts.most_common() if old != new}
