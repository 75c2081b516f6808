"""The labelled pieces of the training scans, each loaded only when it is asked for."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import overload

import numpy as np

from fewpoint.core.errors import FewpointError
from fewpoint.core.labels import Labels, ScanLabels
from fewpoint.data.plan import Plan
from fewpoint.data.scene import Scene
from fewpoint.data.store import PointStore
from fewpoint.data.tiling import TiledScene
from fewpoint.geometry.features import reach
from fewpoint.geometry.tiles import Box

log = logging.getLogger(__name__)


class LabelledTiles(Sequence[Scene]):
    """A scene for each tile that has labels. Of a scan with many tiles, only the labels' surroundings.

    Args:
        labels: An entry for each scan of each store in turn.

    Attributes:
        clicks: (classes,) the usable labels of each class.
    """

    def __init__(self, stores: Sequence[PointStore], labels: Labels, plan: Plan) -> None:
        self.plan, self._margin = plan, reach(plan.voxel, plan.levels)
        self._pieces: list[tuple[TiledScene, ScanLabels, Box]] = []
        self.clicks, entries = np.zeros(len(plan.classes), np.int64), iter(labels.scans)
        for store in stores:
            scene, own = TiledScene(store, plan), _by_key(store, [next(entries) for _ in store.scans])
            own = own if labels.has_objects else replace(own, instance=None)
            for tile in scene.tiles() if len(own) else ():
                xyz, _, keys = scene.load(tile)
                if found := own.among(keys):
                    near = Box.around(xyz[found.index], self._margin / 3)
                    self._pieces.append((scene, own, tile if tile == Box() else tile.within(near)))
                    self.clicks += np.bincount(
                        plan.classes.numbers(found.classes), minlength=len(self.clicks)
                    )
        if unused := len(labels) - self.clicks.sum():
            log.warning(
                "%d labels are not used, since their points are withheld or have no position.", unused
            )
        if np.count_nonzero(self.clicks) < 2:
            raise FewpointError(
                f"{stores[0].name}: fewer than two classes have labels on usable points. "
                "Label points that have a position and are not withheld."
            )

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
        scene, labels, box = self._pieces[index]
        xyz, channels, keys = scene.load(box.grown(self._margin))
        core, found = box.holds(xyz), labels.among(keys)
        found = found[core[found.index]]
        target, instance = np.full(len(core), -1), None
        target[found.index] = self.plan.classes.numbers(found.classes)
        if found.instance is not None:
            instance = np.zeros(len(core), np.int64)
            instance[found.index] = found.instance
        return Scene(xyz, channels, target, instance, core, keys)


def _by_key(store: PointStore, scans: Sequence[ScanLabels]) -> ScanLabels:
    """The labels of a store's scans as one. Object ids count within a scan, so each scan's are moved on."""
    parts, last = [], 0
    for labels, first in zip(scans, store.firsts, strict=False):
        ids = labels.instance
        if ids is not None:
            ids, last = np.where(ids > 0, ids + last, 0), last + ids.max(initial=0)
        parts.append(ScanLabels(labels.index + first, labels.classes, ids))
    return ScanLabels.join(parts)
