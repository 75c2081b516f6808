"""Making the deliverables, from the results of one scan, of a survey, or of a batch of separate scans."""

import logging
import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from fewpoint.core.cloud import Prediction
from fewpoint.core.errors import FewpointError
from fewpoint.inference.result import ScanResult
from fewpoint.io import recording
from fewpoint.products.deliverables import Deliverables
from fewpoint.products.mapping import MapFrame
from fewpoint.products.object_table import ObjectTable
from fewpoint.products.rasters import Rasters
from fewpoint.products.terrain import Terrain, default_cell

log = logging.getLogger(__name__)

BURIED = 0.2
"""If a greater share of the points lies well under a class, that is not the ground, whatever its code."""
_SAMPLE, _FINEST = 5000, 40  # the second in cells to a point spacing
_REMEDY = "Label some points 'ground', or name the ground with --ground-classes."


class Delivery:
    """Takes results with `add`, and then writes the files that are `wanted`.

    Args:
        by_scan: Whether the results are those of separate scans, which have no rasters.
    """

    def __init__(self, wanted: Deliverables, *, by_scan: bool = False) -> None:
        self.files, self._wanted = [path for path, _ in wanted.files], wanted
        self._table = ObjectTable(Path(wanted.object_table), by_scan=by_scan) if wanted.object_table else None
        self._site: _Site | None = None
        self.heights = wanted.height

    def hand_over(self, result: ScanResult, output: str | os.PathLike | None, *, overwrite: bool) -> None:
        """Write one classified scan, and then what is made from it."""
        self.add([result])
        if output is not None:
            result.write(output, overwrite=overwrite)
        self.write(overwrite=overwrite)

    def add(self, results: Sequence[ScanResult], name: str = "") -> None:
        """Take in one scan or survey, from any thread, and give its points any heights that are wanted."""
        if not (self.files or self._wanted.height):
            return
        site = _Site(results, self._wanted)
        if self._wanted.height:
            if site.terrain is None:
                log.warning("%s So its heights are NaN. %s", site.lack, _REMEDY)
            for result in results:
                result.add_heights(site.heights)
        if self._table:
            self._table.add(results, site.view, site.terrain, name)
        if self._wanted.terrain or self._wanted.canopy:
            self._site = site

    def write(self, *, overwrite: bool, work: str = "") -> None:
        """The arguments are those of `provenance.recording`."""
        if self._table:
            with recording(self._table.path, overwrite=overwrite, work=work):
                self._table.write()
        terrain, canopy = self._wanted.terrain, self._wanted.canopy
        for path, write in ((terrain, Rasters.write_terrain), (canopy, Rasters.write_canopy)):
            if path and self._site:
                with recording(path, overwrite=overwrite, work=work):
                    write(self._site.rasters, Path(path))


class _Site:
    """One scan or survey, with its `terrain`, or else a sentence on the `lack` of one."""

    def __init__(self, results: Sequence[ScanResult], wanted: Deliverables) -> None:
        self._results, self.view = results, MapFrame.of(results[0])
        self._codes = codes = wanted.ground_codes(results[0].plan, results[0].rules.kept)
        cell = wanted.resolution or default_cell(self.view)
        if cell < self.view.spacing / _FINEST:
            raise FewpointError(
                f"--resolution is {cell:g}, but the points of {results[0].scan.name} are "
                f"{self.view.spacing:.2g} apart. Give it in the scan's unit, or for degrees in metres."
            )
        name, step = results[0].scan.name, sum(result.scan.count for result in results) // _SAMPLE + 1
        sample = []

        def chunks() -> Iterator[tuple[np.ndarray, Prediction]]:
            for xyz, prediction in self.view.chunks(results):
                sample.append(xyz[::step].copy())
                yield xyz, prediction

        self.terrain = Terrain.of(chunks(), codes, cell, self.view.spacing) if codes else None
        self.lack = f"No point of {name} came out as ground."
        if self.terrain and wanted.ground_classes is None:
            xyz, depth = np.concatenate(sample), max(default_cell(self.view), self.view.spacing)
            if (buried := np.mean(xyz[:, 2] < self.terrain.at(xyz) - depth)) > BURIED:
                self.terrain = None
                self.lack = f"{buried:.0%} of {name} lies under class {codes[0]}, which cannot be the ground."

    def heights(self, xyz: np.ndarray) -> np.ndarray:
        """(N,) above the terrain, in the unit of z, for points in the scan's own coordinates."""
        local = self.view.frame.apply(xyz)
        ground = self.terrain.at(local) if self.terrain else np.nan
        return (local[:, 2] - ground) / self.view.frame.height_scale

    @cached_property
    def rasters(self) -> Rasters:
        if self.terrain is None:
            raise FewpointError(f"{self.lack} So it has no terrain or canopy. {_REMEDY}")
        classes = self._results[0].plan.classes
        return Rasters(self.view.chunks(self._results), classes, self._codes, self.view, self.terrain)
