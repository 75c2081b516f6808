"""Reviewing a scan's own classes tile by tile, and noting the places where they are doubted."""

import logging
from dataclasses import replace
from functools import partial

import numpy as np

from fewpoint.backbones import infer
from fewpoint.backbones.moments import assembled
from fewpoint.core.labels import ScanLabels
from fewpoint.core.settings import Settings
from fewpoint.data.labelled_tiles import LabelledTiles
from fewpoint.data.plan import Plan
from fewpoint.data.scene import Posterior, Tile
from fewpoint.geometry.tiles import Box
from fewpoint.instances.tile_objects import TileObjects
from fewpoint.products.places import PlaceFinder
from fewpoint.semantic import mending
from fewpoint.semantic.classifying import Classifier
from fewpoint.semantic.features import shipped_encoder
from fewpoint.semantic.perceptrons import train_perceptrons
from fewpoint.semantic.training_set import TrainingScans
from fewpoint.training.devices import torch_threads

log = logging.getLogger(__name__)


class Mender:
    """Creating it trains the `network` on the labels of one scan, taking them to be noisy."""

    def __init__(self, tiles: LabelledTiles, labels: ScanLabels, settings: Settings) -> None:
        plan, encoder = tiles.plan, shipped_encoder(tiles.plan, settings.device)
        scans = TrainingScans.of(tiles.scenes, encoder, settings)
        data = scans.training_set(tiles.labels_by_scene(), plan.classes)
        with torch_threads(1):
            ensemble = train_perceptrons(data, plan, settings, label_noise=mending.LABEL_NOISE)[0]
        classifier = Classifier(ensemble)
        self._usual = mending.usual_chances(
            classifier.probabilities(classifier.embed(data.features.numpy())), data.target
        )
        untold = plan.classes.codes[self._usual < mending.LEARNED]
        if len(untold):
            log.warning(
                "The looks of class %s could not be learned, so those points are listed but not changed. "
                "To leave them out, add --keep-classes.",
                " and ".join(plan.classes[code] for code in untold),
            )
        self.network = assembled(ensemble, encoder, plan, settings.device).eval()
        self.finder, self._labels = PlaceFinder(plan.voxel), labels

    def infer(self, plan: Plan, tile: Tile) -> Posterior:
        """For each asked point, its class after mending, with its confidence as the only probability."""
        assert tile.keys is not None
        near = Box.around(tile.xyz[tile.asked], mending.REACH * plan.voxel).holds(tile.xyz)
        labels = self._labels.among(tile.keys)
        labels = labels[near[labels.index]]
        seen = np.union1d(labels.index, tile.asked)
        chances = infer(self.network, plan, replace(tile, asked=seen)).probabilities
        if len(labels):
            rows, target = np.searchsorted(seen, labels.index), plan.classes.numbers(labels.classes)
            verdict = mending.judge(tile.xyz[labels.index], chances[rows], target, self._usual)
            chances[rows] = 0
            chances[rows, np.where(verdict.mended, verdict.guess, target)] = verdict.confidence
            listed = (verdict.wrong > mending.DOUBTED) & np.isin(labels.index, tile.asked)
            points, codes = labels.index[listed], np.c_[labels.classes, plan.classes.codes[verdict.guess]]
            self.finder.add(
                tile.xyz[points],
                tile.keys[points],
                codes[listed],
                verdict.mended[listed],
                verdict.confidence[listed],
            )
        separate = partial(TileObjects(self.network), plan, tile) if plan.rates_objects else None
        return Posterior(chances[np.searchsorted(seen, tile.asked)], separate=separate)
