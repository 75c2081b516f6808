"""The mixing network, and its head that says whether two nearby points lie on one object."""

import torch
from torch import Tensor, nn

from fewpoint.backbones.mixing.hierarchy import PAIR_WIDTH, SHAPE_WIDTH
from fewpoint.networks.heads import EMBEDDING_WIDTH, Network, Outputs
from fewpoint.networks.mixing import MixingBackbone

_WIDTHS, _DEPTHS, _SEMANTIC = (48, 64, 96, 128), (1, 2, 2, 3), 64
_DETAIL, _HIDDEN = 16, 32


class Affinity(nn.Module):
    """Compares two points' embeddings, in the light of their surroundings. Their order does not matter.

    Args:
        semantic: The width of the semantic head's hidden layer.
    """

    def __init__(self, semantic: int) -> None:
        super().__init__()
        self.detail, self.context = nn.Linear(semantic, _DETAIL, bias=False), nn.Linear(semantic, _HIDDEN)
        self.compare = nn.Linear(EMBEDDING_WIDTH + _DETAIL, _HIDDEN, bias=False)
        self.cues = nn.Linear(PAIR_WIDTH, _HIDDEN, bias=False)
        self.decide = nn.Sequential(nn.ReLU(), nn.Linear(_HIDDEN, _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, 1))

    def encode(self, outputs: Outputs) -> tuple[Tensor, Tensor]:
        """The work that is done once for each point: what to take differences of, and what to add."""
        assert outputs.instance is not None, "the network has no instance head"
        return torch.cat([outputs.instance, self.detail(outputs.semantic)], 1), self.context(outputs.semantic)

    def forward(self, encoded: tuple[Tensor, Tensor], pairs: Tensor, cues: Tensor) -> Tensor:
        """(E,) logits for (E, 2) `pairs` of encoded points, with their (E, PAIR_WIDTH) geometry."""
        (compared, added), (a, b) = encoded, pairs.T.contiguous()
        difference = (compared.index_select(0, a) - compared.index_select(0, b)).abs()
        context = added.index_select(0, a) + added.index_select(0, b)
        return self.decide(self.compare(difference) + self.cues(cues) + context).squeeze(1)


class MixingNetwork(Network):
    """The mixing backbone with its heads.

    Attributes:
        small: (classes,) the nodes of a small training object of each class; 0 if it had none.
        cohesion: The mean affinity of two nodes on one training object.
    """

    backbone: MixingBackbone
    small: Tensor
    cohesion: Tensor

    def __init__(self, features: int, classes: int) -> None:
        super().__init__(
            MixingBackbone(features, _WIDTHS, _DEPTHS, SHAPE_WIDTH), classes, objects=True, hidden=_SEMANTIC
        )
        self.affinity = Affinity(_SEMANTIC)
        self.register_buffer("small", torch.zeros(classes))
        self.register_buffer("cohesion", torch.tensor(0.5))
