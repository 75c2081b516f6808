"""Points that a program holds: clouds, arrays, laspy's `LasData` and data frames."""

from typing import Any, Protocol, runtime_checkable

import numpy as np

from fewpoint.core.cloud import Cloud
from fewpoint.io.source import Loaded, Source


@runtime_checkable
class LasPoints(Protocol):
    """laspy's `LasData`, known by its members so that laspy is not imported before it is needed."""

    @property
    def point_format(self) -> Any: ...
    @property
    def xyz(self) -> np.ndarray: ...
    def update_header(self) -> None: ...


@runtime_checkable
class DataFrame(Protocol):
    """A table of named columns, as in pandas or Polars."""

    @property
    def columns(self) -> Any: ...
    @property
    def dtypes(self) -> Any: ...
    def __getitem__(self, name: Any) -> Any: ...


def source_of_points(points: Cloud | np.ndarray | LasPoints | DataFrame) -> Source:
    if isinstance(points, Cloud):
        return Loaded(points)
    if isinstance(points, LasPoints):
        return _of_las(points)
    if isinstance(points, DataFrame):
        if not any(isinstance(name, str) for name in points.columns):  # a bare array in a frame
            return Loaded(Cloud(np.asarray(points)))
        return Loaded.from_columns(
            "table", [(str(name), np.asarray(points[name])) for name in points.columns]
        )
    if isinstance(points, np.ndarray) and points.dtype.names:
        return Loaded.from_columns("array", [(name, points[name]) for name in points.dtype.names])
    return Loaded(Cloud(points))


def _of_las(las: Any) -> Source:
    from fewpoint.io.formats.las.geokeys import declared_crs
    from fewpoint.io.formats.las.lookup import names_given
    from fewpoint.io.formats.las.records import Record

    records = [
        Record((each.user_id, each.record_id), each.record_data_bytes())
        for each in [*las.vlrs, *(las.evlrs or ())]
        if each.user_id in ("LASF_Projection", "LASF_Spec", "liblas", "fewpoint")
    ]
    fields = {name: np.asarray(las[name]) for name in list(las.point_format.dimension_names)[3:]}
    source = Loaded(Cloud(las.xyz, fields, "LasData", declared_crs(records, "LasData")))
    source.resolution, source.class_names = tuple(np.abs(las.header.scales)), names_given(records)
    return source
