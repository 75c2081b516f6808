"""The ideas of the two papers, each usable alone in any training loop.

Names are imported on first use, so that the NumPy parts work without waiting for torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fewpoint.methods.clustering import mean_shift
    from fewpoint.methods.label_propagation import propagate
    from fewpoint.methods.lads import LabelAwareSampler, label_aware_sample
    from fewpoint.methods.mde_at import mde_at_loss

__all__ = ["LabelAwareSampler", "label_aware_sample", "mde_at_loss", "mean_shift", "propagate"]

_MODULES = {
    "LabelAwareSampler": "lads",
    "label_aware_sample": "lads",
    "mde_at_loss": "mde_at",
    "mean_shift": "clustering",
    "propagate": "label_propagation",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
