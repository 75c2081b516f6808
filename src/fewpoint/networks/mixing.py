"""The encoders' backbone: features mixed between neighbours on several levels.

Positions only ever enter as differences, so an answer does not depend on where a scan or a tile lies.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn

from fewpoint.networks.gather_max import gather_max
from fewpoint.networks.linear import Linear, linear
from fewpoint.networks.rowwise import rowwise


class LevelInput(NamedTuple):
    """One level of a hierarchy, as tensors.

    Attributes:
        position: (M, 3) in a unit that doubles from each level to the next.
        shape: (M, S) the lie of each node's neighbourhood.
        neighbours: (M, K) nodes of this level.
        children: (M, K) nodes of the level below, around each node.
        parent: The node of this level above each node of the level below.
        column: (M, K) nodes above and below each, where the nodes are voxels.
    """

    position: Tensor
    shape: Tensor
    neighbours: Tensor
    children: Tensor
    parent: Tensor
    column: Tensor = torch.zeros(0, 1, dtype=torch.int32)


class MixingBlock(nn.Module):
    """A residual edge convolution. Its linear map runs before the neighbours are gathered, as in DeLA.

    Unless it is `placed`, it does not heed where the neighbours lie.
    """

    def __init__(self, width: int, *, placed: bool = True) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.message = Linear(width, width, bias=False)
        self.place = nn.Linear(3, width, bias=False) if placed else None
        self.own = Linear(width, width)
        self.out = Linear(width, width)

    def forward(self, features: Tensor, level: LevelInput) -> Tensor:
        normed = rowwise(lambda rows: self.norm(features[rows]), features)

        def send(rows: slice) -> Tensor:
            sent = self.message(normed[rows])
            return sent.addmm_(level.position[rows], self.place.weight.T) if self.place else sent

        message = rowwise(send, normed)

        def mix(rows: slice) -> Tensor:
            mixed = (
                self.own(normed[rows]).add_(gather_max(message, level.neighbours[rows])).sub_(message[rows])
            )
            return self.out(mixed.relu_()).add_(features[rows])

        return rowwise(mix, features)


class Step(nn.Module):
    """The way down from one level to the next coarser, and back up."""

    def __init__(self, fine: int, coarse: int, shape: int) -> None:
        super().__init__()
        self.norm_down, self.norm_up = nn.LayerNorm(fine), nn.LayerNorm(coarse)
        self.widen, self.narrow = Linear(fine + shape, coarse), Linear(coarse, fine)
        self.offset = nn.Linear(3, fine, bias=False)

    def down(self, features: Tensor, coarse: LevelInput) -> Tensor:
        def pool(rows: slice) -> Tensor:
            pooled = self.norm_down(gather_max(features, coarse.children[rows]))
            return self.widen(torch.cat([pooled, coarse.shape[rows]], 1))

        return rowwise(pool, coarse.shape)

    def up(self, features: Tensor, skip: Tensor, fine: LevelInput, coarse: LevelInput) -> Tensor:
        above = rowwise(lambda rows: self.narrow(self.norm_up(features[rows])), features)

        def spread(rows: slice) -> Tensor:
            parent = coarse.parent[rows]
            offset = fine.position[rows] - 2 * coarse.position.index_select(0, parent)
            return above.index_select(0, parent).addmm_(offset, self.offset.weight.T).add_(skip[rows])

        return rowwise(spread, skip)


class MixingBackbone(nn.Module):
    """A U-shaped network of mixing blocks.

    Args:
        features: The width of the moment features.
        widths: Of each level, from fine to coarse.
        depths: Each level's blocks on the way down. On the way up each has one.
        shape: The width of each level's `shape`.
    """

    centre: Tensor
    spread: Tensor

    def __init__(self, features: int, widths: Sequence[int], depths: Sequence[int], shape: int) -> None:
        super().__init__()
        self.width = widths[0]
        self.register_buffer("centre", torch.zeros(features))
        self.register_buffer("spread", torch.ones(features))
        self.enter, self.enter_shape = Linear(features, self.width), Linear(shape, self.width)
        self.down = nn.ModuleList(
            MixingBlock(width) for width, depth in zip(widths, depths, strict=True) for _ in range(depth)
        )
        self.levels_down = [level for level, depth in enumerate(depths) for _ in range(depth)]
        self.steps = nn.ModuleList(Step(fine, coarse, shape) for fine, coarse in pairwise(widths))
        self.up = nn.ModuleList(MixingBlock(width) for width in widths[:-1])
        self.norm = nn.LayerNorm(self.width)

    def forward(self, features: Tensor, levels: Sequence[LevelInput]) -> Tensor:
        """(M, features) moment features of the finest level's nodes to (M, width)."""
        weight = self.enter.weight / self.spread
        bias, given = self.enter.bias - weight @ self.centre, features
        features = rowwise(
            lambda rows: linear(given[rows], weight, bias).add_(self.enter_shape(levels[0].shape[rows])),
            given,
        )
        steps = [step for step in self.steps if isinstance(step, Step)]
        skips: list[Tensor] = []
        for block, level in zip(self.down, self.levels_down, strict=True):
            if level > len(skips):
                skips.append(features)
                features = steps[level - 1].down(features, levels[level])
            features = block(features, levels[level])
        for level in reversed(range(len(steps))):
            features = steps[level].up(features, skips.pop(), levels[level], levels[level + 1])
            features = self.up[level](features, levels[level])
        return rowwise(lambda rows: self.norm(features[rows]), features)
