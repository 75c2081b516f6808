"""The families of backbones. Each is a module with the same five functions."""

from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Protocol, cast

from fewpoint.core.settings import BackboneName, Settings
from fewpoint.pipeline.plan import Plan
from fewpoint.pipeline.scene import Answer, Scene, Tile, Trained

if TYPE_CHECKING:
    from torch import nn


class Family(Protocol):
    def sizes(self, scenes: Sequence[Scene], plan: Plan, settings: Settings) -> dict[str, float]:
        """What the backbone derives from the data, to be stored as `plan.sizes`."""

    def build(self, plan: Plan) -> "nn.Module":
        """An untrained network, whose state is all that a model file adds to the plan."""

    def train(self, scenes: Sequence[Scene], plan: Plan, settings: Settings) -> Trained: ...

    def halo(self, plan: Plan) -> float:
        """How far beyond a tile's borders its answer can see."""

    def infer(self, network: "nn.Module", plan: Plan, tile: Tile) -> Answer: ...


def family_of(backbone: BackboneName) -> Family:
    module = backbone if backbone in ("moments", "mixing") else "crops"
    return cast(Family, import_module(f"{__name__}.{module}"))
