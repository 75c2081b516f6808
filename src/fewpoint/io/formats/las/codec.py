"""What reading and writing share: the LAZ codec, and a writer that leaves headers alone."""

import multiprocessing
import os
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import laspy
import lazrs

from fewpoint.io.formats.las.header import RECORD_COUNT_AT
from fewpoint.io.formats.las.records import Record

_IMPORTED_IN = os.getpid()


def backend() -> laspy.LazBackend:
    """Threads, except in a worker: a forked child inherits lazrs's pool without its threads, and hangs."""
    is_worker = os.getpid() != _IMPORTED_IN or multiprocessing.parent_process() is not None
    return laspy.LazBackend.Lazrs if is_worker else laspy.LazBackend.LazrsParallel


@contextmanager
def writing(
    temporary: Path, header: laspy.LasHeader, records: Sequence[Record], *, compress: bool
) -> Iterator[laspy.LasWriter]:
    """A writer whose failures are OSErrors, and which leaves `records` and the header's text as they are."""
    header = header.copy()
    header.vlrs.clear()
    header.extra_vlr_bytes = b"".join(map(bytes, records)) + header.extra_vlr_bytes
    try:
        with temporary.open("wb") as file:
            writer = laspy.LasWriter(
                file, header, compress, backend(), closefd=False, encoding_errors="ignore"
            )
            yield writer
            writer.close()
            file.seek(RECORD_COUNT_AT)
            file.write(struct.pack("<I", len(writer.header.vlrs) + len(records)))
    except lazrs.LazrsError as error:
        raise OSError(str(error)) from error
