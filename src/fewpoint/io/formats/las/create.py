"""Writing points from any other format as LAS 1.4."""

import logging
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import laspy
import numpy as np
from laspy.vlrs.known import WktCoordinateSystemVlr

from fewpoint.core.cloud import Cloud
from fewpoint.core.errors import FewpointError
from fewpoint.io.crs import parse_crs
from fewpoint.io.fields import AXES, COLOURS, flat_columns
from fewpoint.io.formats.las.codec import freeze_extra_bytes, writing
from fewpoint.io.formats.las.geokeys import as_wkt
from fewpoint.io.formats.las.rewrite import check_wave_packets
from fewpoint.io.saving import atomic
from fewpoint.io.source import CHUNK, Source, require_numbers

log = logging.getLogger(__name__)

_NAME_BYTES = 32
_MOST_EXTRA_DIMENSIONS = 65535 // 192  # their descriptions share one record
_DECIMALS = range(2, 13)
_STRETCHED = ("intensity", "nir", *COLOURS)


@dataclass
class _Range:
    low: float = np.inf
    high: float = -np.inf
    whole: bool = True

    def add(self, values: np.ndarray) -> None:
        finite = values[np.isfinite(values)].astype(np.float64)
        self.low, self.high = finite.min(initial=self.low), finite.max(initial=self.high)
        self.whole &= len(finite) == len(values) and not (finite % 1).any()

    def fits(self, dimension: laspy.DimensionInfo) -> bool:
        if dimension.kind == laspy.DimensionKind.FloatingPoint:
            return True
        return self.whole and dimension.min <= self.low and self.high <= dimension.max


def check(path: Path, source: Source) -> None:
    require_numbers(path, source)
    check_wave_packets(path, source)
    names = [name for name, _ in flat_columns(next(source.chunks(source.field_names, 1)).fields)]
    if too_long := [name for name in names if len(name.encode()) > _NAME_BYTES]:
        raise FewpointError(
            f"Cannot write {path}: LAS allows {_NAME_BYTES} bytes for a field's name, and '{too_long[0]}' "
            "is longer. Rename it, or write .ply instead."
        )
    if len(names) > _MOST_EXTRA_DIMENSIONS - 4:
        raise FewpointError(
            f"Cannot write {path}: LAS has no room for {len(names)} fields. Write .ply instead."
        )


def write(path: Path, source: Source, chunks: Iterator[Cloud], classes: Mapping[int, str] | None) -> None:
    first = next(chunks)
    columns = dict(flat_columns(first.fields))
    header = _header(source, columns)
    misfits = _misfits(source, header.point_format, columns)
    stored = _add_dimensions(header, columns, misfits)
    for name in misfits:
        log.info("%s: '%s' does not fit LAS's field, so it is kept as '%s'.", path.name, name, stored[name])

    unplaced, compress = 0, path.suffix.lower() == ".laz"
    with atomic(path) as temporary, writing(temporary, header, compress=compress) as writer:
        for chunk in chain([first], chunks):
            points = laspy.PackedPointRecord.zeros(len(chunk), header.point_format)
            points["return_number"] = points["number_of_returns"] = np.ones(len(chunk), np.uint8)
            for name, values in flat_columns(chunk.fields):
                if name == "classification":
                    values = _class_codes(path, values)
                if name in misfits and name in _STRETCHED:
                    points[name] = _stretched(values, misfits[name])
                if stored[name] in points.array.dtype.names:
                    points.array[stored[name]] = values
                else:  # a few bits of a byte
                    points[name] = values.astype(np.uint8)
            unplaced += _place(points, chunk.xyz, header)
            writer.write_points(points)
    if unplaced:
        log.warning("%s: each point needs a position, so %d without one are withheld.", path.name, unplaced)


def _header(source: Source, names: Collection[str]) -> laspy.LasHeader:
    has_colour = any(name in names for name in COLOURS)
    header = laspy.LasHeader(version="1.4", point_format=8 if "nir" in names else 7 if has_colour else 6)
    header.generating_software, header.global_encoding.wkt = "fewpoint", True
    if crs := parse_crs(source.crs, source.name):
        header.vlrs.append(WktCoordinateSystemVlr(as_wkt(crs)))
    header.offsets, header.scales = _grid(source)
    return header


def _misfits(source: Source, point_format: laspy.PointFormat, names: Collection[str]) -> dict[str, _Range]:
    """The fields with values that the standard dimension of their name cannot hold."""
    standard = set(point_format.standard_dimension_names) - {"classification"}
    ranges = {name: _Range() for name in source.field_names if name in standard and name in names}
    for chunk in source.chunks(list(ranges), CHUNK):
        for name, values in chunk.fields.items():
            ranges[name].add(values)
    return {
        name: span for name, span in ranges.items() if not span.fits(point_format.dimension_by_name(name))
    }


def _add_dimensions(
    header: laspy.LasHeader, columns: dict[str, np.ndarray], misfits: Collection[str]
) -> dict[str, str]:
    """Add an extra dimension for each column with no standard one. Returns where each column goes."""
    standard = {dimension.name for dimension in header.point_format.dimensions[3:]}
    taken = {*standard, *AXES, *header.point_format.dtype().names}
    stored = {}
    for name, values in columns.items():
        if name in standard and name not in misfits:
            stored[name] = name
        else:
            stored[name] = f"original_{name}" if name in taken else name
            dtype = np.float32 if values.dtype == np.float16 else values.dtype
            header.add_extra_dim(laspy.ExtraBytesParams(stored[name], dtype))
    freeze_extra_bytes(header)
    return stored


def _grid(source: Source) -> tuple[np.ndarray, np.ndarray]:
    """Offsets and scales: the fewest decimals that round nothing, or else the most that 32 bits hold."""
    axes, needed = [_Range() for _ in range(3)], [_DECIMALS[0]] * 3
    for chunk in source.chunks((), CHUNK):
        for i, values in enumerate(chunk.xyz[np.isfinite(chunk.xyz).all(1)].T):
            axes[i].add(values)
            while needed[i] < _DECIMALS[-1] and not _has_decimals(values, needed[i]):
                needed[i] += 1
    low, high = np.nan_to_num([[axis.low for axis in axes], [axis.high for axis in axes]], posinf=0, neginf=0)
    offsets = np.round(low / 2 + high / 2)
    reach = np.maximum(np.maximum(high - offsets, offsets - low), 1e-9)
    return offsets, 10.0 ** -np.minimum(needed, np.floor(np.log10((2**31 - 2) / reach)))


def _has_decimals(values: np.ndarray, decimals: int) -> bool:
    return bool(
        (np.abs(np.round(values, decimals) - values) <= 2 * np.spacing(np.abs(values).max(initial=0))).all()
    )


def _stretched(values: np.ndarray, span: _Range) -> np.ndarray:
    """Values spread over 16 bits, so that viewers can still show them."""
    low, high = min(span.low, 0), max(span.high, 1)
    return np.rint(np.nan_to_num((values.astype(np.float64) - low) / (high - low)).clip(0, 1) * 65535)


def _class_codes(path: Path, values: np.ndarray) -> np.ndarray:
    if len(wrong := values[~((values >= 0) & (values <= 255) & (values % 1 == 0))]):
        raise FewpointError(
            f"Cannot write {path}: class {wrong[0]:g} is not a whole number from 0 to 255, as LAS needs. "
            "Renumber it, or write .ply instead."
        )
    return values


def _place(points: laspy.PackedPointRecord, xyz: np.ndarray, header: laspy.LasHeader) -> int:
    """Set the coordinates. Points with none are withheld at the centre, and counted."""
    unplaced = ~np.isfinite(xyz).all(1)
    steps = np.where(unplaced[:, None], 0, np.rint((xyz - header.offsets) / header.scales))
    points["X"], points["Y"], points["Z"] = steps.T
    points["withheld"] = np.asarray(points["withheld"]) | unplaced
    return int(unplaced.sum())
