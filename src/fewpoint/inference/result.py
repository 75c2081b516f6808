"""One scan with its prediction, wherever that is kept."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from fewpoint.core import progress
from fewpoint.core.classes import MAX_CODE
from fewpoint.core.cloud import Cloud, Prediction
from fewpoint.data.plan import Plan
from fewpoint.inference.rules import Rules
from fewpoint.io import Frame, Scan


class ScanResult(ABC):
    """It is read a chunk at a time.

    Attributes:
        unclassified: The code of a point with no class: one that LAS has for that, or else the highest free.
    """

    def __init__(self, scan: Scan, frame: Frame, plan: Plan, rules: Rules) -> None:
        self.scan, self.frame, self.plan, self.rules = scan, frame, plan, rules
        free = (code for code in (0, 1, *range(MAX_CODE, 1, -1)) if code not in plan.classes)
        self.unclassified, self.has_heights = next(free, 0), False

    @property
    @abstractmethod
    def middle(self) -> np.ndarray:
        """(3,) in the frame, which all the scans of a survey share."""

    @abstractmethod
    def chunks(self) -> Iterator[Prediction]:
        """A prediction for each of the scan's chunks."""

    @abstractmethod
    def add_heights(self, heights_of: Callable[[np.ndarray], np.ndarray]) -> None:
        """Give each point the height that a function finds for (N, 3) of the scan's own coordinates."""

    def mapped(self, fields: Sequence[str]) -> Iterator[tuple[Cloud, Prediction, np.ndarray | bool]]:
        """Each chunk with these fields, its prediction, and which of its points no other file stands for."""
        for cloud, prediction in zip(self.scan.chunks(fields), self.chunks(), strict=True):
            yield cloud, prediction, True

    def write(self, path: str | os.PathLike, *, overwrite: bool = False, work: str = "") -> None:
        """Write the scan with its prediction, atomically, in the format that the extension names."""

        def chunks() -> Iterator[Prediction]:
            progress.report("Writing", done := 0, self.scan.count)
            for prediction in self.chunks():
                yield prediction
                progress.report("Writing", done := done + len(prediction), self.scan.count)

        classes = {self.unclassified: "unclassified"} | self.plan.classes
        classes = {**self.scan.source.class_names, **classes} if self.rules.kept else classes
        wanted = {"objects": bool(self.plan.object_classes), "height": self.has_heights}
        self.scan.write(path, chunks(), classes=classes, **wanted, overwrite=overwrite, work=work)
        progress.report("Writing", self.scan.count, self.scan.count)
