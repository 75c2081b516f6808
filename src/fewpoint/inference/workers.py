"""Where tiles are predicted: on this process's threads, or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import TypeVar

from fewpoint.core.cloud import Prediction
from fewpoint.data.plan import Plan
from fewpoint.data.scene import Tile
from fewpoint.geometry.kernels import thread_count, thread_pool
from fewpoint.training.devices import torch_threads

T = TypeVar("T")
R = TypeVar("R")

MOST_TILES = 4
"""Tiles in memory at once in one process. More cores than this share the work inside each tile."""


@dataclass(frozen=True)
class Workers:
    """`slots` jobs run at a time, over all the scans that share these workers, and each calls `predict`."""

    predict: Callable[[Plan, Tile], Prediction]
    slots: int
    _pool: ThreadPoolExecutor

    def each(self, job: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
        """The results of `job`, in order."""
        return self._pool.map(job, items)


@contextmanager
def working(predict: Callable[[Plan, Tile], Prediction], slots: int) -> Iterator[Workers]:
    with torch_threads(max(1, thread_count() // slots)):
        pool = thread_pool(slots)
        try:
            yield Workers(predict, slots, pool)
        finally:
            pool.shutdown(cancel_futures=True)


def local_workers(predict: Callable[[Plan, Tile], Prediction], jobs: int) -> AbstractContextManager[Workers]:
    """Threads for about this many tiles. With a GPU, one's features are made while another's network runs."""
    return working(predict, max(1, min(jobs, thread_count(), MOST_TILES)))
