"""Which files of a survey see each other, and which are predicted together."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fewpoint.data import tiling
from fewpoint.data.catalogue import CatalogueEntry
from fewpoint.data.margins import Part
from fewpoint.geometry.footprint import Footprint, touching
from fewpoint.inference.survey.baseline import Baseline
from fewpoint.io import provenance

JOB_POINTS = 3_000_000
"""Smaller files share a job up to this size, since the margin of one alone would be most of its work."""


@dataclass(frozen=True, eq=False)
class Layout:
    """Files are known by their numbers.

    Attributes:
        seen: For each file, those that its result depends on, itself included.
        works: For each, a digest of all that its result depends on.
    """

    baseline: Baseline
    entries: Sequence[CatalogueEntry]
    gains: list[dict[str, float]]
    seen: list[list[int]]
    works: list[str]

    @classmethod
    def of(cls, baseline: Baseline, entries: Sequence[CatalogueEntry], recipe: str) -> "Layout":
        bounds, gains = np.array([entry.footprint.bounds for entry in entries]), baseline.gains(entries)
        shared, seen, works = json.dumps(baseline.facts()), [], []
        for number, entry in enumerate(entries):
            area = baseline.seen_from(entry.footprint)
            near = np.flatnonzero(touching(area.bounds, bounds)).tolist()
            seen.append(sorted({number, *(n for n in near if area.meets(entries[n].footprint.boxes).any())}))
            inputs = [(entries[n].contents, gains[n], n == number) for n in seen[-1]]
            works.append(provenance.digest(recipe, shared, json.dumps(inputs)))
        return cls(baseline, entries, gains, seen, works)

    def neighbours(self) -> list[set[int]]:
        """For each file, the others that it sees and is seen by."""
        return [{n for n in seen if n != own and own in self.seen[n]} for own, seen in enumerate(self.seen)]

    def parts(self, group: Sequence[int]) -> list[Part]:
        """What the job of these files reads, in the survey's order."""
        areas = [self.baseline.seen_from(self.entries[number].footprint).boxes for number in group]
        area = Footprint(np.unique(np.concatenate(areas), axis=0))
        numbers = sorted({n for number in group for n in self.seen[number]})
        return [Part(self.entries[n], self.gains[n], None if n in group else area) for n in numbers]

    def jobs(self, numbers: Sequence[int]) -> list[list[int]]:
        """These files in compact groups, each near the last. A machine's cores do not change them."""
        counts = np.array([entry.count for entry in self.entries])
        boxes = np.array([entry.bulk() for entry in self.entries])

        def halves(files: np.ndarray, most: int) -> list[list[int]]:
            if len(files) == 1 or counts[files].sum() <= most:
                return [sorted(files.tolist())]
            low, high = boxes[files, :2], boxes[files, 2:]
            axis = np.ptp(low + high, axis=0).argmax()
            order = np.argsort(middles := (low + high)[:, axis] / 2, kind="stable")
            shares = counts[files[order]].cumsum() / counts[files].sum()
            within_a_row = np.diff(middles[order]) < np.median((high - low)[:, axis]) / 2
            cut = 1 + np.argmin(np.abs(shares[:-1] - 0.5) + 0.3 * within_a_row)
            return [group for half in np.split(files[order], [cut]) for group in halves(half, JOB_POINTS)]

        return halves(np.array(numbers), min(JOB_POINTS, 2 * tiling.TILE_POINTS)) if numbers else []
