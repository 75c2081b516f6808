"""The header of a PLY file."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import BinaryIO, Literal

import numpy as np

from fewpoint.core.errors import FewpointError
from fewpoint.io.source import spelling_of

BYTE_ORDERS: dict[str, Literal["=", "<", ">"]] = {
    "ascii": "=",
    "binary_little_endian": "<",
    "binary_big_endian": ">",
}
TYPE_NAMES = {
    "i1": "char",
    "u1": "uchar",
    "i2": "short",
    "u2": "ushort",
    "i4": "int",
    "u4": "uint",
    "f4": "float",
    "f8": "double",
}
CRS_COMMENT = "comment crs "

_TYPES = {name: code for code, name in TYPE_NAMES.items()} | {
    np.dtype(c).name: c for c in (*TYPE_NAMES, "i8", "u8")
}
_LONGEST = 1 << 20


@dataclass(frozen=True)
class Property:
    """A value of each item or, if `length_type` is set, a list of values after its length."""

    name: str
    type: np.dtype
    length_type: np.dtype | None = None


@dataclass
class Element:
    """A table of the file, with the header lines that declare it and the bytes that it spans."""

    name: str
    count: int
    lines: list[str]
    properties: list[Property] = field(default_factory=list)
    start: int = 0
    stop: int = 0


@dataclass(frozen=True)
class Header:
    """Text is held as Latin-1, which gives back the same bytes whatever they were."""

    path: Path
    encoding: str
    comments: list[str]
    elements: list[Element]
    vertices: Element
    line_count: int


def read_header(path: Path, file: BinaryIO) -> Header:
    """Parse the header, leaving `file` at the first byte after it."""
    if file.readline(80).removeprefix(b"\xef\xbb\xbf").strip().lower() != b"ply":
        raise FewpointError(f"{path} is not a PLY file: its first line is not 'ply'. Check its format.")
    encoding, comments, number = "", [], 1
    elements: list[Element] = []
    while (raw := file.readline(_LONGEST)).strip() != b"end_header":
        if not raw or file.tell() > _LONGEST:
            raise FewpointError(f"{path} is damaged or cut short: its header has no end. Export it again.")
        number += 1
        line = raw.strip().decode("latin-1")
        match [word.decode(errors="replace") for word in raw.split()]:
            case []:
                pass
            case [key, *_] if key.lower().startswith(("comment", "obj_info")):
                comments.append(line)
            case ["format", name, _] if name in BYTE_ORDERS and not encoding:
                encoding = name
            case ["element", name, count] if (
                encoding and count.isascii() and count.isdigit() and len(count) < 20
            ):
                elements.append(Element(name, int(count), [line]))
            case ["property", "list", length, kind, name] if (
                elements and kind in _TYPES and _TYPES.get(length, "f")[0] != "f"
            ):
                elements[-1].properties.append(Property(name, _type(kind, encoding), _type(length, encoding)))
                elements[-1].lines.append(line)
            case ["property", kind, first, *rest] if elements and kind in _TYPES:
                elements[-1].properties.append(Property(" ".join([first, *rest]), _type(kind, encoding)))
                elements[-1].lines.append(line)
            case _:
                raise FewpointError(
                    f"{path} line {number}: {line[:60]!r} is not valid in a PLY header. Mend it."
                )
    vertices = next((element for element in elements if element.name.lower() == "vertex"), None)
    if vertices is None:
        raise FewpointError(f"{path} holds no points: it has no vertices. Check how it was exported.")
    names = spelling_of(str(path), [each.name for each in vertices.properties]).values()
    vertices.properties = [replace(p, name=name) for p, name in zip(vertices.properties, names, strict=True)]
    if lists := [each.name for each in vertices.properties if each.length_type]:
        raise FewpointError(f"{path}: its vertices hold a list, '{lists[0]}'. Export it without that.")
    return Header(path, encoding, comments, elements, vertices, number + 1)


def _type(name: str, encoding: str) -> np.dtype:
    return np.dtype(BYTE_ORDERS[encoding] + _TYPES[name])
