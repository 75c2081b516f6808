"""Click a few points of a 3D scan; get every point classified and every object separated."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fewpoint.api.evaluate import evaluate
    from fewpoint.api.predict import predict
    from fewpoint.api.review import review
    from fewpoint.api.segment import segment
    from fewpoint.api.suggest import suggest
    from fewpoint.api.train import train
    from fewpoint.core.cloud import Cloud, Prediction
    from fewpoint.core.errors import FewpointError
    from fewpoint.core.settings import SelfPrediction, Settings
    from fewpoint.io import Clicks, read, write
    from fewpoint.model import Model, load
    from fewpoint.session import Session

__all__ = [
    "Clicks",
    "Cloud",
    "FewpointError",
    "Model",
    "Prediction",
    "SelfPrediction",
    "Session",
    "Settings",
    "evaluate",
    "load",
    "predict",
    "read",
    "review",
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
    "model": ("Model", "load"),
    "session": ("Session",),
    **{f"api.{name}": (name,) for name in ("evaluate", "predict", "review", "segment", "suggest", "train")},
}


def __getattr__(name: str) -> Any:
    """Import each name on first use, since torch takes a second to load and not everything needs it."""
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"fewpoint.{module}"), name)
    raise AttributeError(f"module 'fewpoint' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
