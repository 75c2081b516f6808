"""The names of classes: in LAS's lookup table, which gives each 15 bytes, and in full in our own record."""

import re
import struct
from collections.abc import Mapping, Sequence

from fewpoint.core.classes import MAX_CODE
from fewpoint.io.formats.las.records import CLASS_LOOKUP, CLASS_NAMES, Record, clipped, contents, text_of

_ENTRY = struct.Struct("<B15s")
_LONGEST = 250  # so that 256 lines fit one record


def name_classes(classes: Mapping[int, str], earlier: Sequence[Record] = ()) -> list[Record]:
    """Records that name these classes, and the other codes as the input's records do.

    What an earlier result called a class that can no longer occur is dropped.
    """
    short, ours = _lookup(earlier), names_given(earlier)
    full = {code: name for code, name in ours.items() if code in classes}
    full |= {code: " ".join(name.split()) for code, name in classes.items() if name != str(code)}
    short = {code: name for code, name in short.items() if code not in ours}
    short |= {code: _short(name).encode() for code, name in full.items()}
    table = b"".join(_ENTRY.pack(code, short.get(code, b"")) for code in range(MAX_CODE + 1))
    text = b"".join(b"%d %b\n" % (code, clipped(full[code], _LONGEST)) for code in sorted(full))
    return [
        *[Record(CLASS_LOOKUP, table, b"Classification Lookup")] * bool(short),
        *[Record(CLASS_NAMES, text, b"Class names in full")] * bool(full),
    ]


def names_given(records: Sequence[Record]) -> dict[int, str]:
    """The names that an earlier result gave its classes, less those that another program has changed."""
    short, lines = _lookup(records), "\n".join(map(text_of, contents(records, CLASS_NAMES)))
    ours = {int(code): name for code, name in re.findall(r"^([0-9]{1,3}) (.+)$", lines, re.MULTILINE)}
    return {code: name for code, name in ours.items() if text_of(short.get(code, b"")) == _short(name)}


def _lookup(records: Sequence[Record]) -> dict[int, bytes]:
    return {
        code: name
        for data in contents(records, CLASS_LOOKUP)
        for code, name in _ENTRY.iter_unpack(data[: len(data) - len(data) % _ENTRY.size])
        if name[0]
    }


def _short(name: str) -> str:
    return clipped(name, _ENTRY.size - 1).decode()
