"""Extra bytes: the fields that follow the standard ones in each point's record."""

import logging
import struct
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, chain, count, takewhile

import laspy
import numpy as np

from fewpoint.io.fields import AXES
from fewpoint.io.formats.las.records import EXTRA_BYTES, Record, clipped, text_of

log = logging.getLogger(__name__)

NAME_BYTES = 32
_DESCRIPTOR = struct.Struct("<2xBB32s4x8s64x3d3d32s")
MOST_IN_A_RECORD = 65535 // _DESCRIPTOR.size
_TYPES = [np.dtype(f"<{name}") for name in ("u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8")]
_NO_DATA, _SCALE, _OFFSET = 1, 8, 16  # bits of a descriptor's options


@dataclass(frozen=True)
class Extra:
    """One extra field.

    Attributes:
        name: What we call it, and what a file that we write does.
        dtype: Of one point's value as it is stored.
        descriptor: The 192 bytes that describe it; empty for bytes that have none.
    """

    name: str
    dtype: np.dtype
    descriptor: bytes = b""

    @classmethod
    def new(cls, name: str, dtype: np.dtype | str, meaning: str = "") -> "Extra":
        stored = np.dtype(dtype).newbyteorder("<")
        return cls(name, stored, _descriptor(_TYPES.index(stored) + 1, 0, meaning))

    @cached_property
    def _options(self) -> int:
        return self.descriptor[3] if self.descriptor and self.descriptor[2] else 0  # or else, a length

    def scaled(self, stored: np.ndarray) -> np.ndarray:
        """Stored values as they are meant."""
        if not self._options & (_SCALE | _OFFSET):
            return np.array(stored)
        numbers = np.reshape(_DESCRIPTOR.unpack(self.descriptor)[4:10], (2, 3))
        scale, offset = numbers[:, : self.dtype.shape[0]] if self.dtype.shape else numbers[:, 0]
        with np.errstate(over="ignore", invalid="ignore"):
            values = stored.astype(np.float64) * (scale if self._options & _SCALE else 1)
            return values + (offset if self._options & _OFFSET else 0)

    @property
    def no_data(self) -> float | None:
        """The value that stands for "missing", as `scaled` gives it."""
        if not self._options & _NO_DATA or self.dtype.shape:
            return None
        stored = _in_slot(_DESCRIPTOR.unpack(self.descriptor)[3], self.dtype)
        return None if stored is None else self.scaled(stored).item()


def read_extras(name: str, records: Sequence[bytes], point_format: laspy.PointFormat) -> list[Extra]:
    """Fields that cover all the extra bytes of a point, from whatever these records describe."""
    room, lists = point_format.num_extra_bytes, [_described(data) for data in records]
    # Several records continue one another, unless one was written to replace the others.
    readings = [list(chain(*lists)), *reversed(lists)]
    extras = next((each for each in readings if _ends(each)[-1] == room), readings[0])
    fitting = sum(end <= room for end in _ends(extras)[1:])
    if absent := [extra.name for extra in extras[fitting:]]:
        log.warning("%s describes fields that its points do not hold: %s.", name, ", ".join(absent))
    extras = extras[:fitting]
    if left := room - _ends(extras)[-1]:
        # laspy takes some lengths for options, so those bytes must stay without a descriptor.
        descriptor = _descriptor(0, left) if left < 256 and not left & (_SCALE | _OFFSET) else b""
        extras.append(Extra("ExtraBytes", _untyped(left), descriptor))
    named = named_apart(extras, point_format)
    for old, new in zip(extras, named, strict=True):
        if old.name != new.name:
            log.info("%s: the extra field '%s' is read as '%s'.", name, old.name, new.name)
    return named


def named_apart(extras: Sequence[Extra], point_format: laspy.PointFormat) -> list[Extra]:
    """The fields under names that fit a descriptor, and that no other field or standard dimension has."""
    reserved, taken, named = standard_names(point_format), {extra.name for extra in extras}, {}
    for extra in extras:
        name = clipped(extra.name, NAME_BYTES).decode()
        if not name or name != extra.name or name in reserved or name in named:
            name = _free(f"original_{name}" if name in reserved else name or "unnamed", taken)
            taken.add(name)
        named[name] = replace(extra, name=name)
    return list(named.values())


def standard_names(point_format: laspy.PointFormat) -> set[str]:
    """The names that mean something else to laspy or to us."""
    standard = laspy.PointFormat(point_format.id)
    return {*AXES, *standard.dimension_names, *standard.dtype().names}


def point_format_with(format_id: int, extras: Sequence[Extra]) -> laspy.PointFormat:
    """A format with room for these fields, which laspy sees as one run of bytes."""
    point_format = laspy.PointFormat(format_id)
    if extras:
        point_format.add_extra_dimension(laspy.ExtraBytesParams("ExtraBytes", _untyped(_ends(extras)[-1])))
    return point_format


def columns_of(points: laspy.PackedPointRecord, extras: Sequence[Extra]) -> dict[str, np.ndarray]:
    """A view of the stored values of each extra field."""
    start = points.point_format.num_standard_bytes
    return {
        extra.name: points.array.getfield(extra.dtype, start + offset)
        for extra, offset in zip(extras, _ends(extras), strict=False)
    }


def describe(extras: Sequence[Extra]) -> list[Record]:
    """The records for these fields, with their text in UTF-8. Any without a descriptor must come last."""
    descriptors = [
        extra.descriptor[:4]
        + extra.name.encode().ljust(NAME_BYTES, b"\0")
        + extra.descriptor[4 + NAME_BYTES : -NAME_BYTES]
        + clipped(text_of(extra.descriptor[-NAME_BYTES:]), NAME_BYTES).ljust(NAME_BYTES, b"\0")
        for extra in extras
        if extra.descriptor
    ]
    return [
        Record(EXTRA_BYTES, b"".join(descriptors[at : at + MOST_IN_A_RECORD]), b"Extra Bytes Record")
        for at in range(0, len(descriptors), MOST_IN_A_RECORD)
    ]


def _described(data: bytes) -> list[Extra]:
    """The fields of one record, up to any of an unknown type, which hides where the next one starts."""
    size, extras = _DESCRIPTOR.size, []
    descriptors = (data[at : at + size] for at in range(0, len(data) - size + 1, size))
    for descriptor in takewhile(lambda each: each[2] <= 3 * len(_TYPES), descriptors):
        code, options, name, *_ = _DESCRIPTOR.unpack(descriptor)
        more, kind = divmod(code - 1, len(_TYPES))
        if code or options:
            dtype = np.dtype((_TYPES[kind], (more + 1,) if more else ())) if code else _untyped(options)
            extras.append(Extra(text_of(name).strip(), dtype, descriptor))
    return extras


def _descriptor(code: int, options: int, meaning: str = "") -> bytes:
    return _DESCRIPTOR.pack(code, options, b"", b"", *[0] * 6, meaning.encode())


def _untyped(length: int) -> np.dtype:
    return np.dtype(("u1", (length,) if length > 1 else ()))


def _ends(extras: Sequence[Extra]) -> list[int]:
    return list(accumulate((extra.dtype.itemsize for extra in extras), initial=0))


def _free(name: str, taken: Collection[str]) -> str:
    endings = chain([""], (f"_{number}" for number in count(2)))
    names = (clipped(name, NAME_BYTES - len(ending)).decode() + ending for ending in endings)
    return next(each for each in names if each not in taken)


def _in_slot(slot: bytes, dtype: np.dtype) -> np.ndarray | None:
    """The value in a descriptor's 8 bytes, which LAS widens to 64 bits of its own kind.

    Some programs put a double there whatever the type, and some the value as it is stored.
    """
    wide, double = np.frombuffer(slot, f"<{dtype.kind}8"), np.frombuffer(slot, "<f8")
    is_narrow = dtype.itemsize < 8 and set(slot[dtype.itemsize :]) in ({0}, {255})
    if is_narrow:
        return np.frombuffer(slot, dtype, 1)
    with np.errstate(over="ignore", invalid="ignore"):
        if dtype.kind == "f" or dtype.itemsize == 8:
            return wide.astype(dtype)
        return double.astype(dtype) if double.astype(dtype) == double else None
