"""Copying a LAS or LAZ file byte for byte, but for its classes and the fields that a run adds."""

import logging
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import laspy
import numpy as np
from laspy.header import Version
from laspy.point.dims import is_point_fmt_compatible_with_version, preferred_file_version_for_point_format

from fewpoint.core.cloud import Prediction
from fewpoint.core.errors import FewpointError
from fewpoint.io.crs import is_understood, read_crs
from fewpoint.io.formats.las.codec import writing
from fewpoint.io.formats.las.extended import append_records
from fewpoint.io.formats.las.extra import Extra, columns_of, describe, named_apart, point_format_with
from fewpoint.io.formats.las.geokeys import wkt_record
from fewpoint.io.formats.las.lookup import name_classes
from fewpoint.io.formats.las.reader import LasSource
from fewpoint.io.formats.las.records import (
    CLASS_LOOKUP,
    CLASS_NAMES,
    EXTRA_BYTES,
    LASZIP,
    WKT,
    Record,
    contents,
    text_of,
)
from fewpoint.io.saving import atomic
from fewpoint.io.source import CHUNK, Source

log = logging.getLogger(__name__)

_WIDER_FORMAT = {0: 6, 1: 6, 2: 7, 3: 7, 4: 9, 5: 10}
_OLD_CLASSES = set(range(32)) - {12}  # there, 12 is no class but a mark for overlap
_DEGREES_PER_ANGLE_STEP = 0.006
_ORIGINAL_CLASS = Extra.new("original_class", "u1", "Class before fewpoint ran")
_MEASURES = {
    each.name: each
    for each in (
        Extra.new("confidence", "f4", "Chance that the class is right"),
        Extra.new("instance", "u4", "Object id, 0 for none"),
        Extra.new("height", "f4", "Height above the ground"),
    )
}


def rewrite(
    path: Path,
    source: Source,
    size: int,
    predictions: Iterable[Prediction],
    keep: Mapping[str, str],
    *,
    classes: Mapping[int, str],
    written: Collection[str],
) -> None:
    """Write `source` with one prediction for each `size` points, and with the fields that are `written`."""
    assert isinstance(source, LasSource)
    check_wave_packets(path, source)
    format_id = _point_format_for(source, classes)
    added = [extra for name, extra in _MEASURES.items() if name in written]
    if "classification" in keep:
        added.insert(0, replace(_ORIGINAL_CLASS, name=keep["classification"]))
    extras, copied = _output_extras(source, format_id, keep, added)
    header = _output_header(source, point_format_with(format_id, extras))
    system = _as_wkt(source) if format_id != source.header.point_format.id else []
    replaced = {LASZIP, EXTRA_BYTES, CLASS_LOOKUP, CLASS_NAMES, *(record.kind for record in system)}
    vlrs = [each for each in source.vlrs if each.kind not in replaced and each.kind[0] != "copc"]
    vlrs += [*system, *describe(extras), *name_classes(classes, source.metadata)]
    extended = [each for each in source.extended if each.kind not in replaced and each.kind[0] != "copc"]
    if any(record.kind[0] == "copc" for record in source.vlrs):
        log.warning("%s is COPC; %s is a plain file, without COPC's index.", source.name, path.name)
    with atomic(path) as temporary:
        with writing(temporary, header, vlrs, compress=path.suffix.lower() == ".laz") as writer:
            records = source.records(size, laspy.DecompressionSelection.all())
            for old, prediction in zip(records, predictions, strict=True):
                new = _converted(old, header.point_format)
                before, after = columns_of(old, source.extras), columns_of(new, extras)
                for name, own_name in copied.items():
                    after[name][:] = before[own_name]
                if "classification" in keep:
                    after[keep["classification"]][:] = np.asarray(old["classification"])
                new["classification"] = prediction.classes
                for name in _MEASURES.keys() & written:
                    after[name][:] = getattr(prediction, name)
                writer.write_points(new)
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


def _point_format_for(source: LasSource, codes: Collection[int]) -> int:
    format_id = source.header.point_format.id
    if format_id in _WIDER_FORMAT and (misfits := set(codes) - _OLD_CLASSES):
        format_id = _WIDER_FORMAT[format_id]
        log.info(
            "%s: class %d needs LAS 1.4, so the output has point format %d.",
            source.name,
            max(misfits),
            format_id,
        )
    return format_id


def _output_extras(
    source: LasSource, format_id: int, keep: Mapping[str, str], added: Sequence[Extra]
) -> tuple[list[Extra], dict[str, str]]:
    """The output's extra fields, and the input's name for each of them that is copied."""
    own = [replace(extra, name=keep.get(extra.name, extra.name)) for extra in source.extras]
    own = named_apart(own, laspy.PointFormat(format_id))
    results = {extra.name: extra for extra in added}
    copied = {
        new.name: old.name for new, old in zip(own, source.extras, strict=True) if new.name not in results
    }
    extras = {extra.name: extra for extra in own} | results
    return sorted(extras.values(), key=lambda extra: not extra.descriptor), copied


def _output_header(source: LasSource, point_format: laspy.PointFormat) -> laspy.LasHeader:
    header = source.header.copy()
    version = max(header.version, Version(1, 1))
    if not is_point_fmt_compatible_with_version(point_format.id, str(version)):
        version = Version.from_str(preferred_file_version_for_point_format(point_format.id))
    if point_format.id != header.point_format.id:
        header.global_encoding.wkt = True
    header.set_version_and_point_format(version, point_format)
    return header


def _as_wkt(source: LasSource) -> list[Record]:
    """Point formats 6 to 10 declare their system in WKT. GeoTIFF keys stay, as they may say more."""
    declared = [text_of(data) for data in contents(source.metadata, WKT)]
    if source.crs is None or source.crs in declared:
        return []
    crs = read_crs(source.crs)
    if crs and is_understood(crs):
        return [wkt_record(crs)]
    log.warning("%s: its coordinate system is copied as it is, and other programs may miss it.", source.name)
    return [wkt_record(crs)] if crs and not declared else []


def _converted(old: laspy.PackedPointRecord, point_format: laspy.PointFormat) -> laspy.PackedPointRecord:
    """The standard fields of the records, in the same format or a wider one."""
    new = laspy.PackedPointRecord.zeros(len(old), point_format)
    if point_format.id == old.point_format.id:
        standard = np.dtype(f"V{point_format.num_standard_bytes}")  # far faster than field by field
        new.array.getfield(standard)[:] = old.array.getfield(standard)
        return new
    for name in old.point_format.standard_dimension_names:
        if name == "scan_angle_rank":
            new["scan_angle"] = np.rint(old[name] / _DEGREES_PER_ANGLE_STEP)
        else:
            new[name] = np.asarray(old[name])
    return new
