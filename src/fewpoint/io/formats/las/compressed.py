"""The chunks of a LAZ file: checked, since lazrs sets memory aside for whatever they claim, and counted."""

import io
import struct
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, repeat
from pathlib import Path
from typing import BinaryIO

import laspy
import lazrs

_ONE_STREAM, _CHUNKED = 1, 2
_LAYERS = {6: 9, 7: 10, 8: 11, 9: 10, 10: 12}  # by point format; each extra byte is one more
_CHUNK_SIZE_AT = 12
_ENDLESS = 2**32 - 2
_BLOCK = 50_000
_MOST_TRIED = 200


def count_compressed(
    path: Path, header: laspy.LasHeader, description: bytes, promised: int, end: int
) -> tuple[int, int]:
    """The points that a file holds, and the most that one chunk can. Raises ValueError if it is not whole.

    Args:
        description: The data of the LASzip record.
        promised: The header's count.
        end: Where the extended records start, or else the file's size.
    """
    point_format, start, codec = header.point_format, header.offset_to_point_data, lazrs.LazVlr(description)
    if codec.item_size() != point_format.size:
        raise ValueError("its compression does not match its point format")
    with path.open("rb") as file:
        if description[0] == _ONE_STREAM:  # the first LASzip wrote no table
            file.seek(start)
            return _count_stream(file.read(end - start), description, promised, _ENDLESS), _ENDLESS
        chunks = _chunk_table(file, start, path.stat().st_size, codec)
        held: list[int] = []
        start += 8
        for i, (capacity, length) in enumerate(chunks):
            file.seek(start)
            start += length
            if not capacity or length <= point_format.size:
                continue
            is_open = i == len(chunks) - 1 and not codec.uses_variable_size_chunks()
            points = capacity  # which is exact, but for the last of equal chunks
            if point_format.id in _LAYERS:
                points = _count_layered(file, length, point_format)
            elif is_open:
                points = _count_stream(file.read(length), description, promised - sum(held), capacity)
            if points > capacity or (points < capacity and not is_open):
                raise ValueError("a compressed chunk does not match its table")
            held.append(points)
    if promised and not held:
        raise ValueError("its table of compressed chunks is empty")
    return sum(held), max((capacity for capacity, _ in chunks), default=0)


def has_equal_chunks(description: bytes) -> bool:
    """Whether a point's number tells its chunk, so that the decoder can start there."""
    return description[0] != _ONE_STREAM and not lazrs.LazVlr(description).uses_variable_size_chunks()


def _chunk_table(file: BinaryIO, start: int, size: int, codec: lazrs.LazVlr) -> list[tuple[int, int]]:
    """The most points, and the bytes, of each chunk."""
    file.seek(start)
    (table,) = struct.unpack("<q", file.read(8))
    if table == -1:  # written to a pipe, so the table's place comes last
        file.seek(-8, 2)
        (table,) = struct.unpack("<q", file.read(8))
    if not 0 < table <= size - 8:
        raise ValueError("its table of compressed chunks is missing")
    file.seek(table + 4)
    if struct.unpack("<I", file.read(4))[0] > size // codec.item_size():
        raise ValueError("its table of compressed chunks is too long")
    file.seek(start)
    chunks = lazrs.read_chunk_table(file, codec)
    spare = table - start - 8 - sum(length for _, length in chunks)
    if not 0 <= spare <= codec.item_size():
        raise ValueError("its compressed chunks do not end at their table")
    return chunks


def _count_layered(file: BinaryIO, length: int, point_format: laspy.PointFormat) -> int:
    """After its first point, a chunk gives its number of points and the length of each layer."""
    sizes = struct.Struct(f"<{1 + _LAYERS[point_format.id] + point_format.num_extra_bytes}I")
    file.seek(point_format.size, 1)
    points, *layers = sizes.unpack(file.read(sizes.size))
    if sum(layers) > length:
        raise ValueError("a compressed layer is longer than its chunk")
    return points


def _count_stream(stream: bytes, description: bytes, expected: int, most: int) -> int:
    """The points in a run of compressed bytes that does not give their number.

    Decoding them takes exactly all of its bytes. A count other than `expected` must also compress to the
    same bytes again, which damaged points do not.
    """
    size = lazrs.LazVlr(description).item_size()
    if 0 < expected <= most:
        blocks = chain(repeat(_BLOCK, expected // _BLOCK), [expected % _BLOCK, 1])
        if sum(map(len, _decoded(stream, description, blocks))) == expected * size:
            return expected
    points = bytearray()
    for point in _decoded(stream, description, repeat(1, most)):
        points += point
    fewest = 1 + sum(1 for _ in _decoded(stream[:-1], description, repeat(1, most)))
    possible = range(fewest, len(points) // size + 1)  # regular points take under a byte each
    if expected in possible:
        return expected
    tried = [*possible[:_MOST_TRIED], *[expected] * (0 < expected < fewest)]
    fitting = (count for count in tried if stream.startswith(_encoded(points[: count * size], description)))
    if (count := next(fitting, None)) is None:
        raise ValueError("its compressed points do not end where they should")
    if next(fitting, None):
        raise ValueError("its header's count is wrong, and its points are too regular to give the right one")
    return count


def _encoded(points: bytearray, description: bytes) -> bytes:
    """The points as one run of compressed bytes."""
    codec = bytearray(_as_compressor(description, _CHUNKED))
    struct.pack_into("<I", codec, _CHUNK_SIZE_AT, _ENDLESS)
    data = lazrs.compress_points(lazrs.LazVlr(bytes(codec)), points, False)
    return data[8 : struct.unpack_from("<q", data)[0]]  # between the table's place and the table


def _decoded(stream: bytes, description: bytes, blocks: Iterable[int]) -> Iterator[bytearray]:
    """Blocks with these numbers of points, for as long as the bytes last."""
    size = lazrs.LazVlr(description).item_size()
    with suppress(lazrs.LazrsError):
        decoder = lazrs.LasZipDecompressor(io.BytesIO(stream), _as_compressor(description, _ONE_STREAM))
        for count in blocks:
            points = bytearray(count * size)
            decoder.decompress_many(points)
            yield points


def _as_compressor(description: bytes, compressor: int) -> bytes:
    return bytes([compressor]) + description[1:]
