"""Arrays set aside until later: in memory while they are few, and in a temporary file beyond that."""

import tempfile
import threading
import weakref
from dataclasses import dataclass

import numpy as np

from fewpoint.core.errors import FewpointError

IN_MEMORY = 48 << 20


@dataclass(frozen=True)
class Shelf:
    """Where a one-dimensional array lies in a spill."""

    offset: int
    length: int
    dtype: np.dtype

    def part(self, start: int, stop: int) -> "Shelf":
        return Shelf(self.offset + start * self.dtype.itemsize, min(stop, self.length) - start, self.dtype)


class Spill:
    """Safe to use from several threads. The file has no name, so not even a kill leaves it behind."""

    def __init__(self, in_memory: int | None = None) -> None:
        self._in_memory = in_memory or IN_MEMORY
        self._file = tempfile.SpooledTemporaryFile(self._in_memory)  # noqa: SIM115
        self._lock, self._size = threading.Lock(), 0
        weakref.finalize(self, self._file.close)

    def put(self, array: np.ndarray) -> Shelf:
        with self._lock:
            shelf = Shelf(self._size, len(array), array.dtype)
            try:
                if self._size + array.nbytes > self._in_memory:
                    self._file.rollover()
                self._file.seek(self._size)
                self._file.write(np.ascontiguousarray(array).view(np.uint8).data)
                self._file.flush()
            except OSError as error:
                raise FewpointError(
                    f"Cannot write working files in {tempfile.gettempdir()}: {error.strerror}. A scan needs "
                    "about 60 bytes a point there. Make room, or set TMPDIR to another folder."
                ) from error
            self._size += array.nbytes
        return shelf

    def get(self, *shelves: Shelf) -> np.ndarray:
        """The arrays on these shelves, which share a dtype, end to end."""
        out, start = np.empty(sum(shelf.length for shelf in shelves), shelves[0].dtype), 0
        for shelf in shelves:
            with self._lock:
                self._file.seek(shelf.offset)
                self._file.readinto(out[start : start + shelf.length].view(np.uint8).data)
            start += shelf.length
        return out
