"""Where torch computes: choosing a device, moving batches to it, and limiting its threads."""

import dataclasses
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from fewpoint.core.errors import FewpointError

log = logging.getLogger(__name__)


def pick_device(name: str | torch.device = "auto") -> torch.device:
    """The device called `name`. "auto" is a CUDA GPU if one works; under torchrun, this process's own."""
    may_fall_back = name == "auto" and "LOCAL_RANK" not in os.environ  # a group's processes must agree
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cuda" and "LOCAL_RANK" in os.environ:
        name = f"cuda:{os.environ['LOCAL_RANK']}"
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).add(1).item()  # runs a kernel, which a GPU that is too old lacks
    except (RuntimeError, AssertionError, ImportError, torch.cuda.DeferredCudaCallError) as error:
        cause = str(error).partition("\n")[0].split(". ")[0][:100]
        if may_fall_back:
            log.warning("The GPU cannot be used (%s), so this runs on the CPU.", cause)
            return torch.device("cpu")
        raise FewpointError(
            f"The device '{name}' cannot be used ({cause}). "
            "Choose auto, cpu, or a GPU that torch sees, such as cuda:0."
        ) from error
    return device


def to_device(value: Any, device: torch.device) -> Any:
    """`value` with every tensor moved, through any nesting of dataclasses, tuples, lists and dicts."""
    if isinstance(value, torch.Tensor):
        return value.to(device)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        fields = (field.name for field in dataclasses.fields(value) if field.init)
        return dataclasses.replace(
            value, **{name: to_device(getattr(value, name), device) for name in fields}
        )
    if isinstance(value, tuple | list):
        items = [to_device(item, device) for item in value]
        return type(value)(*items) if hasattr(value, "_fields") else type(value)(items)
    if isinstance(value, dict):
        return {key: to_device(item, device) for key, item in value.items()}
    return value


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Inside the block, torch uses at most `count` threads for this thread and for those that it starts."""
    before = torch.get_num_threads()
    if count >= before:
        yield
        return
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
