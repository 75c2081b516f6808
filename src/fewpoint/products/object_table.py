"""The table of objects: a row for each, with its outline where the format can hold one."""

import pickle
from collections.abc import Iterator, Sequence
from itertools import islice
from math import pi, sqrt
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from fewpoint.core.classes import ClassTable, class_key
from fewpoint.core.settings import UP_AXES
from fewpoint.core.spill import Shelf, Spill
from fewpoint.inference.result import ScanResult
from fewpoint.io.gis import is_layer
from fewpoint.io.gis.features import Feature, write_features
from fewpoint.products.mapping import MapFrame
from fewpoint.products.objects import Measures, measure_objects
from fewpoint.products.outlines import PlanOutline
from fewpoint.products.terrain import Terrain

if TYPE_CHECKING:
    from pyproj import CRS

_MEASURES = (
    "x y z size_x size_y size_z height confidence outline_confidence "
    "top_x top_y top_z base_x base_y base_z area diameter length tilt"
)
COLUMNS = {"instance": int, "class": int, "name": str, "points": int} | dict.fromkeys(
    _MEASURES.split(), float
)
BUILDINGS = ("6", "building", "buildings", "roof", "roofs", "house", "houses")
"""The names of the classes whose outlines are squared off."""
_BATCH = 500


class ObjectTable:
    """The rows of one scan or survey, or of several. They wait in a temporary file.

    Args:
        by_scan: Whether to add a column that tells the rows of separate scans apart.
    """

    def __init__(self, path: Path, *, by_scan: bool = False) -> None:
        self.path, self._by_scan, self._spill = path, by_scan, Spill()
        self._parts: list[tuple[str, CRS | None, list[Shelf]]] = []

    def add(self, results: Sequence[ScanResult], view: MapFrame, terrain: Terrain | None, name: str) -> None:
        """Take in one scan or survey, from any thread."""
        objects, classes = (
            measure_objects(view.chunks(results), view.spacing, terrain),
            results[0].plan.classes,
        )
        features, shelves = (
            (feature_of(each, classes, view, outlined=is_layer(self.path)) for each in objects),
            [],
        )
        while batch := list(islice(features, _BATCH)):
            shelves.append(self._spill.put(np.frombuffer(pickle.dumps(batch), np.uint8)))
        self._parts.append((name, view.crs, shelves))

    def write(self) -> None:
        """In the coordinate system of the first scan, by name, that has one."""
        parts = sorted(self._parts, key=lambda part: part[0])
        crs = next((own for _, own, _ in parts if own), None)

        def features() -> Iterator[Feature]:
            for name, own, shelves in parts:
                for shelf in shelves:
                    batch = pickle.loads(self._spill.get(shelf).data)
                    shapes = [feature.geometry for feature in batch]
                    if is_layer(self.path) and own and own != crs:
                        shapes = _reprojected(shapes, own, crs)
                    for feature, shape in zip(batch, shapes, strict=True):
                        yield Feature([*feature.cells, *[name] * self._by_scan], shape)

        write_features(
            self.path, COLUMNS | ({"scan": str} if self._by_scan else {}), features(), "MultiPolygon", crs
        )


def feature_of(found: Measures, classes: ClassTable, view: MapFrame, *, outlined: bool) -> Feature:
    """The cells under `COLUMNS`. Positions are in the scan's coordinates, and lengths in the frame's unit."""
    name = classes.get(found.code, "")
    footprint = PlanOutline(found.xyz, view.spacing, is_building=class_key(name) in BUILDINGS)
    positions = view.frame.undo(np.stack([found.centre, found.top, found.base()])).tolist()
    centre, top, base = ([float(f"{value:.11g}") for value in xyz] for xyz in positions)
    size = (found.high - found.low)[np.argsort(UP_AXES[view.frame.up][0])]
    length, tilt = found.axis()
    cells = [
        *(found.instance, found.code, name, found.points, *centre),
        *(float(f"{value:.5g}") for value in (*size, found.height)),
        *(each and round(each, 3) for each in (found.confidence, found.outline_confidence)),
        *(*top, *base),
        *(float(f"{value:.5g}") for value in (footprint.area, 2 * sqrt(footprint.area / pi), length)),
        round(tilt, 1),
    ]
    return Feature(cells, footprint.outline(view.on_map) if outlined else None)


def _reprojected(shapes: list[Any], source: "CRS", target: "CRS | None") -> list[Any]:
    import shapely
    from pyproj import Transformer

    move = Transformer.from_crs(source, target, always_xy=True).transform
    return list(shapely.transform(shapes, lambda xy: np.column_stack(move(*xy.T))))
