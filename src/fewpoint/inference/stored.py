"""The tiles' predictions, put back in each scan's own order and under the user's rules."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from fewpoint.core.cloud import Cloud, Glimpse, Prediction
from fewpoint.core.spill import Shelf, Spill
from fewpoint.data.store import Chunk
from fewpoint.data.tiling import TiledScene
from fewpoint.inference.result import ScanResult
from fewpoint.inference.rules import Rules

_GLIMPSED = 150_000


class StoredPrediction(ScanResult):
    """A result that waits in a temporary file, and is read from there a chunk at a time.

    Attributes:
        object_ids: For each tile, the final id of each of its own.
        clicked_ids: The final id of each object that the labels give an id.
    """

    def __init__(self, scene: TiledScene, number: int, rules: Rules, spill: Spill) -> None:
        super().__init__(scene.store.scans[number], scene.store.frames[number], scene.plan, rules)
        self._store, self._spill = scene.store, spill
        self.object_ids: dict[int, np.ndarray] = {}
        self.clicked_ids: dict[int, int] = {}
        self._chunks: dict[Chunk, list[tuple[int, list[Shelf]]]] = {
            chunk: [] for chunk in scene.store.chunks if chunk.scan == number
        }
        self._counts: dict[Chunk, np.ndarray] = {}
        self._heights: dict[Chunk, Shelf] = {}

    @property
    def middle(self) -> np.ndarray:
        return np.median(self._store.sample, axis=0) if len(self._store.sample) else np.zeros(3)

    def add(self, tile: int, keys: np.ndarray, prediction: Prediction) -> None:
        """From any thread, record this scan's share of a tile, whose `keys` come chunk by chunk."""
        for chunk, parts in self._chunks.items():
            start, stop = np.searchsorted(keys, [chunk.first, chunk.first + chunk.length])
            if start < stop:
                own = prediction[start:stop]
                columns = [(keys[start:stop] - chunk.first).astype(np.int32), own.classes, own.confidence]
                columns += [] if own.instance is None else [own.instance.astype(np.int32)]
                columns += [] if own.instance_confidence is None else [own.instance_confidence]
                parts.append((tile, [self._spill.put(column) for column in columns]))

    def add_heights(self, heights_of: Callable[[np.ndarray], np.ndarray]) -> None:
        self.has_heights = True
        for chunk, cloud in zip(self._chunks, self.scan.chunks(), strict=True):
            self._heights[chunk] = self._spill.put(heights_of(cloud.xyz).astype(np.float32))

    def chunks(self) -> Iterator[Prediction]:
        for chunk in self._chunks:
            prediction = self._read(chunk)
            self._counts[chunk] = np.bincount(prediction.classes)
            yield prediction

    def whole(self) -> Prediction:
        """The whole prediction, in memory."""
        return replace(_joined(list(self.chunks())), glimpse=self._glimpse())

    def counts(self) -> Counter[int]:
        """The number of points with each class code."""
        if len(self._counts) < len(self._chunks):
            for _ in self.chunks():
                pass
        return sum((Counter(dict(enumerate(counts.tolist()))) for counts in self._counts.values()), Counter())

    def sample(self, most: int, fields: Collection[str] = ()) -> tuple[Cloud, Prediction]:
        """At most about `most` points, drawn at random, with these fields and their prediction."""
        rng, clouds, predictions = np.random.default_rng(0), [], []
        for cloud, whole in zip(self.scan.chunks(fields), self.chunks(), strict=True):
            kept = rng.random(len(cloud)) * self.scan.count < most
            clouds.append(Cloud(cloud.xyz[kept], {name: cloud.fields[name][kept] for name in fields}))
            predictions.append(whole[kept])
        columns = {name: np.concatenate([cloud.fields[name] for cloud in clouds]) for name in fields}
        xyz = np.concatenate([cloud.xyz for cloud in clouds])
        return Cloud(xyz, columns, self.scan.name, self.scan.crs), _joined(predictions)

    def _glimpse(self) -> Glimpse:
        """Of a scan that is predicted alone. Its points come from the store, which is quick to read."""
        blocks, step = np.arange(len(self._store.low)), self.scan.count // _GLIMPSED + 1
        parts = np.array_split(blocks, len(blocks) // 256 + 1)
        records = np.concatenate([self._store.read(part)[::step].copy() for part in parts])
        xyz = (records["xyz"] - self.middle).astype(np.float32)
        return Glimpse(self.scan.name, xyz, records["key"].copy(), self.plan.classes)

    def _read(self, chunk: Chunk) -> Prediction:
        classes = np.full(chunk.length, self.unclassified, np.uint8)
        confidence, instance = np.zeros(chunk.length, np.float32), np.zeros(chunk.length, np.uint32)
        outline = np.zeros(chunk.length, np.float32) if self.plan.rates_objects else None
        for tile, shelves in self._chunks[chunk]:
            index, codes, chances, *objects = map(self._spill.get, shelves)
            index = index.astype(np.intp)
            classes[index], confidence[index] = codes, chances
            if objects:
                instance[index] = self.object_ids[tile][objects[0]]
            if outline is not None:
                outline[index] = objects[1]
        if self.rules.min_confidence:
            unsure = confidence < self.rules.min_confidence
            classes[unsure], instance[unsure] = self.unclassified, 0
        if chunk.classes is not None and (self.rules.kept or chunk.withheld.length):
            before, withheld = map(self._store.spill.get, (chunk.classes, chunk.withheld))
            self.rules.restore(before, classes, confidence, instance)
            classes[withheld] = np.nan_to_num(before[withheld])
        if outline is not None:
            outline[instance == 0] = 0
        height = self._spill.get(self._heights[chunk]) if chunk in self._heights else None
        return Prediction(
            classes, confidence, instance if self.plan.object_classes else None, outline, height
        )


def _joined(parts: list[Prediction]) -> Prediction:
    columns = zip(*(part.columns() for part in parts), strict=True)
    joined: list[Any] = [None if each[0] is None else np.concatenate(each) for each in columns]
    return Prediction(*joined)
