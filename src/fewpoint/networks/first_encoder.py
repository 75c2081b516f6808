"""The smaller encoder, which has no finest level and no heads, and was trained on streets and suburbs alone.

Models of format 2 hold it. So do those of several scans, since it carries better from street to street.
"""

from pathlib import Path

import torch
from torch import Tensor, nn

from fewpoint.geometry.features import Pyramid
from fewpoint.geometry.voxel_graph import SHAPE_WIDTH
from fewpoint.networks.encoder import EMBEDDING, POINT_WIDTH, frozen, graph_of
from fewpoint.networks.linear import Linear
from fewpoint.networks.mixing import MixingBackbone
from fewpoint.networks.moments import MomentBackbone
from fewpoint.networks.rowwise import rowwise

_WIDTHS, _DEPTHS, _HIDDEN = (32, 48, 64, 96), (1, 2, 2, 2), 64


class FirstEncoder(nn.Module):
    """Its methods are as `Encoder`'s."""

    def __init__(self) -> None:
        super().__init__()
        self.lift = Linear(SHAPE_WIDTH, _WIDTHS[0])
        self.mix = MixingBackbone(_WIDTHS[0], _WIDTHS, _DEPTHS, SHAPE_WIDTH)
        self.from_voxel = Linear(_WIDTHS[0], _HIDDEN, bias=False)
        self.from_row = MomentBackbone(POINT_WIDTH, _HIDDEN)
        self.out = Linear(_HIDDEN, EMBEDDING)

    @classmethod
    def pretrained(cls) -> "FirstEncoder":
        return frozen(cls, Path(__file__).with_name("first_encoder.safetensors"))

    def read(self, pyramid: Pyramid) -> tuple[Tensor, Tensor]:
        device = self.out.weight.device
        graph = [
            level._replace(shape=level.shape[:, :SHAPE_WIDTH]) for level in graph_of(pyramid, device)[1:]
        ]
        shape, nodes = graph[0].shape, pyramid.voxels[1].of[pyramid.voxels[0].of[pyramid.asked]]
        context = self.mix(rowwise(lambda rows: self.lift(shape[rows]).relu_(), shape), graph)
        return context, torch.from_numpy(nodes).to(device)

    def forward(self, voxels: Tensor, rows: Tensor) -> Tensor:
        return self.out(self.from_row(rows).add_(self.from_voxel(voxels)).relu_())
