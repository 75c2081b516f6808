"""Object ids in whatever form they come, as int64 with 0 for no object.

An id depends on its value alone, so it is the same in every chunk and file. Whole numbers below 2⁵³ stay as
they are. Other numbers are hashed to 52 bits, which joins two among 10,000 objects once in 10⁸ times.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from zlib import crc32

import numpy as np

from fewpoint.core.classes import class_number
from fewpoint.core.cloud import unmasked
from fewpoint.io.table import MISSING

HASHED = 2**52
"""Hashed ids lie between this and twice this."""

_NAMED = 2**32
_WIDE_LIMITS = (2**16 - 1, 2**31 - 1, 2**32 - 1, 2**63 - 1, 2**64 - 1)  # they outlive a change of type
_FAR_APART = 10  # in usual steps between ids


def object_ids(values: Sequence[object] | np.ndarray) -> np.ndarray:
    """(N,) ids from numbers, or from names such as `tree 7`."""
    if isinstance(values, np.ndarray) and values.dtype.kind in "buif":
        numbers = np.ma.filled(values, 0)
        return _of_floats(numbers) if numbers.dtype.kind == "f" else _of_integers(numbers)
    values = unmasked(values) if isinstance(values, np.ndarray) else values
    texts = ["" if value is None else str(value).strip().casefold() for value in values]
    ids = {text: _of_text(text) for text in set(texts)}
    return np.array([ids[text] for text in texts], np.int64)


def object_names(values: Sequence[object] | np.ndarray) -> dict[int, str]:
    """How these values spell each id that is not plainly its own number."""
    texts = list(dict.fromkeys(str(value).strip() for value in values))
    return {
        number: text
        for number, text in zip(object_ids(texts).tolist(), texts, strict=True)
        if number >= _NAMED
    }


class FieldIds:
    """The ids of a field, chunk by chunk. Tools mark "no object" with the largest value of an integer type.

    Args:
        chunks: Reads the whole field again, which is needed only if it holds such a value.
    """

    def __init__(self, chunks: Callable[[], Iterable[np.ndarray]]) -> None:
        self._chunks = chunks

    def __call__(self, values: np.ndarray) -> np.ndarray:
        ids = object_ids(values)
        if _at_limit(values).any():
            ids[np.ma.getdata(values) >= self._placeholders_from] = 0
        return ids

    @cached_property
    def _placeholders_from(self) -> float:
        """The lowest limit that stands far above all the other ids, or inf."""
        found = np.unique(np.concatenate([np.unique(_objects_among(each)) for each in self._chunks()]))
        is_limit = _at_limit(found)
        others = found[~is_limit].tolist()
        step = np.median(np.diff(found[~is_limit])) if len(others) > 1 else 1
        highest = max(others, default=0)
        limits = found[is_limit].tolist()
        return next((each for each in limits if each - highest > min(_FAR_APART * step, each / 2)), np.inf)


def _objects_among(values: np.ndarray) -> np.ndarray:
    return np.ma.getdata(values)[object_ids(values) > 0]


def _at_limit(values: np.ndarray) -> np.ndarray:
    plain = np.ma.getdata(values)
    if plain.dtype.kind in "ui":
        largest = np.iinfo(plain.dtype).max
        return np.isin(plain, np.array([largest, *(n for n in _WIDE_LIMITS if n < largest)], plain.dtype))
    if plain.dtype in (np.float32, np.float64):
        return np.isin(plain, np.array(_WIDE_LIMITS, plain.dtype))
    return np.zeros(len(plain), bool)


def _of_integers(numbers: np.ndarray) -> np.ndarray:
    ids = np.where(numbers > 0, numbers, 0).astype(np.uint64)
    wide = ids >= 2 * HASHED
    ids[wide] = _hashed(ids[wide])
    return ids.view(np.int64)


def _of_floats(values: np.ndarray) -> np.ndarray:
    numbers = values.astype(np.float64)
    # Forestry tools mark "no tree" with the largest or the smallest float.
    numbers[~(np.abs(numbers) < 1e38) | (values == np.finfo(values.dtype).tiny)] = 0
    is_whole = (numbers == np.floor(numbers)) & (numbers < 2.0**64)
    ids = _of_integers(np.where(is_whole, numbers, 0).clip(0).astype(np.uint64))
    # Adjusted GPS times are negative before 2011, and far below placeholders such as -9999.9.
    hashed = ~is_whole & ((numbers > 0) | (numbers < -1e6))
    ids[hashed] = _hashed(numbers[hashed].view(np.uint64))
    return ids


def _of_text(text: str) -> int:
    digits = text.removeprefix("+").partition(".")[0]
    if text in MISSING:
        return 0
    if (number := class_number(text)) is None:
        return _NAMED + crc32(text.encode())
    if number < 2 * HASHED or "e" in text or not digits.isdecimal():
        return int(_of_floats(np.array([number]))[0])
    if number > 2.0**64 or (whole := int(digits.lstrip("0"))) >= 2**64:
        return _NAMED + crc32(text.encode()) if number < 1e38 else 0
    return int(_of_integers(np.array([whole], np.uint64))[0])


def _hashed(bits: np.ndarray) -> np.ndarray:
    """The finishing steps of SplitMix64, cut to 52 bits."""
    bits = (bits ^ bits >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> 27) * np.uint64(0x94D049BB133111EB)
    return (bits ^ bits >> 31) >> 12 | np.uint64(HASHED)
