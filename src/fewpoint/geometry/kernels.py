"""How numba kernels are compiled and spread over threads.

Kernels release the GIL and run on an ordinary thread pool. Unlike numba's own ``parallel=True``, that
compiles quickly and is safe to call from several threads and from worker processes.
"""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeVar

import numba
import numpy as np

T = TypeVar("T")
R = TypeVar("R")

_FAST_MATH = {
    "contract",
    "reassoc",
    "arcp",
    "nsz",
    "afn",
}  # not "nnan" or "ninf": infinities keep their meaning
_allowance: ContextVar[int | None] = ContextVar("allowance", default=None)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile `function` on first use, and cache the result on disk if there is anywhere to write it."""
    compiled = partial(numba.njit, function, nogil=True, fastmath=_FAST_MATH, error_model="numpy")
    try:
        return compiled(cache=True)
    except RuntimeError:  # a read-only install, and no writable home or NUMBA_CACHE_DIR
        return compiled()


def thread_count() -> int:
    """The threads that the caller may use: all cores or ``NUMBA_NUM_THREADS``, or its share of a pool's."""
    return _allowance.get() or numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]


def thread_pool(threads: int) -> ThreadPoolExecutor:
    """A pool whose threads share the caller's allowance, so that nested work does not crowd the cores."""
    return ThreadPoolExecutor(
        threads, initializer=_allowance.set, initargs=(max(1, thread_count() // threads),)
    )


def thread_map(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Apply `function` to every item, on as many threads as are free, keeping the order."""
    items = list(items)
    threads = min(thread_count(), len(items))
    if threads <= 1:
        return [function(item) for item in items]
    with thread_pool(threads) as pool:
        return list(pool.map(function, items))


def run_split(function: Callable[..., Any], count: int, *arguments: Any, grain: int = 4096) -> None:
    """Call ``function(start, stop, *arguments)`` on threads, over ranges that together cover `count` items.

    A thread gets at least `grain` items, since starting one costs about 0.1 ms.
    """
    parts = max(1, min(thread_count(), count // grain))
    thread_map(lambda i: function(count * i // parts, count * (i + 1) // parts, *arguments), range(parts))


@kernel
def squash(value: float) -> np.float32:
    """A cheap stand-in for arcsinh: the odd, piecewise-linear curve through log2(1 + x) at each power of two.

    That is what the bits of a float spell when read as an integer, so the loop around it vectorises.
    """
    x = np.float32(value)
    bits = np.float32(np.float32(1) + abs(x)).view(np.int32)
    return np.copysign(np.float32(np.int32(bits - 0x3F800000)) * np.float32(2.0**-23), x)
