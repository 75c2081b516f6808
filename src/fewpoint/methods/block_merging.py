"""BlockMerging (Wang et al. 2018): join the clusters of overlapping blocks into objects.

The published method relabels one block after another, so its result depends on their order and it never
unites two objects that a later block shows to be one. Here every pair of blocks votes on its overlap, and
the objects are the connected sets of clusters.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fewpoint.core.errors import FewpointError
from fewpoint.core.spill import Shelf, Spill
from fewpoint.geometry.graphs import commonest, components

_RECORD = np.dtype([("key", np.int64), ("cluster", np.int64), ("core", np.bool_)])
_BUCKETS = 1021  # a prime, so that packed voxel keys spread evenly too
_RECORDS_IN_MEMORY = 1_000_000


@dataclass(frozen=True, eq=False)
class _Block:
    """A block's clusters are numbered from `first`, over all blocks."""

    first: int
    records: Shelf
    bounds: np.ndarray  # (_BUCKETS + 1,) where each bucket's records start
    classes: np.ndarray  # of each local id; -1 for one that is no object
    lowest_key: np.ndarray  # of each local id's core points; the largest integer if it has none
    anchors: np.ndarray  # (A, 2) a cluster, and the anchor that it holds


class BlockMerger:
    """Gives the clusters of overlapping blocks ids over the whole scan, whatever the blocks' order.

    A cluster joins one of the same class in another block if that holds most of the points that it shares
    with the block, and one of those is in the block's core. Points wait on disk, so memory follows the number
    of clusters.
    """

    def __init__(self) -> None:
        self._blocks: dict[int, _Block] = {}
        self._clusters = self._records = 0
        self._spill = Spill()

    def add(
        self,
        block: int,
        keys: np.ndarray,
        ids: np.ndarray,
        classes: np.ndarray,
        core: np.ndarray | None = None,
        anchors: np.ndarray | None = None,
    ) -> None:
        """Record one block.

        Args:
            block: Its number.
            keys: (N,) integers that name the same point in every block, and no two points of this one.
            ids: (N,) cluster ids that count within the block, with 0 for no object.
            classes: (N,) classes from 0. A cluster has its points' commonest.
            core: (N,) bool, the points that this block answers for; the others only overlap. None is all.
            anchors: (N,) integers. Clusters whose core points hold the same one, above 0, are one object.
        """
        if block in self._blocks:
            raise FewpointError(f"Block {block} was added twice. Give each block its own number.")
        keys, ids, classes = (np.asarray(values, np.int64) for values in (keys, ids, classes))
        core = np.ones(len(keys), bool) if core is None else core
        count = ids.max(initial=0) + 1
        majority = commonest(ids, classes, count)
        majority[0] = -1
        owned = core & (ids > 0)
        lowest_key = np.full(count, np.iinfo(np.int64).max)
        np.minimum.at(lowest_key, ids[owned], keys[owned])
        clusters = ids + self._clusters
        held = np.zeros((0, 2), np.int64)
        if anchors is not None:
            held = np.unique(np.stack([clusters, anchors], 1)[owned & (anchors > 0)], axis=0)

        buckets = (keys % _BUCKETS).astype(np.int16)
        records = np.empty(len(keys), _RECORD)
        records["key"], records["cluster"], records["core"] = keys, clusters, core
        shelf = self._spill.put(records[np.argsort(buckets, kind="stable")])
        bounds = np.r_[0, np.bincount(buckets, minlength=_BUCKETS).cumsum()]
        self._blocks[block] = _Block(self._clusters, shelf, bounds, majority, lowest_key, held)
        self._clusters += count
        self._records += len(keys)

    def finish(self) -> dict[int, np.ndarray]:
        """For each block, an array from its ids to the scan's: 1 to K, in the order of their lowest keys.

        0 stays 0, and so becomes an object that holds no core point.
        """
        blocks = list(self._blocks.values())
        if not blocks:
            return {}
        held = np.concatenate([block.anchors for block in blocks])
        _, first, anchor = np.unique(held[:, 1], return_index=True, return_inverse=True)
        links = np.concatenate([self._links(blocks), np.stack([held[:, 0], held[first[anchor], 0]], 1)])
        objects = components(self._clusters, links)

        unseen = np.iinfo(np.int64).max
        lowest_key = np.full(objects.max() + 1, unseen)
        np.minimum.at(lowest_key, objects, np.concatenate([block.lowest_key for block in blocks]))
        numbers = np.array(list(self._blocks)).repeat([len(block.classes) for block in blocks])
        lowest_block = np.full(len(lowest_key), unseen)
        np.minimum.at(lowest_block, objects, numbers)
        rank = np.argsort(np.lexsort((lowest_block, lowest_key)))
        final = np.where(lowest_key == unseen, 0, rank + 1)[objects]
        return {
            number: final[block.first : block.first + len(block.classes)]
            for number, block in self._blocks.items()
        }

    def _links(self, blocks: list[_Block]) -> np.ndarray:
        """(L, 2) clusters that are one object."""
        pairs = shared = in_core = np.empty(0, np.int64)
        for records in self._passes(blocks):
            records = records[np.argsort(records["key"])]
            step = 1
            while (same := np.flatnonzero(records["key"][step:] == records["key"][:-step])).size:
                a, b = records[np.r_[same, same + step]], records[np.r_[same + step, same]]
                pairs, row = np.unique(
                    np.r_[pairs, a["cluster"] * self._clusters + b["cluster"]], return_inverse=True
                )
                shared = np.bincount(row, np.r_[shared, np.ones(len(a))])
                in_core = np.bincount(row, np.r_[in_core, b["core"]])
                step += 1
        ours, theirs = np.divmod(pairs, self._clusters)
        their_block = np.searchsorted([block.first for block in blocks], theirs, side="right")
        overlap = np.unique(ours * (len(blocks) + 1) + their_block, return_inverse=True)[1]
        classes = np.concatenate([block.classes for block in blocks])
        alike = (classes[ours] == classes[theirs]) & (classes[ours] >= 0)
        most = 2 * shared > np.bincount(overlap, shared)[overlap]
        return np.stack([ours, theirs], 1)[alike & most & (in_core > 0)]

    def _passes(self, blocks: list[_Block]) -> Iterator[np.ndarray]:
        """All records, in parts that fit in memory and never part the records of one key."""
        step = max(1, _BUCKETS * _RECORDS_IN_MEMORY // max(self._records, 1))
        for low in range(0, _BUCKETS, step):
            ends = [low, min(low + step, _BUCKETS)]
            yield self._spill.get(*(block.records.part(*block.bounds[ends].tolist()) for block in blocks))
