"""Where files meet: the objects that a job found on both sides of a border, to join with another job's."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from fewpoint.data.margins import MarginScene
from fewpoint.geometry.footprint import Footprint
from fewpoint.inference.tiles import Answered, context_of
from fewpoint.io.notes import read_arrays
from fewpoint.methods.block_merging import BlockMerger


class Seams:
    """Watches the tiles of a job, from any thread, for the points near borders and for the copies."""

    def __init__(self, scene: MarginScene, contents: Sequence[str]) -> None:
        self._scene, self._contents, self._margin = scene, contents, context_of(scene.plan)[1]
        self._seams: dict[int, list[tuple[int, np.ndarray, np.ndarray, np.ndarray]]] = defaultdict(list)
        self._copies = [np.zeros(0, np.int64)]

    def __call__(self, answered: Answered) -> None:
        tile, xyz, keys, copies, prediction = answered
        self._copies.append(keys[copies])
        if prediction.instance is None or not len(xyz):
            return
        here, areas = Footprint.of(xyz), (each.grown(self._margin) for each in self._scene.footprints)
        near = {n: area.holds(xyz) for n, area in enumerate(areas) if here.meets(area.boxes).any()}
        is_shared = np.sum(list(near.values()), axis=0, dtype=np.int16) > 1
        for number in near.keys() & self._scene.own:
            rows = np.flatnonzero(near[number] & is_shared)
            self._seams[number].append(
                (tile, keys[rows], prediction.instance[rows], prediction.classes[rows])
            )

    def copies(self, number: int) -> np.ndarray:
        """Packed bits for the points of this file, set where an earlier file has the same point."""
        (first, stop), keys = self._scene.store.firsts[number : number + 2], np.concatenate(self._copies)
        mask = np.zeros(stop - first, bool)
        mask[keys[(keys >= first) & (keys < stop)] - first] = True
        return np.packbits(mask)

    def of(self, number: int, object_ids: Mapping[int, np.ndarray]) -> dict[str, np.ndarray]:
        """A file's seam. Under each file that has points in it: the steps between those, ids and classes."""
        parts = [
            np.stack([keys, object_ids[tile][ids], codes]) for tile, keys, ids, codes in self._seams[number]
        ]
        seam, firsts = np.hstack([np.zeros((3, 0), np.int64), *parts]), self._scene.store.firsts
        seam = seam[:, np.argsort(seam[0])]
        each, arrays = np.split(seam, np.searchsorted(seam[0], firsts[1:-1]), axis=1), {}
        for contents, first, (keys, ids, classes) in zip(self._contents, firsts[:-1], each, strict=True):
            if len(keys):
                arrays[contents] = np.stack([np.diff(keys, prepend=first), ids, classes]).astype(np.uint32)
        return arrays


def links(notes: Sequence[Path], held: Sequence[Sequence[str]], contents: Sequence[str]) -> np.ndarray:
    """(L, 3) the side, 0 or 1, of some clusters of two files, their ids, and one number for each object.

    Each argument has an item for each side: its note, the files in its seam, and its own contents.
    """
    shared = [side for side in (0, 1) if all(contents[side] in each for each in held)]
    if not shared:
        return np.zeros((0, 3), np.int64)
    merger, present = BlockMerger(), []
    for side, note in enumerate(notes):
        arrays = [each.astype(np.int64) for each in read_arrays(note, *(contents[n] for n in shared))]
        keys = np.concatenate([2 * each[0].cumsum() + n for n, each in zip(shared, arrays, strict=True)])
        _, ids, classes = np.hstack(arrays)
        merger.add(side, keys, ids, classes, keys % 2 == side)
        present.append(np.unique(ids[ids > 0]))
    objects = merger.finish()
    rows = np.concatenate(
        [np.c_[np.full(len(ids), n), ids, objects[n][ids]] for n, ids in enumerate(present)]
    )
    return rows[rows[:, 2] > 0]
