"""One scan with its features and labels. `segment`, `suggest` and the labeller all run on this."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from fewpoint.backbones import backbone_of, built_in, guessed, infer
from fewpoint.core.cloud import Prediction
from fewpoint.core.errors import FewpointError
from fewpoint.core.labels import Labels, ScanLabels
from fewpoint.core.settings import Settings, listed, require
from fewpoint.data.compatibility import open_scene
from fewpoint.data.labelled_tiles import LabelledTiles
from fewpoint.data.measuring import codes_of, measure, shared_fields, with_labels
from fewpoint.data.plan import Plan
from fewpoint.data.scene import Posterior, Tile
from fewpoint.data.store import PointStore, has_class_codes
from fewpoint.data.subsets import points_at, sample_index, tiles_around
from fewpoint.data.tiling import TiledScene, unit_scale
from fewpoint.inference.rules import Rules
from fewpoint.inference.stored import StoredPrediction
from fewpoint.inference.tiles import predict_scene, predict_tile
from fewpoint.inference.workers import local_workers
from fewpoint.instances.tile_objects import TileObjects
from fewpoint.io import (
    LabelsLike,
    ScanLike,
    check_outputs,
    finishing_all,
    label_paths,
    open_scan,
    read_labels,
)
from fewpoint.io.labels.held import classes_held, codes_to_change
from fewpoint.model import Model
from fewpoint.networks.encoder import Encoder
from fewpoint.products.audit import audit, held_out_answers
from fewpoint.products.deliverables import Deliverables
from fewpoint.products.delivery import Delivery
from fewpoint.semantic import label_noise
from fewpoint.semantic.active_learning import choose
from fewpoint.semantic.classifying import Classifier
from fewpoint.semantic.estimate import Estimate
from fewpoint.semantic.feature_cache import FeatureCache
from fewpoint.semantic.features import encoder_of
from fewpoint.semantic.first_guess import FirstGuess
from fewpoint.semantic.learner import KernelTrainer
from fewpoint.semantic.suggestions import Doubt, Suggestions
from fewpoint.semantic.training_set import TrainingScans
from fewpoint.training.devices import pick_device

CACHED_POINTS = 2_000_000
"""Of a larger scan, only the features of points that are asked about by index are kept."""
_CANDIDATES, _MOST_CLICKS = 40_000, 5000

PathLike = str | os.PathLike


class Session:
    """A scan that is read once, and labels that can be changed.

    The model follows from the labels and the settings, whatever the order in which labels came. It is
    trained when it is next needed. With no labels it gives the built-in classes. Points and features wait
    in temporary files.

    Args:
        scan: A file, a `Cloud`, an (N, 3) array, a laspy `LasData` or a data frame.
        labels: The first labels, if any. They and the next four arguments are as for `train`.
        model: A model to start from. It predicts as it is while there are no labels, and they then mend it.
        mend: If false, the model stays as it is, whatever the labels.
        change: Only points that now have one of these classes may change, and only to a clicked class.
        settings: Any of `Settings`, such as `seed`, `fields` or `objects`.
    """

    def __init__(
        self,
        scan: ScanLike,
        labels: LabelsLike | None = None,
        *,
        label_field: str | None = None,
        instance_field: str | np.ndarray | None = None,
        unlabelled: float | Collection[float] | None = None,
        up: str | None = None,
        model: Model | None = None,
        mend: bool = True,
        change: Collection[int | str] | None = None,
        **settings: Any,
    ) -> None:
        self.scan, self.settings, self._start = open_scan(scan, up=up), Settings.of(settings), model
        pick_device(self.settings.device)
        self._inputs = label_paths(labels)
        self.labels = read_labels(
            self.scan,
            labels,
            label_field=label_field,
            instance_field=instance_field,
            unlabelled=unlabelled,
            change=change,
            for_training=False,
        )
        held = (self.labels.known or classes_held(self.scan, "--change")) if change else {}
        self._change = codes_to_change(held, change or (), self.scan.name)
        if model:
            self.labels = self.labels.beside(model.plan.classes)
        self._mend, self._given = mend, None if mend and self.labels.names else model

    def add(self, labels: LabelsLike) -> None:
        """Add labels in any form that `train` takes. A point's new label replaces its old one."""
        self._relabel(self.labels.updated(read_labels(self.scan, labels, for_training=False)))
        self._inputs += label_paths(labels)

    def remove(self, index: int | Sequence[int] | np.ndarray) -> None:
        """Remove any labels of the points at these positions in the scan."""
        self._relabel(self.labels.without(self._checked(index)))

    def split(self, classes: Collection[int | str] | None) -> None:
        """Choose the classes that are split into objects, as the setting `objects` does."""
        self.settings = replace(self.settings, objects=listed(classes))
        self._relabel(self.labels)

    @cached_property
    def plan(self) -> Plan:
        """What the model works with. It is known before training."""
        if self._given:
            return self._given.plan
        if not self.labels.names:
            self.settings.refuse_without_labels()
            plan = built_in.planned(self._encoder, self._scene.store, self._scene.plan)
            return replace(plan, object_classes=codes_of(self.settings.objects or (), plan.classes))
        if self._guess:
            return self._tiles.plan
        return backbone_of(self._tiles.plan).sized(self._tiles, self._tiles.plan, self.settings)

    @cached_property
    def model(self) -> Model:
        if self._given:
            return self._given
        if not self.labels.names:
            return Model(self.plan, self._encoder, {})
        if self._guess:
            return Model.from_guess(self._guess, self._tiles, self.settings, self._training_scans)
        scans = self._training_scans if self._reads_cache else None
        return Model.fit(self._tiles, self.plan, self.settings, scans)

    def prepare(self, index: Sequence[int] | np.ndarray) -> None:
        """Compute the features of the points at these positions now, not when they are first needed."""
        self._cache.usable(self._checked(index))

    def positions(self, index: np.ndarray) -> np.ndarray:
        """(M, 3), the file's coordinates of these points. That takes a pass over the file."""
        return points_at(self.scan, index).xyz

    def by_tile(self, index: Sequence[int] | np.ndarray) -> Iterator[np.ndarray]:
        """The places in `index` of the usable points of each tile, whose features are computed together."""
        keys, places = np.unique(self._checked(index), return_index=True)
        return (places[rows] for _, rows in tiles_around(self._scene, keys, 0))

    def predict(self, *, keep_classes: Collection[int | str] = (), min_confidence: float = 0.0) -> Prediction:
        """Classify every point. Labelled ones keep their labels. The arguments are `Model.predict`'s."""
        return self._predict(self._rules(keep_classes, min_confidence)).whole()

    def probabilities(self, index: Sequence[int] | np.ndarray | None = None) -> np.ndarray:
        """(M, classes), in the order of `plan.classes`, for the points at these positions, or for all.

        Those of a point that is withheld or has no position are all 0.
        """
        model, keys = self.model, self._checked(np.arange(self.scan.count) if index is None else index)
        out = np.zeros((len(keys), len(model.plan.classes)), np.float32)
        if self._reads_cache:
            usable = self._cache.is_usable(keys)
            if usable.any():
                out[usable] = self._cache.classify(Classifier(model.network), keys[usable])
            return out
        keys, places = np.unique(keys, return_inverse=True)
        scene, halo = TiledScene(self._scene.store, model.plan), backbone_of(model.plan).halo(model.plan)
        for tile, rows in tiles_around(scene, keys, halo):
            out[rows] = model.infer(tile).probabilities
        return out[places]

    def suggest(
        self, count: int = 50, *, among: np.ndarray | None = None, skip: Sequence[int] | np.ndarray = ()
    ) -> Suggestions:
        """The points most worth labelling next, and the labels that look mistaken.

        Args:
            count: How many points to choose.
            among: The positions in the scan to choose from; None for all.
            skip: Points that were offered before, which are passed over with those like them.
        """
        require(count >= 1, "count", count, "1 or more")
        labelled, skip = self.labels.scans[0].index, self._checked(skip)
        rng = np.random.default_rng(
            [self.settings.seed, len(labelled) + len(skip)]
        )  # a new sample each round
        pool = None if among is None else self._checked(among)
        keys = sample_index(self.scan.count if pool is None else len(pool), max(_CANDIDATES, 2 * count), rng)
        keys = np.setdiff1d(keys if pool is None else pool[keys], labelled)
        seen = np.union1d(labelled[sample_index(len(labelled), _MOST_CLICKS, rng)], skip)
        keys = self._cache.usable(np.union1d(keys, seen))
        chances = self.probabilities(keys) if self._start or len(self.labels.names) > 1 else None
        features = self._cache.read(keys)[0]
        chosen, novel = choose(features, chances, np.isin(keys, seen), count, rng, turn=len(skip))

        doubted, instead = self._doubtful
        given = self.labels.scans[0].classes[np.searchsorted(labelled, doubted)]
        xyz, names = self.positions(np.r_[keys[chosen], doubted]), self.labels.names
        guess, confidence = [""] * len(chosen), np.full(len(chosen), np.nan)
        if chances is not None:
            guess = [self.plan.classes[code] for code in self.plan.classes.codes[chances[chosen].argmax(1)]]
            confidence = chances[chosen].max(1)
        doubts = [
            Doubt(int(point), tuple(place.tolist()), names[code], names[other])
            for point, place, code, other in zip(doubted, xyz[len(chosen) :], given, instead, strict=True)
            if point not in skip
        ]
        return Suggestions(keys[chosen], xyz[: len(chosen)], guess, confidence, novel, doubts)

    def audit_points(self, count: int = 100) -> Suggestions:
        """Unlabelled points drawn at random, whose true classes `audit` takes. They come with no guess."""
        require(count >= 1, "count", count, "1 or more")
        labelled = self.labels.scans[0].index
        rng = np.random.default_rng([self.settings.seed, len(labelled), 1])
        drawn = np.setdiff1d(sample_index(self.scan.count, max(_CANDIDATES, 20 * count), rng), labelled)
        usable = [drawn[:0], *(drawn[places] for _, places in tiles_around(self._scene, drawn, 0))]
        keys = rng.permutation(np.concatenate(usable))[:count]
        return Suggestions.at_random(keys, self.positions(keys))

    def audit(self, answers: LabelsLike) -> Estimate:
        """The share of points that `predict` gets right, from the true classes of random ones.

        The answers take any form that labels do. They are not learned from.
        """
        held_out = self.held_out(answers)
        return audit(self._predict(Rules()), held_out)

    def held_out(self, answers: LabelsLike) -> ScanLabels:
        """The answers of an audit, on points that have no label."""
        name = ", ".join(map(str, label_paths(answers))) or "The audit"
        self._inputs += label_paths(answers)
        return held_out_answers(
            read_labels(self.scan, answers, for_training=False), self.labels, self.plan.classes, name
        )

    def save(
        self,
        output: PathLike | None,
        *,
        model: PathLike | None = None,
        keep_classes: Collection[int | str] | None = (),
        min_confidence: float = 0.0,
        overwrite: bool = False,
        **deliverables: Any,
    ) -> StoredPrediction:
        """Write the classified scan, and the model and any `Deliverables` that are named.

        The other arguments are `Model.predict`'s.
        The prediction that it returns stays on disk until its `whole` or `chunks` are asked for.
        """
        wanted = Deliverables(**deliverables)
        check_outputs(
            [(output, self.scan), (model, "model"), *wanted.files],
            [self.scan.path, *self._inputs],
            overwrite=overwrite,
        )
        rules = self._rules(keep_classes, min_confidence)
        wanted.check_scan(self.scan, output)
        wanted.check(self.plan, rules.kept)
        with finishing_all():
            if model:
                self.model.write_checked(model, overwrite=overwrite)
            stored = self._predict(rules, cached=False)
            Delivery(wanted).hand_over(stored, output, overwrite=overwrite)
        return stored

    @cached_property
    def _scene(self) -> TiledScene:
        """The scan under a plan that does not depend on the labels."""
        keep = has_class_codes(self.scan)
        if self._given:
            return open_scene(self._given.plan, [self.scan], keep_classes=keep)
        fields = shared_fields([self.scan], self.settings, self.labels.source_fields)
        store = PointStore([self.scan], fields, keep_classes=keep)
        plan = measure([store], self.settings)
        if self._tuned:
            earlier = self._tuned.plan
            plan = replace(plan, voxel=earlier.voxel / unit_scale(store, earlier.metres_per_unit))
        return TiledScene(store, plan)

    @property
    def _tuned(self) -> Model | None:
        """The model to start from, if its encoder was fine-tuned. That is kept, with its voxel."""
        start = self._start
        return start if start and start.plan.rates_objects and start.plan.learns_objects else None

    @cached_property
    def _encoder(self) -> Encoder:
        if self._tuned and isinstance(encoder := encoder_of(self._tuned.network), Encoder):
            return encoder
        return Encoder.pretrained().to(pick_device(self.settings.device))

    @cached_property
    def _cache(self) -> FeatureCache:
        if self._given:
            return FeatureCache(self._scene, encoder_of(self._given.network))
        return FeatureCache(self._scene, self._encoder if self._scene.plan.encoder else None)

    @property
    def _reads_cache(self) -> bool:
        """Whether the model's features are those of the cache. Fine-tuning changes them."""
        return self.plan.backbone == "moments" and bool(self._given or not self.plan.learns_objects)

    @cached_property
    def _tile_objects(self) -> dict[tuple[int, int], TileObjects]:
        """By the first and the sum of a tile's keys."""
        return {}

    @cached_property
    def _training_scans(self) -> TrainingScans:
        return TrainingScans([[self._cache]], self.settings)

    @cached_property
    def _started(self) -> "Session":
        return Session(self.scan, model=self._start, device=self.settings.device)

    @cached_property
    def _guess(self) -> FirstGuess | None:
        """What fills in for the classes that the labels leave out, if they leave any."""
        if start := self._start:
            return FirstGuess(start.plan.classes, self._started.probabilities, start.clicks, start.plan)
        return FirstGuess.of_the_rest(self.labels, self._change)

    @cached_property
    def _tiles(self) -> LabelledTiles:
        if self._guess:
            return guessed.planned(
                self._guess, [self._scene.store], self._scene.plan, self.labels, self.settings
            )
        plan = with_labels(self._scene.plan, self.labels, self.settings)
        return LabelledTiles([self._scene.store], self.labels, plan)

    @cached_property
    def _doubtful(self) -> tuple[np.ndarray, np.ndarray]:
        """The labelled points that look mistaken, and the class codes that they look like."""
        counts = np.bincount(self.labels.scans[0].classes, minlength=1)
        if np.count_nonzero(counts) < 2 or counts.max() < label_noise.FEWEST:
            return np.zeros(0, np.int64), np.zeros(0, np.uint8)
        plan = replace(self._scene.plan, classes=self.labels.names)
        labels = LabelledTiles([self._scene.store], self.labels, plan).labels_by_scene()
        learner = KernelTrainer(
            self._training_scans.training_set(labels, plan.classes), len(plan.classes), self.settings
        )
        rows = learner.check.doubtful(learner.target)
        return learner.keys[rows], plan.classes.codes[learner.check.probabilities[rows].argmax(1)]

    def _relabel(self, labels: Labels) -> None:
        given = None if self._mend and labels.names else self._start
        stale = ["plan", "model", "_guess", "_tiles", "_doubtful"]
        stale += ["_scene", "_cache", "_tile_objects", "_training_scans"] * (given is not self._given)
        for name in stale:
            vars(self).pop(name, None)
        self.labels, self._given = labels, given

    def _rules(self, keep_classes: Collection[int | str] | None, min_confidence: float) -> Rules:
        clicks = dict.fromkeys(self.labels.names, 1) or (self._start.clicks if self._start else {})
        rules = Rules.of(self.plan.classes, keep_classes, min_confidence, self._change, clicks)
        rules.check(self.scan)
        return rules

    def _predict(self, rules: Rules, *, cached: bool = True) -> StoredPrediction:
        model, scene = self.model, TiledScene(self._scene.store, self.plan)
        labels: ScanLabels | None = None if self._given else self.labels.scans[0]

        def from_cache(plan: Plan, tile: Tile) -> Posterior:
            assert tile.keys is not None
            keys = tile.keys[tile.asked]
            probabilities = self._cache.classify(Classifier(model.network), keys)
            if not plan.rates_objects:
                return Posterior(probabilities)
            objects = self._tile_objects.setdefault(
                (int(keys[0]), int(keys.sum())), TileObjects(model.network)
            )
            return Posterior(probabilities, separate=partial(objects, plan, tile))

        inference: Callable[[Plan, Tile], Posterior] = partial(infer, model.network)
        if cached and self.scan.count <= CACHED_POINTS and self._reads_cache:
            self.prepare(np.arange(self.scan.count))
            inference = from_cache
        with local_workers(partial(predict_tile, inference), len(scene.tiles())) as workers:
            return predict_scene(scene, workers, rules, labels)[0]

    def _checked(self, index: int | Sequence[int] | np.ndarray) -> np.ndarray:
        keys = np.atleast_1d(index)
        if keys.size and not (
            keys.ndim == 1 and keys.dtype.kind in "iu" and 0 <= keys.min() <= keys.max() < self.scan.count
        ):
            raise FewpointError(
                f"Points of {self.scan.name} are named by whole numbers from 0 to {self.scan.count - 1:,}. "
                "For a mask, pass numpy.flatnonzero(mask)."
            )
        return keys.astype(np.int64)
