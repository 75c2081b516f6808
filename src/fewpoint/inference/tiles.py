"""Predicting a scan of any size, tile by tile. One that fits in memory is simply one tile."""

import math
import threading
from collections.abc import Callable

import numpy as np

from fewpoint.backbones import backbone_of
from fewpoint.core import progress
from fewpoint.core.cloud import Prediction
from fewpoint.core.labels import ScanLabels
from fewpoint.core.spill import Spill
from fewpoint.data.plan import Plan
from fewpoint.data.scene import Posterior, Tile
from fewpoint.data.tiling import TiledScene
from fewpoint.geometry.tiles import Box
from fewpoint.inference.stored import Rules, StoredPrediction
from fewpoint.inference.workers import Workers
from fewpoint.instances.connected import connected_objects
from fewpoint.methods.block_merging import BlockMerger


def predict_tile(infer: Callable[[Plan, Tile], Posterior], plan: Plan, tile: Tile) -> Prediction:
    """The one function that every thread, process and cluster worker runs. Its ids count within the tile."""
    probabilities, objects, separate = infer(plan, tile)
    numbers = probabilities.argmax(1)
    confidence = np.take_along_axis(probabilities, numbers[:, None], 1)[:, 0].clip(0, 1)
    if tile.labels is not None:
        labels = tile.labels.among(tile.asked)
        numbers[labels.index], confidence[labels.index] = plan.classes.numbers(labels.classes), 1
    outline = None
    if separate:
        objects, outline = separate(numbers)
    elif objects is None and plan.object_classes:
        objects = connected_objects(tile.xyz[tile.asked], numbers, plan.has_objects, plan)
    return Prediction(plan.classes.codes.take(numbers), confidence, objects, outline)


def predict_scene(
    scene: TiledScene, workers: Workers, rules: Rules, labels: ScanLabels | None = None
) -> list[StoredPrediction]:
    """A prediction for each of the scene's scans, in which the points of `labels` keep them."""
    plan, boxes, spill = scene.plan, scene.tiles(), Spill()
    stored = [StoredPrediction(scene, number, rules, spill) for number in range(len(scene.store.scans))]
    margin = plan.object_margin if plan.object_classes else 0.0
    halo = backbone_of(plan).halo(plan)
    if not plan.rates_objects:  # the encoder's objects need no exact classes in the margin
        halo += math.ceil(margin / plan.coarsest_voxel) * plan.coarsest_voxel
    merger, lock, at_home = BlockMerger(), threading.Lock(), scene.at_home
    claimed: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    def run(numbered: tuple[int, Box]) -> None:
        number, box = numbered
        xyz, channels, keys = scene.load(box.grown(halo))
        asked = np.flatnonzero(box.grown(margin).holds(xyz))
        if not len(asked):
            return
        own = labels.among(keys) if labels else None
        tile = Tile(xyz, channels, asked, keys, own, at_home)
        prediction, asked_keys = workers.predict(plan, tile), keys[asked]
        if prediction.instance is not None:
            core, clicked = box.holds(xyz)[asked], np.zeros(len(keys), np.int64)
            if own and own.instance is not None:
                clicked[own.index] = own.instance
            with lock:
                merger.add(number, asked_keys, prediction.instance, prediction.classes, core, clicked[asked])
                marked = core & (clicked[asked] > 0)
                given, first = np.unique(clicked[asked][marked], return_index=True)
                claimed[number] = given, prediction.instance[marked][first]
            prediction, asked_keys = prediction[core], asked_keys[core]
        for each in stored:
            each.add(number, asked_keys, prediction)

    progress.report("Predicting", 0, len(boxes))
    for done, _ in enumerate(workers.each(run, list(enumerate(boxes))), 1):
        progress.report("Predicting", done, len(boxes))
    object_ids = merger.finish()
    clicked_ids = {
        int(given): int(found)
        for number, (ids, local) in sorted(claimed.items())
        for given, found in zip(ids, object_ids[number][local], strict=True)
        if found
    }
    for each in stored:
        each.object_ids, each.clicked_ids = object_ids, clicked_ids
    return stored
