"""The merge network: whether two regions of a scan lie on one object, and how whole an object a region is."""

import torch
from torch import Tensor, nn

from fewpoint.networks.linear import Linear

SHAPE_WIDTH, PAIR_WIDTH, CLAIM_WIDTH = 16, 34, 18
"""The numbers that describe a region's shape, a pair of regions, and what the clicks say of a pair."""
_HIDDEN, _SUMMARY, _LAST = 64, 16, 32


class MergeNetwork(nn.Module):
    """A region's share of the work is done once, in `summarise`, however many neighbours it has.

    Args:
        width: That of the encoder's features.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.region = Linear(SHAPE_WIDTH + width, _HIDDEN)
        self.summary = Linear(_HIDDEN, 2 * _HIDDEN + _SUMMARY)
        self.pair = Linear(PAIR_WIDTH + CLAIM_WIDTH + _SUMMARY, _HIDDEN)
        self.decide = nn.Sequential(nn.ReLU(), Linear(_HIDDEN, _LAST), nn.ReLU(), Linear(_LAST, 1))
        self.rate = nn.Sequential(Linear(_HIDDEN, _LAST), nn.ReLU(), Linear(_LAST, 1))

    @property
    def device(self) -> torch.device:
        return self.pair.weight.device

    def summarise(self, regions: Tensor) -> Tensor:
        return self.summary(self.region(regions).relu_())

    def forward(self, larger: Tensor, smaller: Tensor, pairs: Tensor) -> Tensor:
        """(P,) logits that pairs of regions, of which these are the summaries, lie on one object."""
        unlike = (larger[:, -_SUMMARY:] - smaller[:, -_SUMMARY:]).abs()
        hidden = self.pair(torch.cat([pairs, unlike], 1))
        return self.decide(hidden.add_(larger[:, :_HIDDEN]).add_(smaller[:, _HIDDEN:-_SUMMARY])).squeeze(1)

    def wholeness(self, regions: Tensor) -> Tensor:
        """(R,) logits of each region's IoU with the object that it lies on."""
        return self.rate(self.region(regions).relu_()).squeeze(1)
