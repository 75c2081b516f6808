"""Writing points from any other format as LAS 1.4."""

import logging
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import laspy
import numpy as np
from laspy.header import GpsTimeType

from fewpoint.core.cloud import Cloud
from fewpoint.core.errors import FewpointError
from fewpoint.io.crs import parse_crs
from fewpoint.io.fields import COLOURS, flat_columns
from fewpoint.io.formats.las.codec import writing
from fewpoint.io.formats.las.extra import (
    MOST_IN_A_RECORD,
    NAME_BYTES,
    Extra,
    columns_of,
    describe,
    named_apart,
    point_format_with,
)
from fewpoint.io.formats.las.geokeys import wkt_record
from fewpoint.io.formats.las.lookup import name_classes
from fewpoint.io.formats.las.rewrite import check_wave_packets
from fewpoint.io.saving import atomic
from fewpoint.io.source import CHUNK, Source, require_numbers

log = logging.getLogger(__name__)

_DECIMALS = range(2, 13)
_FULL_COLOURS = (1, 255, 65535)  # fractions, 8 bits and 16 bits
_SECONDS_IN_A_WEEK = 604_800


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
    if too_long := [name for name in names if len(name.encode()) > NAME_BYTES]:
        raise FewpointError(
            f"Cannot write {path}: LAS allows {NAME_BYTES} bytes for a field's name, and '{too_long[0]}' "
            "is longer. Rename it, or write .ply instead."
        )
    if len(names) > MOST_IN_A_RECORD - 4:
        raise FewpointError(
            f"Cannot write {path}: LAS has no room for {len(names)} fields. Write .ply instead."
        )


def write(path: Path, source: Source, chunks: Iterator[Cloud], classes: Mapping[int, str] | None) -> None:
    first = next(chunks)
    columns = dict(flat_columns(first.fields))
    has_colour = any(name in columns for name in COLOURS)
    standard = laspy.PointFormat(8 if "nir" in columns else 7 if has_colour else 6)
    ranges = _ranges(source, standard, columns)
    misfits = [name for name, span in ranges.items() if not span.fits(standard.dimension_by_name(name))]
    fitting = {*list(standard.dimension_names)[3:]} - {*misfits}
    others = [
        Extra.new(name, "f4" if values.dtype == np.float16 else values.dtype)
        for name, values in columns.items()
        if name not in fitting
    ]
    extras = named_apart(others, standard)
    stored = {other.name: extra.name for other, extra in zip(others, extras, strict=True)}
    for name in misfits:
        log.info("%s: '%s' does not fit LAS's field, so it is kept as '%s'.", path.name, name, stored[name])
    stretches = _stretches(ranges, misfits)
    header = _header(source, point_format_with(standard.id, extras), ranges.get("gps_time", _Range()))
    crs = parse_crs(source.crs, source.name)
    records = [*([wkt_record(crs)] if crs else []), *describe(extras), *name_classes(classes or {})]

    unplaced, compress = 0, path.suffix.lower() == ".laz"
    with atomic(path) as temporary, writing(temporary, header, records, compress=compress) as writer:
        for chunk in chain([first], chunks):
            points = laspy.PackedPointRecord.zeros(len(chunk), header.point_format)
            points["return_number"] = points["number_of_returns"] = np.ones(len(chunk), np.uint8)
            extra = columns_of(points, extras)
            for name, values in flat_columns(chunk.fields):
                if name == "classification":
                    values = _class_codes(path, values)
                if name in stored:
                    extra[stored[name]][:] = values
                if name in stretches:
                    points[name] = _stretched(values, *stretches[name])
                elif name in fitting:  # some are a few bits of a byte
                    points[name] = values if name in points.array.dtype.names else values.astype(np.uint8)
            unplaced += _place(points, chunk.xyz, header)
            writer.write_points(points)
    if unplaced:
        log.warning("%s: each point needs a position, so %d without one are withheld.", path.name, unplaced)


def _header(source: Source, point_format: laspy.PointFormat, times: _Range) -> laspy.LasHeader:
    header = laspy.LasHeader(version="1.4", point_format=point_format)
    header.generating_software, header.global_encoding.wkt = "fewpoint", True
    if times.low < 0 or times.high > _SECONDS_IN_A_WEEK:
        header.global_encoding.gps_time_type = GpsTimeType.STANDARD
    header.offsets, header.scales = _grid(source)
    return header


def _ranges(source: Source, point_format: laspy.PointFormat, names: Collection[str]) -> dict[str, _Range]:
    """The values of each field that has a standard dimension of its name."""
    standard = set(point_format.standard_dimension_names) - {"classification"}
    ranges = {name: _Range() for name in source.field_names if name in standard and name in names}
    for chunk in source.chunks(list(ranges), CHUNK):
        for name, values in chunk.fields.items():
            ranges[name].add(values)
    return ranges


def _stretches(ranges: Mapping[str, _Range], misfits: Collection[str]) -> dict[str, tuple[float, float]]:
    """The values that become 0 and 65535, for each field that viewers expect to span 16 bits."""
    stretches = {}
    if "intensity" in misfits:
        stretches["intensity"] = min(ranges["intensity"].low, 0), max(ranges["intensity"].high, 1)
    for group in (COLOURS, ("nir",)):
        held = [name for name in group if name in ranges]
        high = max((ranges[name].high for name in held), default=0)
        stretches |= dict.fromkeys(held, (0, next((full for full in _FULL_COLOURS if high <= full), high)))
    return stretches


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


def _stretched(values: np.ndarray, low: float, high: float) -> np.ndarray:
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
