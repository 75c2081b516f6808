"""What each choice of backbone does. Each is a module with the same five functions.

The built-in one and that of format 2's object models are never trained, and lack `sized` and `train`.
"""

from importlib import import_module
from typing import Protocol, cast

from torch import nn

from fewpoint.core.settings import Settings
from fewpoint.data.labelled_tiles import LabelledTiles
from fewpoint.data.plan import Plan
from fewpoint.data.scene import Posterior, Tile
from fewpoint.semantic.estimate import Estimate


class Backbone(Protocol):
    def sized(self, scenes: LabelledTiles, plan: Plan, settings: Settings) -> Plan:
        """The plan with the sizes that the backbone derives from the labelled data."""

    def build(self, plan: Plan) -> nn.Module:
        """An untrained network, whose state is all that a model file adds to the plan."""

    def train(
        self, scenes: LabelledTiles, plan: Plan, settings: Settings
    ) -> tuple[nn.Module, Estimate | None]:
        """A trained network and its accuracy, if that can be told."""

    def halo(self, plan: Plan) -> float:
        """How far beyond a tile's borders its prediction can see."""

    def infer(self, network: nn.Module, plan: Plan, tile: Tile) -> Posterior: ...


def backbone_of(plan: Plan) -> Backbone:
    module = {"moments": "moments", "mixing": "mixing", "built-in": "built_in"}.get(plan.backbone, "points")
    return cast(Backbone, import_module(f"{__name__}.{module}"))


def infer(network: nn.Module, plan: Plan, tile: Tile) -> Posterior:
    return backbone_of(plan).infer(network, plan, tile)
