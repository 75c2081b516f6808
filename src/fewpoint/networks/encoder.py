"""The encoder: a small network, trained beforehand on simulated scans, that tells what a point lies on.

A few clicks cannot teach what a car or a kerb looks like, only which of such things a class takes in. The
encoder reads geometry alone, in voxels, so it serves whatever a scan's fields and units.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import TypeVar

import safetensors.torch
import torch
from torch import Tensor, nn

from fewpoint.core.kinds import Kind
from fewpoint.geometry.features import LEVELS, Pyramid, feature_names
from fewpoint.geometry.voxel_graph import SHAPE_WIDTH, SPAN_WIDTH, voxel_graph
from fewpoint.networks.gather_max import gather_max
from fewpoint.networks.linear import Linear, linear
from fewpoint.networks.merging import MergeNetwork
from fewpoint.networks.mixing import LevelInput, MixingBlock, Step
from fewpoint.networks.moments import MomentBackbone
from fewpoint.networks.object_heads import ObjectHeads
from fewpoint.networks.rowwise import rowwise

N = TypeVar("N", bound=nn.Module)

WEIGHTS = Path(__file__).with_name("encoder.safetensors")
WIDTHS = (48, 64, 96, 128)
"""Those of levels 1 to 4."""
EMBEDDING = 32
"""The embedding's width. Its first value is arcsinh(4 × voxels above the ground) / 2 - 1."""
REACH = 78
"""How far, in voxels, the blocks can see beyond a tile whose borders are those of their coarsest cells."""
POINT_WIDTH = feature_names([], LEVELS).index("column.1")
"""The features that it reads, after the channels: offsets, height bins and the finest neighbourhood."""
_NODE_WIDTH, _FINE, _HIDDEN = SHAPE_WIDTH + SPAN_WIDTH, 32, 80


def graph_of(pyramid: Pyramid, device: torch.device | None = None) -> list[LevelInput]:
    graph = voxel_graph(pyramid, len(WIDTHS))
    pyramid.whole_levels.clear()  # makes room for the mixing
    return [LevelInput(*(torch.as_tensor(each, device=device) for each in level)) for level in graph]


def frozen(build: Callable[[], N], weights: Path) -> N:
    with torch.random.fork_rng([]):
        network = build()
    network.load_state_dict(safetensors.torch.load_file(weights))
    return network.eval().requires_grad_(False)


def height_of(embedding: Tensor) -> Tensor:
    """(M,) voxels above the ground."""
    return (2 * embedding[:, 0] + 2).sinh() / 4


class FineBlock(nn.Module):
    """From level 1 down to the voxels that were asked about, with one edge convolution among the finest."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.narrow, self.lift = Linear(width, _FINE), Linear(SPAN_WIDTH + 3, _FINE, bias=False)
        self.message, self.place = Linear(_FINE, _FINE, bias=False), nn.Linear(3, _FINE, bias=False)
        self.own, self.out = Linear(_FINE, _FINE), Linear(_FINE, width)

    def forward(self, context: Tensor, fine: LevelInput, coarse: LevelInput) -> Tensor:
        above = rowwise(lambda rows: self.narrow(context[rows]), context)

        def enter(rows: slice) -> Tensor:
            parent = coarse.parent[rows]
            offset = fine.position[rows] - 2 * coarse.position.index_select(0, parent)
            lifted = self.lift(torch.cat([fine.shape[rows], offset], 1))
            return lifted.add_(above.index_select(0, parent)).relu_()

        features = rowwise(enter, fine.shape)
        message = rowwise(
            lambda rows: self.message(features[rows]).addmm_(fine.position[rows], self.place.weight.T),
            features,
        )

        def mix(rows: slice) -> Tensor:
            own = fine.neighbours[rows, 0].long()
            mixed = self.own(features.index_select(0, own)).add_(gather_max(message, fine.neighbours[rows]))
            mixed = self.out(mixed.sub_(message.index_select(0, own)).relu_())
            return mixed.add_(context.index_select(0, coarse.parent.index_select(0, own)))

        return rowwise(mix, fine.neighbours)


class LevelBlocks(nn.Module):
    """A coarser level's blocks on the way down. The middle one joins a column's voxels across any gap."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.last = MixingBlock(width), MixingBlock(width)
        self.upright = MixingBlock(width, placed=False)

    def forward(self, features: Tensor, level: LevelInput) -> Tensor:
        features = self.upright(self.first(features, level), level._replace(neighbours=level.column))
        return self.last(features, level)


class Encoder(nn.Module):
    """Mixes the voxels of a graph in a U, then joins each point's own row to the result at its voxel.

    Attributes:
        kind: From an embedding's positive part to the logits of the kinds.
        objects: From the features of voxels to what tells objects apart.
        merging: Judges regions by those. It is trained once the rest is.
    """

    def __init__(self) -> None:
        super().__init__()
        width = WIDTHS[0]
        self.lift, self.enter = Linear(_NODE_WIDTH, width), Linear(width, width)
        self.down = nn.ModuleList([MixingBlock(width), *map(LevelBlocks, WIDTHS[1:])])
        self.steps = nn.ModuleList(Step(fine, coarse, _NODE_WIDTH) for fine, coarse in pairwise(WIDTHS))
        self.up = nn.ModuleList(map(MixingBlock, WIDTHS[:-1]))
        self.norm, self.fine = nn.LayerNorm(width), FineBlock(width)
        self.from_voxel = Linear(width, _HIDDEN, bias=False)
        self.from_row = MomentBackbone(POINT_WIDTH, _HIDDEN)
        self.out, self.kind = Linear(_HIDDEN, EMBEDDING), Linear(EMBEDDING, len(Kind))
        self.objects = ObjectHeads(width)
        self.merging = MergeNetwork(width)

    @classmethod
    def pretrained(cls) -> "Encoder":
        """The one that comes with fewpoint. `python -m pretraining`, in the repository, trains others."""
        return frozen(cls, WEIGHTS)

    def read(self, pyramid: Pyramid) -> tuple[Tensor, Tensor]:
        """Features of voxels, and the row among them of each asked point."""
        graph = graph_of(pyramid, self.out.weight.device)
        voxels = self.fine(self.context(graph[1:]), *graph[:2])
        return voxels, torch.from_numpy(pyramid.ladder.first).to(voxels.device)

    def context(self, levels: Sequence[LevelInput]) -> Tensor:
        """(V, width) for the voxels of level 1, from levels 1 and up."""
        shape, steps = levels[0].shape, [step for step in self.steps if isinstance(step, Step)]
        features = self.down[0](
            rowwise(lambda rows: self.enter(self.lift(shape[rows]).relu_()), shape), levels[0]
        )
        skips = []
        for k, step in enumerate(steps, 1):
            skips.append(features)
            features = self.down[k](step.down(features, levels[k]), levels[k])
        for k in reversed(range(len(steps))):
            features = self.up[k](steps[k].up(features, skips.pop(), levels[k], levels[k + 1]), levels[k])
        return rowwise(lambda rows: self.norm(features[rows]), features)

    def forward(self, voxels: Tensor, rows: Tensor) -> Tensor:
        """(M, EMBEDDING), from the features of each point's voxel and its own `POINT_WIDTH`."""
        return self.out(self.from_row(rows).add_(self.from_voxel(voxels)).relu_())

    def kinds(self, embedding: Tensor) -> Tensor:
        """(M, kinds) probabilities, on the embedding's device."""
        weight, bias = (each.detach().to(embedding.device) for each in (self.kind.weight, self.kind.bias))
        return linear(embedding.relu(), weight, bias).softmax(1)


class Encoded(nn.Module):
    """A network that reads features with their embeddings, kept together with the encoder that makes those.

    A model thus gives the same answers whichever encoder later comes with fewpoint.

    Attributes:
        object_encoder: The one that separates objects, if that is another.
    """

    def __init__(
        self, encoder: nn.Module | None, network: nn.Module, object_encoder: Encoder | None = None
    ) -> None:
        super().__init__()
        self.encoder, self.network, self.object_encoder = encoder, network, object_encoder
