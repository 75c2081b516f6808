"""The scene of one job of a survey: some whole files, and the margin of their neighbours around them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fewpoint.core.cloud import Cloud
from fewpoint.core.spill import Spill
from fewpoint.data import tiling
from fewpoint.data.catalogue import CatalogueEntry
from fewpoint.data.channels import FieldSummary
from fewpoint.data.copies import originals
from fewpoint.data.plan import Plan
from fewpoint.data.store import Holds, PointStore
from fewpoint.data.tiling import TiledScene
from fewpoint.geometry.footprint import Footprint
from fewpoint.geometry.tiles import Box, split
from fewpoint.io import Scan

_SMALL_FILES = 400 << 20  # bytes, which keep a job of several files off the disk


class Part(NamedTuple):
    """A file, what its fields are multiplied by, and the `area` to read of it, or None for all."""

    entry: CatalogueEntry
    gains: dict[str, float]
    area: Footprint | None


class _MarginStore(PointStore):
    def __init__(self, parts: Sequence[Part], fields: Sequence[str], *, keep_classes: bool) -> None:
        self._parts = parts
        scans, frames = [part.entry.scan() for part in parts], [part.entry.frame for part in parts]
        spill = Spill(_SMALL_FILES if sum(part.area is None for part in parts) > 1 else None)
        super().__init__(scans, fields, keep_classes=keep_classes, frames=frames, spill=spill)
        self.summaries = [FieldSummary.of(part.entry.values, part.gains) for part in parts]

    def _clouds(self, scan: Scan, fields: Sequence[str]) -> Iterator[tuple[int, Cloud, Holds | None]]:
        entry, _, area = self._parts[len(self.scans)]
        if area is None:
            yield from super()._clouds(scan, fields)
        else:
            yield from (
                (start, cloud, area.holds) for start, cloud in scan.stretches(fields, entry.spans(area))
            )

    def _let_go(self, scan: Scan) -> None:
        """A whole file is about to be written, so it is not decoded again for that."""
        if self._parts[len(self.scans)].area is not None:
            scan.release()


class MarginScene(TiledScene):
    """It lies on the survey's grid, answers for the whole files only, and sees a shared point once."""

    def __init__(
        self, parts: Sequence[Part], plan: Plan, anchor: np.ndarray, *, at_home: bool, keep_classes: bool
    ) -> None:
        fields = [channel.name for channel in plan.channels]
        super().__init__(_MarginStore(parts, fields, keep_classes=keep_classes), plan, anchor)
        self.at_home, self.own = at_home, [n for n, part in enumerate(parts) if part.area is None]
        self._steps = [part.entry.step * self.scale for part in parts]
        corners = np.tile(anchor[:2], 2)
        self.footprints = [Footprint((part.entry.footprint.boxes - corners) * self.scale) for part in parts]

    def tiles(self) -> list[Box]:
        """As few as its own points need, since other jobs keep the cores busy."""
        sample = self.place(np.concatenate([self.store.samples[number] for number in self.own]))[:, :2]
        return split(
            sample, -(-len(sample) * self.store.stride // tiling.TILE_POINTS), self.plan.coarsest_voxel
        )

    def wanted(self, xyz: np.ndarray, keys: np.ndarray, margin: float) -> np.ndarray:
        is_own = np.isin(np.arange(len(self.footprints)), self.own)
        wanted = is_own.repeat(np.diff(np.searchsorted(keys, self.store.firsts)))
        if margin:
            others = np.flatnonzero(~wanted)
            area = Footprint(np.concatenate([self.footprints[number].boxes for number in self.own]))
            wanted[others] = area.grown(margin).holds(xyz[others])
        return wanted

    def originals(self, xyz: np.ndarray, keys: np.ndarray) -> np.ndarray | None:
        return originals(xyz, np.searchsorted(keys, self.store.firsts[:-1]), self.footprints, self._steps)
