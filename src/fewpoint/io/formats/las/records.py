"""Variable-length records, kept as bytes: laspy refuses some text in them, and alters what it parses."""

import struct
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

Kind = tuple[str, int]
"""A record's user id and record id."""

CLASS_LOOKUP, EXTRA_BYTES = ("LASF_Spec", 0), ("LASF_Spec", 4)
WKT, LIBLAS_WKT = ("LASF_Projection", 2112), ("liblas", 2112)
GEO_KEYS, GEO_DOUBLES = ("LASF_Projection", 34735), ("LASF_Projection", 34736)
LASZIP = ("laszip encoded", 22204)
CLASS_NAMES = ("fewpoint", 1)

_HEADER = struct.Struct("<2x16sHH32s")


@dataclass(frozen=True)
class Record:
    kind: Kind
    data: bytes
    description: bytes = b""

    def __bytes__(self) -> bytes:
        user_id, record_id = self.kind
        return _HEADER.pack(clipped(user_id, 16), record_id, len(self.data), self.description) + self.data


def split_records(data: bytes, count: int) -> tuple[list[Record], bytes]:
    """Up to `count` records from the bytes between a header and its points, and the bytes that are left."""
    records: list[Record] = []
    start = 0
    while len(records) < count and start + _HEADER.size <= len(data):
        user_id, record_id, length, description = _HEADER.unpack_from(data, start)
        start += _HEADER.size + length
        if start > len(data):
            raise ValueError("a record of its header runs into the points")
        records.append(Record((text_of(user_id), record_id), data[start - length : start], description))
    return records, data[start:]


def contents(records: Iterable[Record], kind: Kind) -> list[bytes]:
    return [record.data for record in records if record.kind == kind]


def text_of(raw: bytes) -> str:
    """Text up to its terminator. LAS asks for ASCII, and programs write UTF-8 or their system's code page."""
    raw = raw.partition(b"\0")[0]
    with suppress(UnicodeDecodeError):
        return raw.decode()
    return raw.decode("cp1252", "replace")


def clipped(text: str, length: int) -> bytes:
    """As many whole characters as `length` bytes of UTF-8 hold."""
    return text.encode()[:length].decode(errors="ignore").encode()
