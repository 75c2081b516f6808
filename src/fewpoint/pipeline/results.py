"""The tiles' verdicts, put back in each scan's own order and under the user's rules."""

import os
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from fewpoint.core import progress
from fewpoint.core.classes import MAX_CODE, resolve_class
from fewpoint.core.cloud import Cloud, Prediction
from fewpoint.core.errors import FewpointError
from fewpoint.core.settings import listed, require
from fewpoint.core.spill import Shelf, Spill
from fewpoint.io import Scan
from fewpoint.pipeline.plan import Plan
from fewpoint.pipeline.store import Chunk, PointStore

if TYPE_CHECKING:
    from fewpoint.pipeline.tile import Verdict


@dataclass(frozen=True)
class Rules:
    """What overrules the network: the codes that points keep, and the least confidence for a class."""

    keep: tuple[int, ...] = ()
    min_confidence: float = 0.0

    @classmethod
    def of(
        cls, names: Mapping[int, str], keep_classes: Collection[int | str] | None, min_confidence: float
    ) -> Self:
        require(0 <= min_confidence <= 1, "min_confidence", min_confidence, "from 0 to 1")
        keep = listed(keep_classes) or ()
        return cls(tuple(sorted({resolve_class(each, names) for each in keep})), min_confidence)

    def check(self, scan: Scan) -> None:
        if self.keep and "classification" not in scan.field_names:
            raise FewpointError(f"{scan.name} has no classes to keep. Leave out --keep-classes.")


class Ledger:
    """Verdicts, set aside under the chunks that their points came from. Several threads may add to it."""

    def __init__(self, store: PointStore, plan: Plan, rules: Rules) -> None:
        self.store, self.plan, self.rules = store, plan, rules
        self.object_ids: dict[int, np.ndarray] = {}
        """For each tile, the final id of each of its own."""
        free = (code for code in (0, 1, *range(MAX_CODE, 1, -1)) if code not in plan.classes)
        self.unclassified = next(free, 0)
        """The code of a point with no class: one that LAS has for that, or else the highest that is free."""
        self._spill = Spill()
        self._shelves: dict[Chunk, list[tuple[int, list[Shelf]]]] = {chunk: [] for chunk in store.chunks}

    def add(self, tile: int, keys: np.ndarray, verdict: "Verdict", core: np.ndarray | None) -> None:
        """Record the `core` points, or all. Their `keys` must come chunk by chunk, as a store gives them."""
        columns = [keys, verdict.classes, verdict.confidence]
        columns += [] if verdict.objects is None else [verdict.objects.astype(np.int32)]
        keys, *columns = columns if core is None else [column[core] for column in columns]
        bounds = [*np.searchsorted(keys, [chunk.first for chunk in self.store.chunks]), len(keys)]
        for chunk, start, stop in zip(self.store.chunks, bounds, bounds[1:], strict=False):
            if start < stop:
                parts = [(keys[start:stop] - chunk.first).astype(np.int32), *(c[start:stop] for c in columns)]
                self._shelves[chunk].append((tile, [self._spill.put(part) for part in parts]))

    def prediction(self, chunk: Chunk) -> Prediction:
        codes = np.array(list(self.plan.classes), np.uint8)
        classes, confidence = (
            np.full(chunk.length, self.unclassified, np.uint8),
            np.zeros(chunk.length, np.float32),
        )
        instance = np.zeros(chunk.length, np.uint32)
        for tile, shelves in self._shelves[chunk]:
            index, numbers, sureness, *objects = map(self._spill.get, shelves)
            index = index.astype(np.intp)
            classes[index], confidence[index] = codes.take(numbers), sureness
            if objects:
                instance[index] = self.object_ids[tile][objects[0]]
        if self.rules.min_confidence:
            unsure = confidence < self.rules.min_confidence
            classes[unsure], instance[unsure] = self.unclassified, 0
        if chunk.classes is not None:
            before, withheld = self.store.spill.get(chunk.classes), self.store.spill.get(chunk.withheld)
            kept = np.isin(before, self.rules.keep)
            instance[kept & (before != classes)] = 0
            classes[kept], confidence[kept] = before[kept], 1
            classes[withheld] = np.nan_to_num(before[withheld])
        return Prediction(classes, confidence, instance if self.plan.object_classes else None)


class Result:
    """One scan's prediction. It waits in a temporary file, and is read from there a chunk at a time."""

    def __init__(self, ledger: Ledger, number: int) -> None:
        self.scan, self.plan, self.frame = (
            ledger.store.scans[number],
            ledger.plan,
            ledger.store.frames[number],
        )
        self._ledger = ledger
        self._chunks = [chunk for chunk in ledger.store.chunks if chunk.scan == number]
        self._counts: dict[Chunk, np.ndarray] = {}

    def chunks(self) -> Iterator[Prediction]:
        """A prediction for each of the scan's chunks."""
        for chunk in self._chunks:
            prediction = self._ledger.prediction(chunk)
            self._counts[chunk] = np.bincount(prediction.classes)
            yield prediction

    def prediction(self) -> Prediction:
        """The whole prediction, in memory."""
        return _joined(list(self.chunks()))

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
            instance = None if whole.instance is None else whole.instance[kept]
            predictions.append(Prediction(whole.classes[kept], whole.confidence[kept], instance))
        columns = {name: np.concatenate([cloud.fields[name] for cloud in clouds]) for name in fields}
        xyz = np.concatenate([cloud.xyz for cloud in clouds])
        return Cloud(xyz, columns, self.scan.name, self.scan.crs), _joined(predictions)

    def write(self, path: str | os.PathLike) -> None:
        """Write the scan with its prediction, atomically, in the format that the extension names."""

        def chunks() -> Iterator[Prediction]:
            progress.report("Writing", 0, len(self._chunks))
            for done, prediction in enumerate(self.chunks(), 1):
                yield prediction
                progress.report("Writing", done, len(self._chunks))

        codes = {*self.plan.classes, self._ledger.unclassified}
        self.scan.write(path, chunks(), codes=codes, objects=bool(self.plan.object_classes))
        progress.report("Writing", len(self._chunks), len(self._chunks))


def write_object_table(results: Sequence[Result], path: str | os.PathLike) -> None:
    """Write a CSV with a row for each object of one scan, or of one survey."""
    from fewpoint.pipeline.objects import ObjectTable

    table = ObjectTable(results[0].frame.apply, object_classes=results[0].plan.object_classes)
    for result in results:
        for cloud, prediction in zip(result.scan.chunks(), result.chunks(), strict=True):
            table.add(cloud, prediction)
        result.scan.release()
    table.write(path, results[0].plan.classes)


def require_objects(plan: Plan) -> None:
    if not plan.object_classes:
        raise FewpointError(
            "There are no objects to make a table of. Train with --objects CLASS, or with object ids."
        )


def _joined(parts: list[Prediction]) -> Prediction:
    ids = [part.instance for part in parts if part.instance is not None]
    return Prediction(
        np.concatenate([part.classes for part in parts]),
        np.concatenate([part.confidence for part in parts]),
        np.concatenate(ids) if ids else None,
    )
