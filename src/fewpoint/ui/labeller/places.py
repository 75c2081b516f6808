"""A file of places to step through, such as those that `fewpoint review` finds doubtful."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fewpoint.core.errors import FewpointError
from fewpoint.io import Scan, gis
from fewpoint.io.fields import AXES, canonical_names
from fewpoint.io.labels.clicks import read_table
from fewpoint.io.labels.marks import Marks
from fewpoint.io.labels.projecting import reprojection
from fewpoint.io.saving import from_text
from fewpoint.ui.labeller.labels.clicks_file import read_lines


@dataclass(frozen=True, eq=False)
class PlaceToVisit:
    """`xyz` is in the scan's coordinates. `note` holds the file's other columns."""

    xyz: np.ndarray
    note: str


def read_places(path: Path, scan: Scan) -> list[PlaceToVisit]:
    """The rows of any table with x, y and z, or the points of a GIS layer, in their order."""
    marks, notes = _of_layer(path) if gis.is_layer(path) else _of_table(path)
    if marks.outlines or np.isnan(marks.xyz).any():
        raise _no_position(path)
    xyz = marks.xyz.copy()
    if len(marks) and (reproject := reprojection(marks, scan)):
        xyz[:, :2] = np.column_stack(reproject(*xyz[:, :2].T))
    return list(map(PlaceToVisit, xyz, notes))


def _of_table(path: Path) -> tuple[Marks, list[str]]:
    marks = read_table(path)[0]
    if not len(marks):
        return marks, []
    layout, rows = read_lines(path, marks)
    if layout is None:
        raise _no_position(path)
    return marks, [_note(layout.header, map(from_text, rows[line].cells)) for line in marks.rows.tolist()]


def _of_layer(path: Path) -> tuple[Marks, list[str]]:
    gis.require_libraries(path)
    import pyogrio
    import shapely

    if not path.is_file():
        raise FewpointError(f"There is no file {path}. Check the path.")
    try:
        facts, _, shapes, columns = pyogrio.raw.read(path.resolve())
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
        raise FewpointError(f"Cannot read {path} ({error}). Export it again, or as CSV.") from error
    if shapes is None:
        raise _no_position(path)
    points = shapely.from_wkb(shapes)
    xyz = np.column_stack([shapely.get_x(points), shapely.get_y(points), shapely.get_z(points)])
    notes = [_note(facts["fields"], (column[row] for column in columns)) for row in range(len(xyz))]
    return Marks(path.name, np.arange(len(xyz)) + 1, xyz, None, crs=facts["crs"]), notes


def _note(header: Iterable[str], cells: Iterable[object]) -> str:
    """The page gives a place's position and number in other ways."""
    names = list(header)
    return " · ".join(
        f"{name.replace('_', ' ')}: {cell}"
        for name, role, cell in zip(names, canonical_names(names), cells, strict=False)
        if role not in (*AXES, "place") and cell not in ("", None)
    )


def _no_position(path: Path) -> FewpointError:
    return FewpointError(f"{path} does not give x, y and z for each place. Give a table with those columns.")
