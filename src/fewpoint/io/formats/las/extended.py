"""Extended records, which follow the points. They can hold gigabytes of waveforms, so they stay on disk."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import laspy

from fewpoint.io.formats.las.records import Kind, Record, text_of
from fewpoint.io.saving import copy_span
from fewpoint.io.source import cut_short

_HEADER = struct.Struct("<2x16sHQ32x")
_WAVEFORM_POINTER_AT = 227  # followed, in LAS 1.4, by the start and the number of extended records


@dataclass(frozen=True)
class ExtendedRecord:
    """Where a record lies in its file, header included."""

    kind: Kind
    start: int
    stop: int

    def load(self, path: Path) -> Record:
        with path.open("rb") as file:
            file.seek(self.start + _HEADER.size)
            return Record(self.kind, file.read(self.stop - file.tell()))


def find_records(path: Path, header: laspy.LasHeader) -> list[ExtendedRecord]:
    start, count = header.start_of_first_evlr, header.number_of_evlrs
    if header.version.minor == 3 and header.global_encoding.waveform_data_packets_internal:
        start = header.start_of_waveform_data_packet_record
        count = 1
    if start < header.offset_to_point_data:
        return []
    records: list[ExtendedRecord] = []
    size = path.stat().st_size
    with path.open("rb") as file:
        while len(records) < count and start + _HEADER.size <= size:
            file.seek(start)
            user_id, record_id, length = _HEADER.unpack(file.read(_HEADER.size))
            stop = start + _HEADER.size + length
            if stop > size:
                break
            records.append(ExtendedRecord((text_of(user_id), record_id), start, stop))
            start = stop
    if len(records) < count and header.version.minor > 3:  # many 1.3 files have had their waveforms cut off
        raise cut_short(path, count, len(records), "extended records")
    return records


def append_records(
    source: Path, records: Sequence[ExtendedRecord], target: Path, header: laspy.LasHeader
) -> None:
    """Copy records to the end of a finished file with this header, and point its header at them."""
    if header.version.minor < 3:
        return
    with target.open("r+b") as writer:
        first, waveforms = writer.seek(0, 2), 0
        for record in records:
            if record.start == header.start_of_waveform_data_packet_record:
                waveforms = writer.tell()
            copy_span(source, record.start, record.stop, writer)
        writer.seek(_WAVEFORM_POINTER_AT)
        writer.write(struct.pack("<Q", waveforms))
        if header.version.minor > 3 and records:
            writer.write(struct.pack("<QI", first, len(records)))
