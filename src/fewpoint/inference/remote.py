"""What runs in a Dask worker."""

import ctypes
import logging
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

from torch import nn

from fewpoint.backbones import infer
from fewpoint.core.cloud import Prediction
from fewpoint.data.plan import Plan
from fewpoint.data.scene import Tile
from fewpoint.geometry.kernels import thread_count, thread_pool
from fewpoint.inference.tiles import predict_tile
from fewpoint.inference.workers import Workers, local_workers
from fewpoint.training.devices import pick_device, torch_threads

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # from malloc.h


@dataclass(frozen=True, eq=False)
class RemotePredictor:
    """A network that travels on the CPU, and runs on the worker's `device`."""

    network: nn.Module
    device: str

    def predict(self, plan: Plan, tile: Tile) -> Prediction:
        return predict_tile(partial(infer, self.network.to(pick_device(self.device))), plan, tile)

    def start(self, tiles: int) -> AbstractContextManager[Workers]:
        return local_workers(self.predict, tiles)


class Task:
    """A job on so many threads. Its result comes with the level and text of each line that it logged."""

    def __init__(self, job: Callable[[], Any], threads: int) -> None:
        self._job, self._threads = job, threads

    def __call__(self) -> tuple[Any, list[tuple[int, str]]]:
        _keep_freed_memory()
        logger, lines = logging.getLogger("fewpoint"), _Lines()
        logger.setLevel(logging.INFO)
        logger.addHandler(lines)
        try:
            with torch_threads(self._threads), thread_pool(max(1, thread_count() // self._threads)) as pool:
                return pool.submit(self._job).result(), lines.lines
        finally:
            logger.removeHandler(lines)


class _Lines(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.lines: list[tuple[int, str]] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.lines.append((record.levelno, record.getMessage()))


@cache
def _keep_freed_memory() -> None:
    """Dask has glibc hand back every freed array at once, which makes each new one fault in again."""
    with suppress(AttributeError, OSError, TypeError):  # another C library
        tune = ctypes.CDLL(None).mallopt
        tune(_TRIM_THRESHOLD, 256 << 20)
        tune(_MMAP_THRESHOLD, 32 << 20)


def sizes_of(paths: list[Path]) -> Mapping[Path, int]:
    """Of those that this machine has."""
    return {path: path.stat().st_size for path in paths if path.is_file()}
