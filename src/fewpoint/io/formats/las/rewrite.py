"""Copying a LAS or LAZ file byte for byte, but for its classes and the fields that a run adds."""

import logging
from collections.abc import Iterable, Mapping
from copy import deepcopy
from pathlib import Path

import laspy
import numpy as np
from laspy.header import Version
from laspy.point.dims import is_point_fmt_compatible_with_version, preferred_file_version_for_point_format
from laspy.vlrs.known import WktCoordinateSystemVlr

from fewpoint.core.cloud import Prediction
from fewpoint.core.errors import FewpointError
from fewpoint.io.formats.las.codec import freeze_extra_bytes, writing
from fewpoint.io.formats.las.extended import append_records
from fewpoint.io.formats.las.geokeys import CUSTOM
from fewpoint.io.formats.las.reader import LasSource
from fewpoint.io.saving import atomic
from fewpoint.io.source import CHUNK, Source

log = logging.getLogger(__name__)

_WIDER_FORMAT = {0: 6, 1: 6, 2: 7, 3: 7, 4: 9, 5: 10}
_HIGHEST_OLD_CLASS = 31
_DEGREES_PER_ANGLE_STEP = 0.006
_ADDED = {
    "original_class": ("u1", "Class before fewpoint ran"),
    "confidence": ("f4", "Chance that the class is right"),
    "instance": ("u4", "Object id, 0 for none"),
}


def rewrite(
    path: Path,
    source: Source,
    size: int,
    predictions: Iterable[Prediction],
    keep: Mapping[str, str],
    *,
    classes: Mapping[int, str],
    objects: bool,
) -> None:
    """Write `source` with one prediction for each `size` points."""
    assert isinstance(source, LasSource)
    check_wave_packets(path, source)
    header = _output_header(source, keep, highest_code=max(classes, default=0), objects=objects)
    if source.header.vlrs.get_by_id("copc"):
        log.warning("%s is COPC; %s is a plain file, without COPC's index.", source.name, path.name)
    with atomic(path) as temporary:
        with writing(temporary, header, compress=path.suffix.lower() == ".laz") as writer:
            records = source.records(size, laspy.DecompressionSelection.all())
            for old, prediction in zip(records, predictions, strict=True):
                new = _converted(old, header.point_format)
                if "classification" in keep:
                    new["original_class"] = np.asarray(old["classification"])
                new["classification"] = prediction.classes
                new["confidence"] = prediction.confidence
                if objects:
                    new["instance"] = prediction.instance
                writer.write_points(new)
        extended = [record for record in source.extended if record.user_id != "copc"]
        append_records(source.path, extended, temporary, header)


def check_wave_packets(path: Path, source: Source) -> None:
    """Refuse what lazrs 0.8 would garble: the wave packets of a scanner with several channels."""
    if isinstance(source, LasSource) and source.header.point_format.id >= 9 and path.suffix.lower() == ".laz":
        channels: set[int] = set()
        has_packets = False
        for chunk in source.chunks(["scanner_channel", "wavepacket_size"], CHUNK):
            channels.update(np.unique(chunk.fields["scanner_channel"]).tolist())
            has_packets |= bool(chunk.fields["wavepacket_size"].any())
        if has_packets and len(channels) > 1:
            raise FewpointError(
                f"Cannot write {path}: LAZ compression would damage the wave packets of {source.name}, which "
                "come from several scanner channels. Write .las; for predict, convert the scan to that."
            )


def _output_header(
    source: LasSource, keep: Mapping[str, str], *, highest_code: int, objects: bool
) -> laspy.LasHeader:
    header = deepcopy(source.header)
    described = [each for vlr in header.vlrs.get("ExtraBytesVlr")[:1] for each in vlr.extra_bytes_structs]
    header.vlrs[:] = [vlr for vlr in header.vlrs if vlr.user_id != "copc"]

    format_id, version = header.point_format.id, max(header.version, Version(1, 1))
    if highest_code > _HIGHEST_OLD_CLASS and format_id in _WIDER_FORMAT:
        format_id = _WIDER_FORMAT[format_id]
        log.info(
            "%s: class %d needs LAS 1.4, so the output has point format %d.",
            source.name,
            highest_code,
            format_id,
        )
        _declare_as_wkt(header, source)
    if not is_point_fmt_compatible_with_version(format_id, str(version)):
        version = Version.from_str(preferred_file_version_for_point_format(format_id))

    point_format = laspy.PointFormat(format_id)
    standard = set(point_format.dimension_names)
    for dimension in header.point_format.extra_dimensions:
        name = f"original_{dimension.name}" if dimension.name in standard else dimension.name
        point_format.dimensions.append(dimension._replace(name=keep.get(name, name)))
    for description, dimension in zip(described, point_format.extra_dimensions, strict=False):
        description.name = dimension.name.encode()
        if dimension.name in ("confidence", "instance")[: 1 + objects]:
            description.options &= ~(description.MIN_BIT_MASK | description.MAX_BIT_MASK)
    wanted = {"original_class": "classification" in keep, "confidence": True, "instance": objects}
    for name, (dtype, meaning) in _ADDED.items():
        if wanted[name] and name not in point_format.dimension_names:
            point_format.add_extra_dimension(laspy.ExtraBytesParams(name, dtype, meaning))
    header.set_version_and_point_format(version, point_format)
    freeze_extra_bytes(header, described)
    return header


def _declare_as_wkt(header: laspy.LasHeader, source: LasSource) -> None:
    """Point formats 6 to 10 declare their system in WKT. GeoTIFF keys stay, as they may say more."""
    if source.crs is None or CUSTOM in source.crs:
        return
    in_extended = any((r.user_id, r.record_id) == ("LASF_Projection", 2112) for r in source.extended)
    if not in_extended:
        header.vlrs.extract("WktCoordinateSystemVlr")
        header.vlrs.append(WktCoordinateSystemVlr(source.crs))
    header.global_encoding.wkt = True


def _converted(old: laspy.PackedPointRecord, point_format: laspy.PointFormat) -> laspy.PackedPointRecord:
    """The records in a format that has the same extra dimensions first, and perhaps more after them."""
    new = laspy.PackedPointRecord.zeros(len(old), point_format)
    old_start = new_start = 0
    if point_format.id != old.point_format.id:
        old_start, new_start = old.point_format.num_standard_bytes, point_format.num_standard_bytes
        for name in old.point_format.standard_dimension_names:
            if name == "scan_angle_rank":
                new["scan_angle"] = np.rint(old[name] / _DEGREES_PER_ANGLE_STEP)
            else:
                new[name] = np.asarray(old[name])
    if length := old.point_format.size - old_start:
        _bytes(new.array, new_start, length)[:] = _bytes(old.array, old_start, length)
    return new


def _bytes(records: np.ndarray, start: int, length: int) -> np.ndarray:
    """A view of the same bytes of each record, which copies far faster than field by field."""
    return records.getfield(np.dtype(f"V{length}"), start)
