"""A threaded parser for large tables of plain numbers and words.

At anything else it gives up, and leaves the file to Arrow, which takes several times as long.
"""

from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pyarrow as pa

from fewpoint.io.formats.digits import count_lines, line_end, parse_block, powers_of_ten
from fewpoint.io.source import compact

_BLOCK = 1 << 22
_CACHE_LINE = 128  # keeps the flags of two threads apart


def parse_plain(
    data: bytes | memoryview,
    width: int,
    delimiter: str,
    decimal: str,
    axes: Sequence[int],
    words: Collection[int] = (),
) -> list[np.ndarray | pa.ChunkedArray] | None:
    """One array per column, or None if the table is not plain.

    Three `axes` share one (N, 3) array. The columns in `words` come as Arrow's dictionaries of bytes.
    """
    text = np.frombuffer(memoryview(data).toreadonly(), np.uint8)
    blocks, start = [], 0
    while start < len(text):
        stop = line_end(text, start + _BLOCK)
        blocks.append(text[start:stop])
        start = stop
    if data[-1:] != b"\n":  # the kernel relies on a last newline to stop at
        blocks[-1] = np.frombuffer(blocks[-1].tobytes() + b"\n", np.uint8)
    numbers = [*axes, *(column for column in range(width) if column not in axes and column not in words)]
    slots = np.argsort([*numbers, *words])

    with ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS) as pool:  # type: ignore[attr-defined]
        starts = np.cumsum([0, *pool.map(count_lines, blocks)])
        if starts[-1] * width > 2 * len(text):  # mostly empty lines
            return None
        xyz, rest = np.empty((starts[-1], 3)), np.empty((len(numbers) - 3, starts[-1]))
        is_float = np.zeros((len(blocks), width + _CACHE_LINE), bool)
        marks, powers = (ord(delimiter), ord(decimal)), powers_of_ten()

        def parse(i: int) -> tuple[int, list[pa.Array]]:
            spans = np.empty((len(words), starts[i + 1] - starts[i], 2), np.int64)
            stop = parse_block(blocks[i], *marks, powers, slots, starts[i], xyz, rest, spans, is_float[i])
            return stop, [_cells(blocks[i], each[: stop - starts[i]]) for each in spans if stop > starts[i]]

        stops, cells = zip(*pool.map(parse, range(len(blocks))), strict=True)
    if min(stops) < 0 or (words and not any(cells)):
        return None
    if (stops[:-1] < starts[1:-1]).any():  # empty lines have left gaps
        filled = np.concatenate([np.arange(*span) for span in zip(starts, stops, strict=False)])
        xyz, rest = xyz[filled], rest[:, filled]
    else:
        xyz, rest = xyz[: stops[-1]], rest[:, : stops[-1]]
    columns = [
        values if is_float[:, column].any() else compact(values)
        for column, values in zip(numbers, [*xyz.T, *rest], strict=True)
    ]
    columns += map(pa.chunked_array, zip(*filter(None, cells), strict=True))
    return [columns[slot] for slot in slots]


def _cells(text: np.ndarray, spans: np.ndarray) -> pa.Array:
    """The parts of `text` between (N, 2) ascending offsets, as a dictionary."""
    buffers = [None, pa.py_buffer(spans), pa.py_buffer(text)]
    with_gaps = pa.Array.from_buffers(pa.large_binary(), spans.size - 1, buffers)
    return with_gaps.take(np.arange(0, spans.size, 2)).dictionary_encode()
