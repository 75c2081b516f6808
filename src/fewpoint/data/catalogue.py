"""What a survey knows of each file, from one pass over its points. A header's bounds are not trusted."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Self

import numpy as np

from fewpoint.data.channels import FieldSummary, Values
from fewpoint.data.store import usable_points
from fewpoint.geometry.footprint import Footprint
from fewpoint.io import Frame, Scan, find_field
from fewpoint.io.notes import read_arrays, read_facts, write_note

RUN = 50_000
"""The points of a file that are read or skipped together, as many as a chunk of LAZ usually holds."""
SEEDS = 12
_SAMPLE = 500
_MIXERS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9], np.uint64)
_ARRAYS = ("low", "runs", "sample", "seeds")


@dataclass(frozen=True, eq=False)
class CatalogueEntry:
    """One file. Positions are those of its usable points, in its frame.

    Attributes:
        contents: A digest of the file, and of how it is read.
        step: What its coordinates are rounded to, or 0.
        values: The measurements in each field that the model uses.
        low: (3,) the lowest corner.
        runs: (R, 4) the box of each run of points.
        sample: (S, 3) evenly spaced points.
        seeds: Its `lottery` winners.
    """

    path: Path
    contents: str
    count: int
    field_names: tuple[str, ...]
    crs: str | None
    frame: Frame
    step: float
    values: dict[str, Values]
    footprint: Footprint
    low: np.ndarray
    runs: np.ndarray
    sample: np.ndarray
    seeds: np.ndarray

    @classmethod
    def of(cls, scan: Scan, contents: str, frame: Frame, fields: Sequence[str]) -> Self:
        assert scan.path is not None
        names, summary = [find_field(scan, name) for name in fields], FieldSummary(fields)
        runs = np.tile([np.inf, np.inf, -np.inf, -np.inf], (-(-scan.count // RUN), 1))
        first, low, footprints, sample, seeds = (
            0,
            np.full(3, np.inf),
            [],
            [np.zeros((0, 3))],
            np.zeros((0, 3)),
        )
        for cloud in scan.chunks([*names, *{"withheld"}.intersection(scan.field_names)]):
            xyz, index, columns, _ = usable_points(scan, frame, cloud, names)
            if len(xyz):
                for name, column in zip(fields, columns, strict=True):
                    summary.add(name, column.take(index))
                numbers = np.arange(first // RUN, (first + len(cloud) - 1) // RUN + 1)
                parts = np.split(xyz, np.searchsorted(index, numbers[1:] * RUN - first))
                for run, part in zip(numbers, parts, strict=True):
                    least = [part[:, axis].min(initial=np.inf) for axis in range(3)]
                    runs[run, :2], low = np.minimum(runs[run, :2], least[:2]), np.minimum(low, least)
                    runs[run, 2:] = [part[:, axis].max(initial=runs[run, 2 + axis]) for axis in range(2)]
                footprints.append(Footprint.of(xyz))
                sample.append(xyz[:: scan.count // _SAMPLE + 1].copy())
                seeds = lottery(np.r_[seeds, lottery(xyz)])
            first += len(cloud)
        values = {name: summary.measured(name).thinned(name == "intensity") for name in fields}
        across, upright = scan.source.resolution[:2], scan.source.resolution[2] * frame.height_scale
        step = float(min(upright, *across) if not frame.projection else upright)
        facts = scan.path, contents, scan.count, scan.field_names, scan.crs, frame, step, values
        return cls(*facts, Footprint.union(footprints), low, runs, np.concatenate(sample), seeds)

    @classmethod
    def recalled(cls, note: Path, path: Path, contents: str) -> Self | None:
        """As `save` left it, if that was for these contents."""
        facts = read_facts(note)
        if facts.get("contents") != contents:
            return None
        boxes, *arrays = read_arrays(note, "boxes", *_ARRAYS)
        values = {name: Values.from_list(each) for name, each in facts["values"].items()}
        known = facts["count"], tuple(facts["fields"]), facts["crs"], Frame(*facts["frame"]), facts["step"]
        return cls(path, contents, *known, values, Footprint(boxes), *arrays)

    def save(self, note: Path) -> None:
        facts = {name: getattr(self, name) for name in ("contents", "count", "crs", "step")}
        facts |= {"fields": self.field_names, "frame": astuple(self.frame)}
        facts["values"] = {name: each.as_list() for name, each in self.values.items()}
        arrays = [("boxes", self.footprint.boxes), *((name, getattr(self, name)) for name in _ARRAYS)]
        write_note(note, facts, arrays)

    def bulk(self) -> np.ndarray:
        """(4,) its box, without stray points."""
        return (
            np.quantile(self.sample[:, :2], [0.02, 0.98], axis=0).ravel() if len(self.sample) else np.zeros(4)
        )

    def scan(self) -> Scan:
        return Scan.unopened(self.path, self.count, self.field_names)

    def spans(self, area: Footprint) -> list[range]:
        """The stretches of its points, in order, that hold all those in `area`."""
        edges = np.flatnonzero(np.diff(area.meets(self.runs), prepend=False, append=False)) * RUN
        return [range(start, min(stop, self.count)) for start, stop in edges.reshape(-1, 2).tolist()]


def lottery(xyz: np.ndarray) -> np.ndarray:
    """`SEEDS` of the (N, 3) places, at random, yet the same in whatever order, files or copies they come."""
    tickets = np.floor(xyz * 1e5 + 0.318).astype(np.int64).view(np.uint64) @ _MIXERS
    tickets = (tickets ^ tickets >> np.uint64(32)) * _MIXERS[0]
    kept = np.argpartition(tickets, min(len(xyz), 64 * SEEDS) - 1)[: 64 * SEEDS]
    return xyz[kept][np.unique(tickets[kept], return_index=True)[1][:SEEDS]]
