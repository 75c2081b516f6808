"""What is handed over besides the classified scan: which of it is wanted, checking that, and making it."""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields
from math import isfinite
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fewpoint.core.built_in import BuiltIn
from fewpoint.core.classes import ClassKey, class_key
from fewpoint.core.errors import FewpointError
from fewpoint.core.settings import listed, require
from fewpoint.io import Scan, metric_frame
from fewpoint.io.gis import is_layer
from fewpoint.io.outputs import Kind

if TYPE_CHECKING:
    from fewpoint.data.plan import Plan

GROUND_CODES = (2, 8, 9, 11)
"""LAS's ground, model key points, water and road surface."""
GROUND_NAMES = ("ground", "model key point", "water", "road surface", "terrain", "soil", "road", "floor")


@dataclass(frozen=True, kw_only=True)
class Deliverables:
    """The options of `segment`, `review`, `predict` and `Session.save` for what a GIS takes.

    Attributes:
        terrain: A GeoTIFF of the ground's elevation.
        canopy: A GeoTIFF of the vegetation's height above the ground.
        height: Whether to give each point its height above the ground.
        object_table: A table of objects. As GeoPackage, GeoJSON or shapefile it has their outlines.
        resolution: The side of the rasters' cells, in the scan's unit; None is usually 1 m.
        ground_classes: The classes that make the terrain; None for those whose names say so.
    """

    terrain: str | os.PathLike | None = None
    canopy: str | os.PathLike | None = None
    height: bool = False
    object_table: str | os.PathLike | None = None
    resolution: float | None = None
    ground_classes: Collection[ClassKey] | None = None

    def __post_init__(self) -> None:
        size = self.resolution
        require(size is None or (isfinite(size) and size > 0), "resolution", size, "above 0")
        object.__setattr__(self, "ground_classes", listed(self.ground_classes))
        if (size or self.ground_classes) and not (self.needs_ground or self.object_table):
            raise FewpointError(
                "--resolution and --ground-classes shape the terrain. Add --terrain, --canopy or --height."
            )

    @classmethod
    def split(cls, options: Mapping[str, Any]) -> tuple["Deliverables", dict[str, Any]]:
        """Those among some keyword arguments, and the others."""
        own = {each.name for each in fields(cls)}
        others = {name: value for name, value in options.items() if name not in own}
        return cls(**{name: options[name] for name in own & options.keys()}), others

    @property
    def needs_ground(self) -> bool:
        return bool(self.terrain or self.canopy or self.height)

    @property
    def files(self) -> list[tuple[Path, Kind]]:
        """As `check_outputs` takes them."""
        every: list[tuple[Any, Kind]] = [
            (self.object_table, "layer"),
            (self.terrain, "raster"),
            (self.canopy, "raster"),
        ]
        return [(Path(path), kind) for path, kind in every if path]

    def ground_codes(self, plan: "Plan", kept: Collection[int]) -> list[int]:
        """Those of the plan's classes, and of the codes that points keep, that make the terrain."""
        if self.ground_classes is not None:
            wanted = [plan.classes.code_of(each) for each in self.ground_classes]
        else:
            named = [code for code, name in plan.classes.titles().items() if class_key(name) in GROUND_NAMES]
            usual = {BuiltIn.GROUND, *named, *(code for code in GROUND_CODES if code not in plan.classes)}
            wanted = sorted(usual - set(plan.object_classes))
        return [int(code) for code in wanted if code in plan.classes or code in kept]

    def check(self, plan: "Plan", kept: Collection[int]) -> None:
        """Refuse what a model with this plan cannot give."""
        if self.object_table and not plan.object_classes:
            raise FewpointError(
                "There are no objects to make a table of. Add --objects CLASS, or train with object ids."
            )
        if self.needs_ground and not self.ground_codes(plan, kept):
            raise FewpointError(
                f"A terrain needs a class of ground, but the classes are {', '.join(plan.classes.values())}. "
                "Label some points 'ground', or name the ground with --ground-classes."
            )

    def check_scan(self, scan: Scan, output: str | os.PathLike | None) -> None:
        if self.height and output and Path(output).suffix.lower() == ".bin":
            raise FewpointError(
                f"Cannot write {output}: a KITTI sweep has no room for heights. Write .laz or .ply."
            )
        maps = [path for path, kind in self.files if kind == "raster" or is_layer(path)]
        if maps and metric_frame(scan).is_earth_centred:
            raise FewpointError(
                f"Cannot write {maps[0]}: {scan.name} is Earth-centred, so its x and y are no map. "
                "Reproject it."
            )
