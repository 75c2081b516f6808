"""What all the jobs of a survey share, so that together they give the result of one merged scan."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from fewpoint.core.classes import ClassTable
from fewpoint.data.catalogue import CatalogueEntry
from fewpoint.data.channels import FieldSummary, match_colour_depths
from fewpoint.data.compatibility import check_spacing, match_scales
from fewpoint.data.margins import MarginScene, Part
from fewpoint.data.patches import patches
from fewpoint.data.plan import Plan
from fewpoint.data.tiling import anchor_of, unit_scale
from fewpoint.geometry.footprint import Footprint
from fewpoint.inference.job import Job
from fewpoint.inference.tiles import context_of
from fewpoint.io import Frame
from fewpoint.io.notes import read_facts, write_note

DRIFT = 1.15
"""How far a changed survey's intensity or spacing may be from those that its results were made with."""
_TO_PLAN, _TO_CHECK = 20_000, 200  # the points of a patch
_SIZES = ("spacing", "voxel", "metres_per_unit")


@dataclass(frozen=True, eq=False)
class Baseline:
    """Each depends a little on every file.

    Attributes:
        anchor: (3,) the corner of the grid, in the `frame`.
        gain: What intensity is multiplied by.
        at_home: Whether the survey is the scan that the model was trained on.
    """

    plan: Plan
    frame: Frame
    anchor: np.ndarray
    gain: float = 1.0
    at_home: bool = False

    @classmethod
    def of(cls, job: Job, entries: Sequence[CatalogueEntry]) -> Self:
        plan, frame, filled = job.plan, entries[0].frame, [entry for entry in entries if len(entry.sample)]
        if not filled:
            return cls(plan, frame, np.zeros(3))
        name = entries[0].path.name + f" and {len(entries) - 1} more" * (len(entries) > 1)
        summaries = [FieldSummary.of(entry.values) for entry in filled]
        if job.measure:
            plan = job.measure(patches(filled, _TO_PLAN, name))
        else:
            match_scales(plan, summaries, name)
            check_spacing(plan, patches(filled, _TO_CHECK, name))
        low = np.min([entry.low for entry in filled], axis=0)
        middle = np.median([np.median(entry.sample, axis=0) for entry in filled], axis=0)
        anchor = anchor_of(low, middle, plan.voxel / unit_scale(frame, plan.metres_per_unit))
        baseline = cls(plan, frame, anchor, summaries[0].gains.get("intensity", 1.0))
        return replace(baseline, at_home=baseline._has_landmarks(filled))

    @classmethod
    def recalled(cls, note: Path, job: Job) -> Self | None:
        """As `save` left it, if that was for this model and these options."""
        facts = read_facts(note)
        if facts.get("recipe") != job.recipe:
            return None
        plan = job.plan
        if job.measure:
            plan = replace(plan, classes=ClassTable(dict(facts["classes"])), **facts["sizes"])
        return cls(plan, Frame(*facts["frame"]), np.array(facts["anchor"]), facts["gain"], facts["at_home"])

    def save(self, note: Path, job: Job) -> None:
        write_note(note, self.facts() | {"recipe": job.recipe, "frame": astuple(self.frame)})

    def facts(self) -> dict[str, Any]:
        """What a result depends on, besides the model and its files."""
        sizes = {name: getattr(self.plan, name) for name in _SIZES}
        planned = {"classes": list(self.plan.classes.items()), "sizes": sizes, "scale": self.scale}
        return planned | {"anchor": self.anchor.tolist(), "gain": self.gain, "at_home": self.at_home}

    def serves_for(self, fresh: "Baseline") -> bool:
        """Any grid is as good as another, but intensity and sizes must still be about right."""
        ratios = self.gain / fresh.gain, self.plan.voxel / fresh.plan.voxel
        is_alike = (self.plan.classes, self.scale) == (fresh.plan.classes, fresh.scale)
        return is_alike and all(1 / DRIFT < ratio < DRIFT for ratio in ratios)

    @property
    def scale(self) -> float:
        return unit_scale(self.frame, self.plan.metres_per_unit)

    def gains(self, entries: Sequence[CatalogueEntry]) -> list[dict[str, float]]:
        """What each file's fields are multiplied by."""
        summaries = [FieldSummary.of(entry.values) for entry in entries]
        match_colour_depths(summaries)
        return [each.gains | {"intensity": self.gain} for each in summaries]

    def seen_from(self, footprint: Footprint) -> Footprint:
        """All that the prediction of these points depends on."""
        (halo, margin), side = context_of(self.plan), self.plan.coarsest_voxel / self.scale
        cells = footprint.grown(self.plan.voxel / self.scale / 100).on_grid(self.anchor[:2], side)
        return cells.grown(max(halo, margin) / self.scale)

    def _has_landmarks(self, entries: Sequence[CatalogueEntry]) -> bool:
        marks = np.reshape(self.plan.landmarks, (-1, 3))[:, :2] / self.scale + self.anchor[:2]
        area = Footprint(np.tile(marks, 2)).grown(self.plan.voxel / self.scale)
        parts = [Part(entry, {}, area) for entry in entries if area.meets(entry.footprint.boxes).any()]
        options = {"at_home": False, "keep_classes": False}
        return bool(parts) and MarginScene(parts, self.plan, self.anchor, **options).has_landmarks()
