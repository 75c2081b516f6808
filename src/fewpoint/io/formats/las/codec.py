"""What reading and writing share: the LAZ codec, and a writer that leaves headers alone."""

import multiprocessing
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import laspy
import lazrs
from laspy.vlrs.known import ExtraBytesStruct

_IMPORTED_IN = os.getpid()


def backend() -> laspy.LazBackend:
    """Threads, except in a worker: a forked child inherits lazrs's pool without its threads, and hangs."""
    is_worker = os.getpid() != _IMPORTED_IN or multiprocessing.parent_process() is not None
    return laspy.LazBackend.Lazrs if is_worker else laspy.LazBackend.LazrsParallel


@contextmanager
def writing(temporary: Path, header: laspy.LasHeader, *, compress: bool) -> Iterator[laspy.LasWriter]:
    """A writer whose failures are OSErrors, and which leaves text in the header as it found it."""
    try:
        with temporary.open("wb") as file:
            writer = laspy.LasWriter(
                file, header, compress, backend(), closefd=False, encoding_errors="ignore"
            )
            yield writer
            writer.close()
    except lazrs.LazrsError as error:
        raise OSError(str(error)) from error


def freeze_extra_bytes(header: laspy.LasHeader, described: Sequence[ExtraBytesStruct] = ()) -> None:
    """Fix the descriptions of the extra dimensions, the first of which are as `described`.

    Left to itself, laspy drops no-data values and records each chunk's first value as the range.
    """
    for record in header.vlrs.extract("ExtraBytesVlr"):
        added = record.extra_bytes_structs[len(described) :]
        for description in added:
            if description.data_type:  # for untyped bytes, the options hold their number
                description.options &= ~(description.MIN_BIT_MASK | description.MAX_BIT_MASK)
        data = b"".join(map(bytes, [*described, *added]))
        header.vlrs.append(laspy.VLR(record.user_id, record.record_id, record.description, data))
