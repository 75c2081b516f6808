"""Counting the records that each station really holds. libE57Format stops at the declared count."""

import struct
from pathlib import Path
from typing import BinaryIO
from xml.etree import ElementTree

import numpy as np

from fewpoint.core.errors import FewpointError

_PAGE, _PAYLOAD = 1024, 1020  # each page ends in a checksum
_DATA_PACKET, _OTHER_PACKETS = 1, (0, 2)
_WORDS = (8, 16, 32, 64)


def record_counts(path: Path) -> list[range | None]:
    """For each station, the counts that its packets allow; None if they do not tell."""
    try:
        with path.open("rb") as file:
            start, length = struct.unpack("<QQ", _read(file, 24, 16))
            root = ElementTree.fromstring(_read(file, _logical(start), length).rstrip(b"\0"))
            return [_counts(file, points) for points in root.iterfind("{*}data3D/*/{*}points")]
    except (struct.error, ValueError, ElementTree.ParseError) as error:
        raise FewpointError(f"{path} is damaged ({error}). Export it again.") from error


def _counts(file: BinaryIO, points: ElementTree.Element) -> range | None:
    leaves = (each for each in points.iterfind("{*}prototype//*") if not len(each))
    bits = [_bits(leaf) for leaf in leaves]
    if not any(bits) or not (offset := int(points.get("fileOffset", 0))):
        return None
    if (lengths := _stream_lengths(file, _logical(offset), len(bits))) is None:
        return None
    most = min(8 * int(length) // size for length, size in zip(lengths, bits, strict=True) if size)
    # The last word of a stream is padded, unless its values are whole words.
    padding = 0 if set(bits) & set(_WORDS[2:]) else _WORDS[-1] // max(bits)
    return range(max(most - padding, 0), most + 1)


def _bits(field: ElementTree.Element) -> int:
    """The size of one value; 0 for a constant or a string."""
    if field.get("type") == "Float":
        return 32 if field.get("precision") == "single" else 64
    if field.get("type") in ("Integer", "ScaledInteger"):
        return (int(field.get("maximum", 2**63 - 1)) - int(field.get("minimum", -(2**63)))).bit_length()
    return 0


def _stream_lengths(file: BinaryIO, section: int, streams: int) -> np.ndarray | None:
    """The bytes of each field in a section; None if its packets do not add up, which reading will show."""
    length, first = struct.unpack("<8xQQ", _read(file, section, 24))
    at, total = _logical(first), np.zeros(streams, np.int64)
    while section < at < section + length:
        kind, last = struct.unpack("<BxH", _read(file, at, 4))
        if kind == _DATA_PACKET:
            lengths = np.frombuffer(_read(file, at + 6, 2 * streams), "<u2")
            if not 0 <= last + 1 - (6 + 2 * streams + int(lengths.sum())) < 4:
                return None
            total += lengths
        elif kind not in _OTHER_PACKETS or last < 3:
            return None
        at += last + 1
    return total if at == section + length else None


def _logical(physical: int) -> int:
    return physical // _PAGE * _PAYLOAD + physical % _PAGE


def _read(file: BinaryIO, start: int, length: int) -> bytes:
    """Bytes by their logical offset, which skips the checksums."""
    page, skipped = divmod(start, _PAYLOAD)
    file.seek(page * _PAGE)
    pages = (file.read(_PAGE)[:_PAYLOAD] for _ in range((skipped + length) // _PAYLOAD + 1))
    return b"".join(pages)[skipped : skipped + length]
