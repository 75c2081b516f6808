"""A value for each point of a scan of any size, fetched by index."""

import numpy as np

from fewpoint.core.spill import Shelf, Spill

_FEW = 200  # rows of a chunk, which are quicker to read one by one


class ScanColumn:
    """Rows of `width` numbers, which are appended chunk by chunk and wait in `spill`."""

    def __init__(self, spill: Spill, width: int = 1) -> None:
        self._spill, self._width = spill, width
        self._shelves: list[Shelf] = []
        self._firsts = [0]

    def append(self, values: np.ndarray) -> None:
        self._shelves.append(self._spill.put(values.ravel()))
        self._firsts.append(self._firsts[-1] + len(values))

    def take(self, index: np.ndarray) -> np.ndarray:
        """(M, width), or (M,) if the width is 1."""
        out = np.empty((len(index), self._width), self._shelves[0].dtype)
        chunks = np.searchsorted(self._firsts, index, "right") - 1
        for chunk in np.flatnonzero(np.bincount(chunks)).tolist():
            here = np.flatnonzero(chunks == chunk)
            out[here] = self._rows(self._shelves[chunk], index[here].astype(np.int64) - self._firsts[chunk])
        return out[:, 0] if self._width == 1 else out

    def _rows(self, shelf: Shelf, rows: np.ndarray) -> np.ndarray:
        def read(*spans: tuple[int, int]) -> np.ndarray:
            parts = (shelf.part(first * self._width, (last + 1) * self._width) for first, last in spans)
            return self._spill.get(*parts).reshape(-1, self._width)

        if len(rows) < _FEW:
            return read(*((row, row) for row in rows.tolist()))
        return read((rows.min(), rows.max())).take(rows - rows.min(), 0)
