"""Checking the chunks of a LAZ file, since lazrs sets memory aside for whatever sizes they claim."""

import struct
from pathlib import Path

import laspy
import lazrs

_ONE_STREAM, _LAYERED = 1, 3
_LAYERS = {6: 9, 7: 10, 8: 11, 9: 10, 10: 12}  # by point format; each extra byte is one more


def chunk_capacities(path: Path, header: laspy.LasHeader) -> list[int]:
    """The most points that each compressed chunk can hold. Raises ValueError if the sizes do not add up."""
    size, point_format = path.stat().st_size, header.point_format
    description = header.vlrs[header.vlrs.index("LasZipVlr")].record_data
    codec = lazrs.LazVlr(description)
    if codec.item_size() != point_format.size:
        raise ValueError("its compression does not match its point format")
    if description[0] == _ONE_STREAM:  # the first LASzip wrote no table, and over a bit for each point
        return [8 * size]
    with path.open("rb") as file:
        file.seek(header.offset_to_point_data)
        (table,) = struct.unpack("<q", file.read(8))
        if table == -1:  # written to a pipe, so the table's place comes last
            file.seek(-8, 2)
            (table,) = struct.unpack("<q", file.read(8))
        if not 0 < table <= size - 8:
            raise ValueError("its table of compressed chunks is missing")
        file.seek(table + 4)
        if struct.unpack("<I", file.read(4))[0] > size // point_format.size:
            raise ValueError("its table of compressed chunks is too long")
        file.seek(header.offset_to_point_data)
        chunks = lazrs.read_chunk_table(file, codec)
        if sum(length for _, length in chunks) > size:
            raise ValueError("its compressed chunks are longer than the file")
        if description[0] == _LAYERED:
            # After its first point, a chunk gives its number of points and the length of each layer.
            sizes = struct.Struct(f"<{1 + _LAYERS[point_format.id] + point_format.num_extra_bytes}I")
            start = header.offset_to_point_data + 8
            for points, length in chunks:
                file.seek(start + point_format.size)
                if (
                    points
                    and length > point_format.size
                    and sum(sizes.unpack(file.read(sizes.size))[1:]) > length
                ):
                    raise ValueError("a compressed layer is longer than its chunk")
                start += length
    return [points for points, _ in chunks]
