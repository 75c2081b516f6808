"""The papers' backbones, which learn from raw points: PointNet, PointNet++, DGCNN and PointNeXt.

Each has two steps. `connect` finds one sample's neighbours on the host, and the module then maps the
(N, inputs) features of samples laid end to end, with their joined `Graph`, to (N, width).
"""

from dataclasses import dataclass
from typing import Literal

from fewpoint.core.settings import require
from fewpoint.networks.points.dgcnn import DGCNN
from fewpoint.networks.points.graph import Graph
from fewpoint.networks.points.pointnet import PointNet
from fewpoint.networks.points.pointnet2 import PointNet2
from fewpoint.networks.points.pointnext import PointNeXt

__all__ = ["DGCNN", "Architecture", "Graph", "PointBackbone", "PointNeXt", "PointNet", "PointNet2"]

PointBackbone = PointNet | PointNet2 | DGCNN | PointNeXt


@dataclass(frozen=True, kw_only=True)
class Architecture:
    """Which backbone to build, and how large.

    Attributes:
        backbone: The kind.
        width: The width of the first layer, which all others follow; None for the published one.
        blocks: PointNeXt's blocks at each level. The default makes PointNeXt-L.
        neighbours: The neighbours of each point; None for the published number.
        radius: The first ball radius of PointNet++ and PointNeXt, which doubles at each level.
    """

    backbone: Literal["pointnet", "pointnet++", "dgcnn", "pointnext"] = "pointnext"
    width: int | None = None
    blocks: tuple[int, ...] = (1, 3, 5, 3, 3)
    neighbours: int | None = None
    radius: float = 0.1

    def __post_init__(self) -> None:
        for name in ("width", "neighbours", "radius"):
            require(
                getattr(self, name) is None or getattr(self, name) > 0, name, getattr(self, name), "above 0"
            )
        valid = len(self.blocks) >= 2 and self.blocks[0] == 1 and min(self.blocks) >= 1
        require(valid, "blocks", self.blocks, "1 for the stem and then 1 or more a level, as in 1,3,5,3,3")

    @property
    def is_local(self) -> bool:
        """Whether a point's features depend only on what lies near it, whatever the sample's size."""
        return self.backbone in ("pointnet++", "pointnext")

    def build(self, inputs: int) -> PointBackbone:
        width, neighbours, radius = self.width, self.neighbours, self.radius
        match self.backbone:
            case "pointnet":
                return PointNet(inputs, width=width or 64)
            case "dgcnn":
                return DGCNN(inputs, width=width or 64, neighbours=neighbours or 20)
            case "pointnet++":
                return PointNet2(inputs, width=width or 32, neighbours=neighbours or 32, radius=radius)
        return PointNeXt(
            inputs, width=width or 32, blocks=self.blocks, neighbours=neighbours or 32, radius=radius
        )
