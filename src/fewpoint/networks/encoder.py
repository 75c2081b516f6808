"""The encoder: a small network, trained beforehand on simulated scans, that sums up what a point lies on.

A few clicks cannot teach what a car or a kerb looks like, only which of such things a class takes in. The
encoder reads geometry alone, in voxels, so it serves whatever a scan's fields and units.
"""

from collections.abc import Sequence
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor, nn

from fewpoint.geometry.features import LEVELS, Pyramid, feature_names
from fewpoint.geometry.voxel_graph import NODE_WIDTH, voxel_graph
from fewpoint.networks.linear import Linear
from fewpoint.networks.mixing import LevelInput, MixingBackbone
from fewpoint.networks.moments import MomentBackbone
from fewpoint.networks.rowwise import rowwise

WEIGHTS = Path(__file__).with_name("encoder.safetensors")
WIDTHS, DEPTHS = (32, 48, 64, 96), (1, 2, 2, 2)
EMBEDDING = 32
"""The embedding's width. Its first value is arcsinh(4 × voxels above the ground) / 2 - 1."""
REACH = 78
"""How far, in voxels, the blocks can see beyond a tile whose borders are those of their coarsest cells."""
POINT_WIDTH = feature_names([], LEVELS).index("column.1")
"""The features that it reads, after the channels: offsets, height bins and the finest neighbourhood."""
_HIDDEN = 64


def graph_of(pyramid: Pyramid) -> list[LevelInput]:
    return [LevelInput(*map(torch.from_numpy, level)) for level in voxel_graph(pyramid, len(WIDTHS))]


class Encoder(nn.Module):
    """Mixes the voxels of a graph, then joins each point's own row to the result at its voxel."""

    def __init__(self) -> None:
        super().__init__()
        self.lift = Linear(NODE_WIDTH, WIDTHS[0])
        self.mix = MixingBackbone(WIDTHS[0], WIDTHS, DEPTHS, NODE_WIDTH)
        self.from_voxel = Linear(WIDTHS[0], _HIDDEN, bias=False)
        self.from_row = MomentBackbone(POINT_WIDTH, _HIDDEN)
        self.out = Linear(_HIDDEN, EMBEDDING)

    @classmethod
    def pretrained(cls) -> "Encoder":
        """The one that comes with fewpoint. `python -m pretraining`, in the repository, trains others."""
        with torch.random.fork_rng([]):
            encoder = cls()
        encoder.load_state_dict(safetensors.torch.load_file(WEIGHTS))
        return encoder.eval().requires_grad_(False)

    def context(self, graph: Sequence[LevelInput]) -> Tensor:
        """(V, width) for the voxels of the graph's first level."""
        shape = graph[0].shape
        return self.mix(rowwise(lambda rows: self.lift(shape[rows]).relu_(), shape), graph)

    def forward(self, context: Tensor, rows: Tensor) -> Tensor:
        """(M, EMBEDDING), from each point's row of the context and its `POINT_WIDTH` features."""
        return self.out(self.from_row(rows).add_(self.from_voxel(context)).relu_())


class Encoded(nn.Module):
    """A network that reads features with their embeddings, kept together with the encoder that makes those.

    A model thus gives the same answers whichever encoder later comes with fewpoint.
    """

    def __init__(self, encoder: Encoder, network: nn.Module) -> None:
        super().__init__()
        self.encoder, self.network = encoder, network
