"""What the encoder says of objects: where each one's centre lies, and whether two voxels share one."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from fewpoint.networks.linear import Linear

INSTANCE_WIDTH = 8
_DETAIL, _HIDDEN, _PAIR_HIDDEN, _CUES = 21, 64, 32, 4
_OFFSET_UNIT = 8.0  # voxels


class ObjectCues(NamedTuple):
    """For M voxels.

    Attributes:
        offset: (M, 3) from each to its object's centre, in voxels.
        instance: (M, INSTANCE_WIDTH) embeddings, which differ between objects that stand close together.
        detail: What else `ObjectHeads.affinity` compares.
    """

    offset: Tensor
    instance: Tensor
    detail: Tensor


class ObjectHeads(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.hidden, self.out = Linear(width, _HIDDEN), Linear(_HIDDEN, 3 + INSTANCE_WIDTH + _DETAIL)
        self.compare = Linear(INSTANCE_WIDTH + 2 * _DETAIL + _CUES, _PAIR_HIDDEN)
        self.decide = Linear(_PAIR_HIDDEN, 1)

    def forward(self, voxels: Tensor) -> ObjectCues:
        offset, instance, detail = self.out(self.hidden(voxels).relu_()).split(
            [3, INSTANCE_WIDTH, _DETAIL], 1
        )
        return ObjectCues(offset * _OFFSET_UNIT, instance, detail)

    def affinity(self, cues: ObjectCues, position: Tensor, pairs: Tensor) -> Tensor:
        """(E,) logits that (E, 2) pairs, in either order, lie on one object. Positions are in voxels."""
        return self.compared(self.table(cues, position), pairs)

    def table(self, cues: ObjectCues, position: Tensor) -> Tensor:
        """A row for each voxel: its position, its object's centre, its instance embedding and its detail."""
        position = position.to(cues.offset.device)
        return torch.cat([position, position + cues.offset, cues.instance, cues.detail], 1)

    def compared(self, table: Tensor, pairs: Tensor) -> Tensor:
        """`affinity`, for pairs of the rows of a `table`."""
        a, b = (table.index_select(0, ends) for ends in pairs.T)
        apart = (a - b).abs()
        places = apart[:, :6].reshape(-1, 2, 3)
        distances = torch.cat([places[..., :2].norm(dim=2), places[..., 2]], 1).asinh() - 1
        joined = torch.cat([distances, apart[:, 6:], a[:, -_DETAIL:] + b[:, -_DETAIL:]], 1)
        return self.decide(self.compare(joined).relu_()).squeeze(1)
