"""The kernels of the parser for plain tables. Every value is the float nearest to what was written."""

from fractions import Fraction
from functools import cache

import numba
import numpy as np

_TAB, _NEWLINE, _RETURN, _SPACE, _QUOTE, _PLUS, _MINUS, _ZERO, _A, _E, _N = b'\t\n\r "+-0aen'
_LOWER_CASE = 0x20
_MOST_DIGITS = 19  # fit in 64 bits
_MOST_EXPONENT = 200

# Not the geometry kernels' options: fast maths would reorder the error terms away.
_compiled = numba.njit(cache=True, nogil=True, error_model="numpy")


@cache
def powers_of_ten() -> np.ndarray:
    """(401, 2): 10**-200 to 10**200, each as a float and what that float is short by."""
    exact = [Fraction(10) ** power for power in range(-_MOST_EXPONENT, _MOST_EXPONENT + 1)]
    return np.array([(float(power), float(power - Fraction(float(power)))) for power in exact])


@_compiled
def line_end(text: np.ndarray, at: int) -> int:
    while at < len(text) and text[at] != _NEWLINE:
        at += 1
    return min(at + 1, len(text))


@_compiled
def count_lines(text: np.ndarray) -> int:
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
def parse_block(
    text: np.ndarray,
    delimiter: int,
    decimal: int,
    powers: np.ndarray,
    slots: np.ndarray,
    row: int,
    xyz: np.ndarray,
    rest: np.ndarray,
    spans: np.ndarray,
    is_float: np.ndarray,
) -> int:
    """Fill in the rows from `row` on. Returns the row after the last, or -1 to give up.

    `slots` gives each column's place among those of (N, 3) `xyz`, (R, N) `rest` and (W, lines, 2) `spans`.
    A span is where a word starts and stops in `text`.
    """
    one, ten = np.uint64(1), np.uint64(10)
    first_row, first_word = row, np.uint64(3 + len(rest))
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
            if column:
                end = at
                while text[at] == _SPACE or text[at] == padding:
                    at += one
                if text[at] == delimiter:
                    at += one
                    while text[at] == _SPACE or text[at] == padding:
                        at += one
                elif delimiter != _SPACE or at == end:
                    return -1

            slot = np.uint64(slots[column])
            if slot >= first_word:
                quoted = text[at] == _QUOTE
                if quoted and at and text[at - one] != delimiter and text[at - one] != _NEWLINE:
                    return -1
                at += np.uint64(quoted)
                first, closing = at, _QUOTE if quoted else delimiter
                while text[at] != closing and text[at] > _RETURN:  # a tab or a line's end stops it too
                    at += one
                if text[at] != _QUOTE if quoted else at == first and delimiter == _SPACE:
                    return -1
                spans[slot - first_word, row - first_row, 0] = first
                spans[slot - first_word, row - first_row, 1] = at
                filled |= bool(at > first)
                at += np.uint64(quoted)
                continue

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
            if slot < 3:
                xyz[np.uint64(row), slot] = -value if negative else value
            else:
                rest[slot - np.uint64(3), np.uint64(row)] = -value if negative else value
        while text[at] == _SPACE or text[at] == padding:
            at += one
        at += np.uint64(text[at] == _RETURN)
        if text[at] != _NEWLINE:
            return -1
        at += one
        row += filled
    return row
