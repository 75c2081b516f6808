"""The labelled pieces of the training scans, each loaded only when it is asked for."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import overload

import numpy as np

from fewpoint.core.errors import FewpointError
from fewpoint.core.labels import Labels, LabelStore, ScanLabels
from fewpoint.data.plan import Plan
from fewpoint.data.scene import Scene
from fewpoint.data.store import PointStore
from fewpoint.data.survey_objects import SurveyObjects
from fewpoint.data.tiling import TiledScene
from fewpoint.geometry.features import reach
from fewpoint.geometry.tiles import Box

log = logging.getLogger(__name__)

PLACE = 10
_POINTS_HELD = 8_000_000


class LabelledTiles(Sequence[Scene]):
    """A scene for each tile that has labels. Of a scan with many tiles, only the labels' surroundings.

    Args:
        labels: An entry for each scan of each store in turn.

    Attributes:
        clicks: (classes,) the usable labels of each class.
        places: (classes,) how many cubes of `PLACE` voxels hold labels of each.
        scenes: One for each store.
    """

    def __init__(self, stores: Sequence[PointStore], labels: Labels, plan: Plan) -> None:
        self.plan, self._margin = plan, reach(plan.voxel, plan.levels)
        self._pieces: list[tuple[TiledScene, Box, SurveyObjects | None]] = []
        self._labels, self.clicks = LabelStore(), np.zeros(len(plan.classes), np.int64)
        self.places = np.zeros_like(self.clicks)
        self.has_objects = has_objects = labels.has_objects
        first = 0
        self.scenes = [TiledScene(store, plan) for store in stores]
        for store, scene in zip(stores, self.scenes, strict=True):
            objects = SurveyObjects(store, plan.spacing) if has_objects and len(store.scans) > 1 else None
            blocks = store.holding(labels.scans[first].index) if len(store.scans) == 1 else None
            for tile in scene.tiles():
                xyz, _, keys = scene.load(tile, blocks)
                if not len(keys) or not (found := _among(labels.scans, first, store, keys)):
                    continue
                near, found = xyz[found.index], replace(found, index=keys[found.index])
                if objects:
                    objects.add(found, near)
                core = tile if tile == Box() else tile.within(Box.around(near, self._margin / 3))
                self._pieces.append((scene, core, objects))
                found = found if has_objects else replace(found, instance=None)
                self._labels.append(found[np.argsort(found.index)])
                self.clicks += np.bincount(plan.classes.numbers(found.classes), minlength=len(self.clicks))
                self.places += _places(
                    near / plan.voxel, plan.classes.numbers(found.classes), len(self.places)
                )
            first += len(store.scans)
        if unused := len(labels) - self.clicks.sum():
            log.warning(
                "%d labels are not used, since their points are withheld or have no position.", unused
            )
        if np.count_nonzero(self.clicks) < min(2, len(labels.names)):
            lacking = "fewer than two classes have" if self.clicks.any() else "no class has"
            raise FewpointError(
                f"{stores[0].name}: {lacking} labels on usable points. "
                "Label points that have a position and are not withheld."
            )

    def labels_by_scene(self) -> Iterator[ScanLabels]:
        """The usable labels of each of `scenes`, by key."""
        none = ScanLabels.none()
        for scene in self.scenes:
            own = (self._labels[i] for i, piece in enumerate(self._pieces) if piece[0] is scene)
            yield ScanLabels.join([none, *own])

    def __len__(self) -> int:
        return len(self._pieces)

    def __iter__(self) -> Iterator[Scene]:
        return (self[i] for i in range(len(self)))

    @overload
    def __getitem__(self, index: int) -> Scene: ...
    @overload
    def __getitem__(self, index: slice) -> list[Scene]: ...
    def __getitem__(self, index: int | slice) -> Scene | list[Scene]:
        if isinstance(index, slice):
            return [self[i] for i in range(len(self))[index]]
        (scene, box, objects), labels = self._pieces[index], self._labels[index]
        if objects:
            labels = replace(labels, instance=objects.ids(labels))
        xyz, channels, keys = scene.load(box.grown(self._margin))
        core, found = box.holds(xyz), labels.among(keys)
        target, instance = np.full(len(core), -1), None
        target[found.index] = self.plan.classes.numbers(found.classes)
        if self.has_objects:
            instance = np.zeros(len(core), np.int64)
            instance[found.index] = 0 if found.instance is None else found.instance
        return Scene(xyz, channels, target, instance, core, keys, self.scenes.index(scene))


def hold(scenes: Sequence[Scene], seed: int) -> list[Scene]:
    """The scenes in memory. Of too many, a random choice that still has every class."""
    held: dict[int, Scene] = {}
    seen: set[int] = set()
    for number in np.random.default_rng(seed).permutation(len(scenes)).tolist():
        scene = scenes[number]
        classes = set(np.unique(scene.target).tolist())
        if sum(len(each.xyz) for each in held.values()) < _POINTS_HELD or classes - seen:
            held[number], seen = scene, seen | classes
    if len(held) < len(scenes):
        log.info(
            "Training on %d of the %d labelled tiles, chosen at random, to bound memory.",
            len(held),
            len(scenes),
        )
    return [held[number] for number in sorted(held)]


def _places(positions: np.ndarray, target: np.ndarray, classes: int) -> np.ndarray:
    cubes = np.floor(positions / PLACE).astype(np.int64) % 2**17 @ [1, 2**17, 2**34]
    return np.bincount(np.unique(cubes + (target.astype(np.int64) << 51)) >> 51, minlength=classes)


def _among(scans: Sequence[ScanLabels], first: int, store: PointStore, keys: np.ndarray) -> ScanLabels:
    """The labels of some points of a store, whose scans start at number `first`, by place among `keys`."""
    parts, bounds = [], np.searchsorted(keys, store.firsts)  # keys come scan by scan
    for number in np.flatnonzero(np.diff(bounds)).tolist():
        start, stop = bounds[number : number + 2]
        found = scans[first + number].among(keys[start:stop] - store.firsts[number])
        parts.append(replace(found, index=found.index + start))
    return ScanLabels.join(parts)
