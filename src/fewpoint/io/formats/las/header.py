"""Reading what comes before the points. laspy is shown the fixed part alone."""

import io
import struct
from pathlib import Path

import laspy
import numpy as np

from fewpoint.core.errors import FewpointError
from fewpoint.io.formats.las.records import Record, split_records
from fewpoint.io.source import cut_short

RECORD_COUNT_AT = 100
_SHORTEST = 227
_YEAR_AT, _SIZES_AT, _LEGACY_COUNT_AT = 92, 94, 107


def read_header(path: Path) -> tuple[laspy.LasHeader, list[Record], list[int]]:
    """The header, its records, and each count of the points that it gives, the foremost first."""
    size = path.stat().st_size
    with path.open("rb") as file:
        start = file.read(_SHORTEST)
        if not start.startswith(b"LASF"):
            raise FewpointError(
                f"{path} is not a LAS or LAZ file: it does not start with LASF. Check its format."
            )
        length, first_point, count = struct.unpack_from("<HII", start.ljust(_SHORTEST, b"\0"), _SIZES_AT)
        if size < (needed := max(first_point, _SHORTEST)):
            raise cut_short(path, needed, size, "bytes before the points")
        if not _SHORTEST <= length <= first_point:
            raise ValueError("the size of its header is wrong")
        data = bytearray(start + file.read(first_point - _SHORTEST))
    records, padding = split_records(bytes(data[length:]), count)
    struct.pack_into("<I", data, RECORD_COUNT_AT, 0)
    if struct.unpack_from("<H", data, _YEAR_AT)[0] not in range(2, 9000):  # the date would overflow
        struct.pack_into("<H", data, _YEAR_AT, 0)
    header = laspy.LasHeader.read_from(io.BytesIO(data))
    header.extra_vlr_bytes = padding
    if header.version.major != 1 or header.version.minor > 5:
        raise ValueError(f"there is no LAS {header.version}")
    with np.errstate(over="ignore", invalid="ignore"):
        farthest = np.abs(header.scales) * 2**31 + np.abs(header.offsets)
    if not (np.isfinite(farthest).all() and header.scales.all()):
        raise ValueError("its scales or offsets are not usable")
    (legacy,) = struct.unpack_from("<I", data, _LEGACY_COUNT_AT)
    by_return = sum(header.number_of_points_by_return.tolist())
    return header, records, [header.point_count or legacy, legacy, by_return]
