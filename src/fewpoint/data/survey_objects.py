"""The labelled objects of a survey, whose files may share one numbering or each count from 1."""

from collections import defaultdict
from functools import cached_property
from itertools import combinations

import numpy as np

from fewpoint.core.labels import ScanLabels
from fewpoint.data.store import PointStore
from fewpoint.geometry.graphs import components


class SurveyObjects:
    """One id in two files is one object if its parts share a class, and lie within a usual object's size."""

    def __init__(self, store: PointStore, spacing: float) -> None:
        self._firsts, self._spacing = store.firsts, spacing
        self._boxes: dict[
            tuple[int, int], np.ndarray
        ] = {}  # by scan and id: the low corner, and minus the high
        self._classes: dict[tuple[int, int], set[int]] = defaultdict(set)

    def add(self, labels: ScanLabels, xyz: np.ndarray) -> None:
        """Take in the labels of one tile, indexed by key, and their (M, 3) positions."""
        parts, part_of = self._parts(labels)
        boxes = np.full((len(parts), 6), np.inf)
        np.minimum.at(boxes, part_of, np.c_[xyz, -xyz])
        for part, box in zip(parts, boxes, strict=True):
            self._boxes[part] = np.minimum(box, self._boxes.get(part, box))
        for key in np.unique(part_of * 256 + labels.classes).tolist():
            self._classes[parts[key // 256]].add(key % 256)

    def ids(self, labels: ScanLabels) -> np.ndarray:
        """(M,) ids that count over the whole survey, once every tile has been added."""
        parts, part_of = self._parts(labels)
        return np.array([self._joined.get(part, 0) for part in parts], np.int64)[part_of]

    def _parts(self, labels: ScanLabels) -> tuple[list[tuple[int, int]], np.ndarray]:
        scan = np.searchsorted(self._firsts, labels.index, "right") - 1
        ids, id_of = np.unique(0 * scan if labels.instance is None else labels.instance, return_inverse=True)
        keys, part_of = np.unique(scan * len(ids) + id_of, return_inverse=True)
        return list(zip((keys // len(ids)).tolist(), ids[keys % len(ids)].tolist(), strict=True)), part_of

    @cached_property
    def _joined(self) -> dict[tuple[int, int], int]:
        parts = sorted(part for part in self._boxes if part[1] > 0)
        boxes = np.array([self._boxes[part] for part in parts]).reshape(-1, 6)
        low, high = boxes[:, :3], -boxes[:, 3:]
        sizes = np.linalg.norm((high - low)[:, :2], axis=1)
        reach = (np.median(sizes) if parts else 0) + 4 * self._spacing
        with_id = defaultdict(list)
        for number, (_, instance) in enumerate(parts):
            with_id[instance].append(number)
        links = [
            (a, b)
            for numbers in with_id.values()
            for a, b in combinations(numbers, 2)
            if self._classes[parts[a]] & self._classes[parts[b]]
            and np.linalg.norm(np.maximum(low[a] - high[b], low[b] - high[a]).clip(0)) <= reach
        ]
        objects = components(len(parts), np.array(links, np.int64).reshape(-1, 2)) + 1
        return dict(zip(parts, objects.tolist(), strict=True))
