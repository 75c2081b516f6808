"""The ideas of the two papers, each usable alone in any training loop.

Names are imported on first use, so that the NumPy parts work without waiting for torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fewpoint.methods.clustering import mean_shift
    from fewpoint.methods.discriminative import discriminative_loss
    from fewpoint.methods.label_propagation import propagate
    from fewpoint.methods.lads import LabelAwareSampler, label_aware_sample
    from fewpoint.methods.mde_at import mde_at_loss
    from fewpoint.methods.self_prediction import self_prediction_loss

__all__ = [
    "LabelAwareSampler",
    "discriminative_loss",
    "label_aware_sample",
    "mde_at_loss",
    "mean_shift",
    "propagate",
    "self_prediction_loss",
]

_MODULES = {
    "LabelAwareSampler": "lads",
    "discriminative_loss": "discriminative",
    "label_aware_sample": "lads",
    "mde_at_loss": "mde_at",
    "mean_shift": "clustering",
    "propagate": "label_propagation",
    "self_prediction_loss": "self_prediction",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
