"""Training on several GPUs or machines, started by ``torchrun``."""

import gc
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, TypeVar

import torch
import torch.distributed as dist

T = TypeVar("T")


def _joined() -> bool:
    return dist.is_available() and dist.is_initialized()


def rank() -> int:
    """This process's number in its group; 0 if it works alone."""
    return dist.get_rank() if _joined() else 0


def world_size() -> int:
    return dist.get_world_size() if _joined() else 1


def share(items: Sequence[T]) -> Sequence[T]:
    """The items that fall to this process."""
    return items[rank() :: world_size()]


def gather(value: T) -> list[T]:
    """Every process's `value`, in order of rank. All processes must call this together."""
    if world_size() == 1:
        return [value]
    values: list[Any] = [None] * world_size()
    dist.all_gather_object(values, value)
    return values


@contextmanager
def process_group(device: torch.device) -> Iterator[None]:
    """Join the other processes that torchrun started, if there are any."""
    if _joined() or int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield
        return
    if device.type == "cuda":
        torch.cuda.set_device(device)
    # Processes wait for each other while they parse and predict their shares of a data set.
    dist.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=timedelta(hours=6))
    try:
        yield
        dist.barrier()
    finally:
        # A network left in a reference cycle keeps the group's threads alive, and one that is still freeing
        # tensors when Python exits aborts the process.
        gc.collect()
        dist.destroy_process_group()
