"""A prediction of a survey's file, read back from its draft or else from its written result."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from fewpoint.core.cloud import Cloud, Prediction
from fewpoint.data.catalogue import CatalogueEntry
from fewpoint.data.plan import Plan
from fewpoint.inference.result import ScanResult
from fewpoint.inference.rules import Rules
from fewpoint.inference.survey.records import FileRecord
from fewpoint.io import open_scan
from fewpoint.io.notes import read_arrays
from fewpoint.io.result_fields import fields_written

_TERRAIN = threading.Lock()  # which all the results of a survey share, and which is made as it is asked


class SavedResult(ScanResult):
    """It holds no points, and can be sent to another process until it has heights.

    Attributes:
        ids: Those of its clusters, where they are to replace those on record.
        is_draft: Whether it is read from the draft.
        is_edited: Whether somebody has changed the written result, whose points may be others now.
    """

    def __init__(
        self, entry: CatalogueEntry, record: FileRecord, plan: Plan, rules: Rules, *, is_draft: bool
    ) -> None:
        super().__init__(entry.scan(), entry.frame, plan, rules)
        self.record, self.is_draft, self.is_edited = record, is_draft, False
        self.ids: np.ndarray | None = None
        self._middle = entry.seeds[0] if len(entry.seeds) else np.zeros(3)
        self._heights_of: Callable[[np.ndarray], np.ndarray] | None = None
        self._counts: Counter[int] = Counter()

    @property
    def middle(self) -> np.ndarray:
        return self._middle

    def add_heights(self, heights_of: Callable[[np.ndarray], np.ndarray]) -> None:
        self._heights_of, self.has_heights = heights_of, True

    def chunks(self) -> Iterator[Prediction]:
        clouds = self.scan.chunks() if self._heights_of else iter(())
        for prediction in self._predictions():
            self._counts += Counter(dict(enumerate(np.bincount(prediction.classes).tolist())))
            if self._heights_of:
                xyz = next(clouds).xyz
                with _TERRAIN:
                    prediction = replace(prediction, height=self._heights_of(xyz).astype(np.float32))
            yield prediction

    def mapped(self, fields: Sequence[str]) -> Iterator[tuple[Cloud, Prediction, np.ndarray | bool]]:
        is_like_scan = self.scan.name.endswith(self.record.output.suffix)
        if not self.is_draft and (is_like_scan or self.is_edited):
            pairs = self._written(fields)
        else:
            pairs = zip(self.scan.chunks(fields), self._predictions(), strict=True)
        start, copies = 0, np.unpackbits(read_arrays(self.record.note, "copies")[0])
        for cloud, prediction in pairs:
            yield cloud, prediction, self.is_edited or copies[start : (start := start + len(cloud))] == 0

    def deliver(self, *, overwrite: bool) -> Counter[int]:
        """Write the result with its ids, and count its classes."""
        self._counts = Counter()
        self.write(self.record.output, overwrite=overwrite, work=self.stamp())
        self.scan.release()
        return self._counts

    def stamp(self) -> str:
        return self.record.stamp(self._ids())

    def _ids(self) -> np.ndarray:
        return self.record.ids() if self.ids is None else self.ids

    def _predictions(self) -> Iterator[Prediction]:
        return self._drafted() if self.is_draft else (each for _, each in self._written([]))

    def _drafted(self) -> Iterator[Prediction]:
        names = ["classes", "confidence", *["instance"] * bool(self.plan.object_classes)]
        number, left, numbered = 0, self.scan.count, self._numbering(self.record.clusters())
        while left:
            yield (prediction := numbered(*read_arrays(self.record.draft, *(f"{n}{number}" for n in names))))
            number, left = number + 1, left - len(prediction)

    def _written(self, fields: Sequence[str]) -> Iterator[tuple[Cloud, Prediction]]:
        result, names = open_scan(self.record.output), fields_written(objects=bool(self.plan.object_classes))
        numbered = self._numbering(self.record.ids())
        for cloud in result.chunks([*names, *(name for name in fields if name in result.field_names)]):
            yield cloud, numbered(*(cloud.fields[name] for name in names))

    def _numbering(self, stored: np.ndarray) -> Callable[..., Prediction]:
        """What makes a prediction of columns in which the clusters have these numbers. Any others stay."""
        ids, order = self._ids(), np.argsort(stored)
        stored, ids = np.r_[0, stored[order]], np.r_[0, ids[order]]
        outline = np.r_[0, read_arrays(self.record.note, "outline")[0][order]].astype(np.float32)

        def numbered(
            classes: np.ndarray, confidence: np.ndarray, own: np.ndarray | None = None
        ) -> Prediction:
            prediction = Prediction(classes.astype(np.uint8), confidence.astype(np.float32))
            if own is not None:
                at = np.searchsorted(stored, own).clip(max=len(stored) - 1)
                is_known = stored[at] == own
                prediction.instance = np.where(is_known, ids[at], own).astype(np.uint32)
                prediction.instance_confidence = outline[at] * is_known if self.plan.rates_objects else None
            return prediction

        return numbered
