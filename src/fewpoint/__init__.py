"""Click a few points of a 3D scan; get every point classified and every object separated."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fewpoint.core.cloud import Cloud, Prediction
    from fewpoint.core.errors import FewpointError
    from fewpoint.core.settings import SelfPrediction, Settings
    from fewpoint.io import Clicks, read, write
    from fewpoint.pipeline.batch import predict
    from fewpoint.pipeline.evaluate import evaluate
    from fewpoint.pipeline.model import Model, load
    from fewpoint.pipeline.suggest import suggest
    from fewpoint.pipeline.train import segment, train

__all__ = [
    "Clicks",
    "Cloud",
    "FewpointError",
    "Model",
    "Prediction",
    "SelfPrediction",
    "Settings",
    "evaluate",
    "load",
    "predict",
    "read",
    "segment",
    "suggest",
    "train",
    "write",
]

_HOMES = {
    "core.cloud": ("Cloud", "Prediction"),
    "core.errors": ("FewpointError",),
    "core.settings": ("SelfPrediction", "Settings"),
    "io": ("Clicks", "read", "write"),
    "pipeline.batch": ("predict",),
    "pipeline.evaluate": ("evaluate",),
    "pipeline.model": ("Model", "load"),
    "pipeline.suggest": ("suggest",),
    "pipeline.train": ("segment", "train"),
}


def __getattr__(name: str) -> Any:
    """Import each name on first use, since torch takes a second to load and not everything needs it."""
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"fewpoint.{module}"), name)
    raise AttributeError(f"module 'fewpoint' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
