"""The labelled pieces of the training scans, each loaded only when it is asked for."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import overload

import numpy as np

from fewpoint.core.errors import FewpointError
from fewpoint.core.labels import Labels
from fewpoint.geometry.features import reach
from fewpoint.geometry.tiles import Box
from fewpoint.pipeline.scene import Scene
from fewpoint.pipeline.world import World

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Known:
    """The labels of one world: (K,) ascending keys, class numbers, and object ids or None."""

    keys: np.ndarray
    target: np.ndarray
    instance: np.ndarray | None

    def among(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The positions in `keys` that are labelled, and which label each has."""
        if len(self.keys) < len(keys) // 8:
            found = np.flatnonzero(np.isin(keys, self.keys))
            return found, np.searchsorted(self.keys, keys[found])
        labels = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        found = np.flatnonzero(self.keys[labels] == keys)
        return found, labels[found]


def known_in(worlds: Sequence[World], labels: Labels) -> list[Known]:
    """Deal out `labels`, which has an entry for each scan of each world in turn."""
    entries, codes, result = iter(labels.scans), np.array(list(labels.names)), []
    for world in worlds:
        own = [next(entries) for _ in world.store.scans]
        keys = np.concatenate([e.index + first for e, first in zip(own, world.store.firsts, strict=False)])
        target = np.searchsorted(codes, np.concatenate([entry.classes for entry in own])).astype(np.uint8)
        instance, last = None, 0
        if labels.has_objects:
            parts = []
            for entry in own:  # ids count within a scan
                ids = np.zeros(len(entry), np.int64) if entry.instance is None else entry.instance
                parts.append(np.where(ids > 0, ids + last, 0))
                last += ids.max(initial=0)
            instance = np.concatenate(parts)
        result.append(Known(keys, target, instance))
    return result


class Scenes(Sequence[Scene]):
    """A scene for each tile that has labels. Of a scan with many tiles, only the labels' surroundings."""

    def __init__(self, worlds: Sequence[World], known: Sequence[Known]) -> None:
        plan = worlds[0].plan
        self._margin = reach(plan.voxel, plan.levels)
        self._pieces: list[tuple[World, Known, Box]] = []
        self.clicks = np.zeros(len(plan.classes), np.int64)
        for world, labels in zip(worlds, known, strict=True):
            for tile in world.tiles() if len(labels.keys) else ():
                points = world.load(tile)
                found, which = labels.among(points.keys)
                if len(found):
                    core = (
                        tile
                        if tile == Box()
                        else tile.within(Box.around(points.xyz[found], self._margin / 3))
                    )
                    self._pieces.append((world, labels, core))
                    self.clicks += np.bincount(labels.target[which], minlength=len(self.clicks))
        if unused := sum(len(labels.keys) for labels in known) - self.clicks.sum():
            log.warning(
                "%d labels are not used, since their points are withheld or have no position.", unused
            )
        if np.count_nonzero(self.clicks) < 2:
            raise FewpointError(
                f"{worlds[0].store.name}: fewer than two classes have labels on usable points. "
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
        world, labels, box = self._pieces[index]
        points = world.load(box.grown(self._margin))
        core = box.holds(points.xyz)
        found, which = labels.among(points.keys)
        found, which = found[core[found]], which[core[found]]
        target, instance = np.full(len(core), -1), None
        target[found] = labels.target[which]
        if labels.instance is not None:
            instance = np.zeros(len(core), np.int64)
            instance[found] = labels.instance[which]
        return Scene(points.xyz, points.channels, target, instance, core)
