"""A threaded parser for large tables that hold nothing but plain numbers.

Every value is the float nearest to what was written. At anything else the parser gives up, and leaves
the file to Arrow, which takes two to three times as long.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from functools import cache

import numba
import numpy as np

from fewpoint.io.source import compact

_TAB, _NEWLINE, _RETURN, _SPACE, _PLUS, _MINUS, _ZERO, _A, _E, _N = b"\t\n\r +-0aen"
_LOWER_CASE = 0x20
_MOST_DIGITS = 19  # fit in 64 bits
_MOST_EXPONENT = 200
_BLOCK = 1 << 22
_CACHE_LINE = 128  # keeps the flags of two threads apart

# Not the geometry kernels' options: fast maths would reorder the error terms away.
_compiled = numba.njit(cache=True, nogil=True, error_model="numpy")


def parse_plain(
    data: bytes | memoryview, width: int, delimiter: str, decimal: str, axes: Sequence[int]
) -> list[np.ndarray] | None:
    """One array per column, or None if the table is not plain. Three `axes` share one (N, 3) array."""
    text = np.frombuffer(memoryview(data).toreadonly(), np.uint8)
    blocks, start = [], 0
    while start < len(text):
        stop = _line_end(text, start + _BLOCK)
        blocks.append(text[start:stop])
        start = stop
    if text[-1] != _NEWLINE:  # the kernel relies on a last newline to stop at
        blocks[-1] = np.frombuffer(blocks[-1].tobytes() + b"\n", np.uint8)
    order = [*axes, *(column for column in range(width) if column not in axes)]
    slots = np.argsort(order)

    with ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS) as pool:  # type: ignore[attr-defined]
        starts = np.cumsum([0, *pool.map(_count_lines, blocks)])
        if starts[-1] * width > 2 * len(text):  # mostly empty lines
            return None
        xyz, rest = np.empty((starts[-1], 3)), np.empty((width - 3, starts[-1]))
        is_float = np.zeros((len(blocks), width + _CACHE_LINE), bool)
        marks, powers = (ord(delimiter), ord(decimal)), _powers_of_ten()

        def parse(i: int) -> int:
            return _parse_block(blocks[i], *marks, powers, slots, starts[i], xyz, rest, is_float[i])

        stops = np.array(list(pool.map(parse, range(len(blocks)))))
    if (stops < 0).any():
        return None
    if (stops[:-1] < starts[1:-1]).any():  # empty lines have left gaps
        filled = np.concatenate([np.arange(*span) for span in zip(starts, stops, strict=False)])
        xyz, rest = xyz[filled], rest[:, filled]
    else:
        xyz, rest = xyz[: stops[-1]], rest[:, : stops[-1]]
    columns = [[*xyz.T, *rest][slot] for slot in slots]
    return [values if is_float[:, i].any() else compact(values) for i, values in enumerate(columns)]


@cache
def _powers_of_ten() -> np.ndarray:
    """(401, 2): 10**-200 to 10**200, each as a float and what that float is short by."""
    exact = [Fraction(10) ** power for power in range(-_MOST_EXPONENT, _MOST_EXPONENT + 1)]
    return np.array([(float(power), float(power - Fraction(float(power)))) for power in exact])


@_compiled
def _line_end(text: np.ndarray, at: int) -> int:
    while at < len(text) and text[at] != _NEWLINE:
        at += 1
    return min(at + 1, len(text))


@_compiled
def _count_lines(text: np.ndarray) -> int:
    count = np.uint32(0)
    for at in range(len(text)):
        count = np.uint32(count + np.uint32(text[at] == _NEWLINE))
    return int(count)


@_compiled
def _halves(value: float) -> tuple[float, float]:
    """Two floats of 26 bits that sum to `value`, so that their products are exact (Dekker)."""
    spread = value * 134217729.0
    high = spread - (spread - value)
    return high, value - high


@_compiled
def _scaled(digits: np.uint64, power: float, power_rest: float) -> float:
    """digits × (power + power_rest), worked out to 100 bits and rounded; NaN if that is too close to call."""
    high = float(digits & ~np.uint64(0x7FF))
    low = float(digits & np.uint64(0x7FF))
    value = high + low
    rest = low - (value - high)
    (a, b), (c, d) = _halves(value), _halves(power)
    product = value * power
    error = ((a * c - product) + a * d + b * c) + b * d + (value * power_rest + rest * power)
    doubt = product * 2.0**-96
    return product + error if product + (error - doubt) == product + (error + doubt) else np.nan


@_compiled
def _parse_block(
    text: np.ndarray,
    delimiter: int,
    decimal: int,
    powers: np.ndarray,
    slots: np.ndarray,
    row: int,
    xyz: np.ndarray,
    rest: np.ndarray,
    is_float: np.ndarray,
) -> int:
    """Fill in the rows from `row` on. Returns the row after the last, or -1 to give up."""
    one, ten = np.uint64(1), np.uint64(10)
    at = np.uint64(0)  # unsigned, or each look-up would check for an index from the end
    padding = _SPACE if delimiter == _TAB else _TAB
    while at < len(text):
        while text[at] == _SPACE or text[at] == padding or text[at] == _RETURN:
            at += one
        if text[at] == _NEWLINE:
            at += one
            continue
        filled = False
        for column in range(len(slots)):
            negative = text[at] == _MINUS
            signed = negative or text[at] == _PLUS
            at += np.uint64(signed)
            first, digits, places = at, np.uint64(0), 0
            while np.uint8(text[at] - _ZERO) < 10:
                digits = digits * ten + np.uint64(text[at] - _ZERO)
                at += one
            count, whole = np.int64(at - first), text[at] != decimal
            if not whole:
                at += one
                point = at
                while np.uint8(text[at] - _ZERO) < 10:
                    digits = digits * ten + np.uint64(text[at] - _ZERO)
                    at += one
                places = int(np.int64(at - point))
                count += places
            if count > _MOST_DIGITS:
                while count > _MOST_DIGITS and (text[first] == _ZERO or text[first] == decimal):
                    count -= text[first] == _ZERO
                    first += one
                if count > _MOST_DIGITS:
                    return -1
            if count and text[at] | _LOWER_CASE == _E:
                at += one
                sign = -1 if text[at] == _MINUS else 1
                at += np.uint64(text[at] == _MINUS or text[at] == _PLUS)
                first, exponent = at, 0
                while np.uint8(text[at] - _ZERO) < 10 and exponent < 1000:
                    exponent = exponent * 10 + (text[at] - _ZERO)
                    at += one
                if at == first:
                    return -1
                places, whole = places - sign * exponent, False

            if not count:
                value = np.nan
                if whole and text[at] | _LOWER_CASE == _N and text[at + one] | _LOWER_CASE == _A:
                    if text[at + one + one] | _LOWER_CASE != _N:
                        return -1
                    at += np.uint64(3)
                    filled = True
                elif signed or not whole or delimiter == _SPACE:  # otherwise an empty cell
                    return -1
                whole = False
            elif digits < np.uint64(1 << 53) and 0 <= places <= 22:  # both are exact as floats
                value = float(np.int64(digits)) / powers[np.uint64(_MOST_EXPONENT + places), 0]
            elif whole or abs(places) > _MOST_EXPONENT:
                return -1
            else:
                value = _scaled(
                    digits, powers[_MOST_EXPONENT - places, 0], powers[_MOST_EXPONENT - places, 1]
                )
                if np.isnan(value):
                    return -1
            filled |= bool(count > 0)
            is_float[column] |= not whole
            slot = np.uint64(slots[column])
            if slot < 3:
                xyz[np.uint64(row), slot] = -value if negative else value
            else:
                rest[slot - np.uint64(3), np.uint64(row)] = -value if negative else value

            end = at
            while text[at] == _SPACE or text[at] == padding:
                at += one
            if column == len(slots) - 1:
                at += np.uint64(text[at] == _RETURN)
                if text[at] != _NEWLINE:
                    return -1
            elif text[at] == delimiter:
                at += one
                while text[at] == _SPACE or text[at] == padding:
                    at += one
            elif delimiter != _SPACE or at == end:
                return -1
        at += one
        row += filled
    return row
