"""Predicting one tile: the one function that every thread, process and cluster worker runs."""

from dataclasses import dataclass

import numpy as np
from torch import nn

from fewpoint.pipeline.families import family_of
from fewpoint.pipeline.plan import Plan
from fewpoint.pipeline.scene import Tile


@dataclass(frozen=True, eq=False)
class Verdict:
    """For each asked point: a uint8 class number, a float32 confidence, and an object id within the tile."""

    classes: np.ndarray
    confidence: np.ndarray
    objects: np.ndarray | None


def predict_tile(plan: Plan, network: nn.Module, tile: Tile) -> Verdict:
    answer = family_of(plan.backbone).infer(network, plan, tile)
    classes = answer.probabilities.argmax(1).astype(np.uint8)
    confidence = np.take_along_axis(answer.probabilities, classes[:, None], 1)[:, 0].clip(0, 1)
    if tile.known is not None:
        _, asked, labels = np.intersect1d(tile.asked, tile.known[0], assume_unique=True, return_indices=True)
        classes[asked], confidence[asked] = tile.known[1][labels], 1
    objects = answer.objects
    if objects is None and plan.object_classes:
        from fewpoint.pipeline.objects import connected_objects

        wanted = np.isin(list(plan.classes), plan.object_classes)
        objects = connected_objects(tile.xyz[tile.asked], classes, wanted, plan)
    return Verdict(classes, confidence, objects)
