"""The heads that every backbone feeds: one for classes and one for objects."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from fewpoint.networks.linear import Linear

EMBEDDING_WIDTH = 32


class Outputs(NamedTuple):
    """What a network says about each point.

    Attributes:
        logits: (..., classes).
        semantic: (..., hidden), the layer that the logits are read from.
        instance: (..., 32) embeddings that lie together within an object; None without an instance head.
    """

    logits: Tensor
    semantic: Tensor
    instance: Tensor | None


class Network(nn.Module):
    """A backbone with a semantic head and, to learn objects, an instance head.

    Args:
        backbone: Maps its inputs to (..., width) features before any activation, and has a `width`.
        classes: The number of classes.
        objects: Whether to add the instance head.
        hidden: The width of each head's hidden layer.
        dropout: The share of the semantic head's hidden layer that training drops.
        extra: The width of the `extra` input of `forward`.
    """

    def __init__(
        self,
        backbone: nn.Module,
        classes: int,
        *,
        objects: bool = False,
        hidden: int = 128,
        dropout: float = 0.0,
        extra: int = 0,
    ) -> None:
        super().__init__()
        width: Any = backbone.width
        self.backbone = backbone
        self.semantic = Linear(width + extra, hidden)
        self.dropout = nn.Dropout(dropout)
        self.classify = nn.Linear(hidden, classes)
        self.instance = (
            nn.Sequential(nn.Linear(width + extra, hidden), nn.ReLU(), nn.Linear(hidden, EMBEDDING_WIDTH))
            if objects
            else None
        )

    def forward(self, *inputs: Any, extra: Tensor | None = None, position: Tensor | None = None) -> Outputs:
        """Run the backbone on `inputs`, then the heads.

        Args:
            inputs: Whatever the backbone takes.
            extra: (..., extra) values that go straight to the heads, such as a shape's category.
            position: (..., 3), added to the first three dimensions of the embeddings. The head then learns
                offsets, and far objects are told apart wherever they lie.
        """
        features = torch.relu(self.backbone(*inputs))
        if extra is not None:
            features = torch.cat([features, extra.to(features.dtype)], -1)
        semantic = torch.relu(self.semantic(features))
        embeddings = None if self.instance is None else self.instance(features)
        if embeddings is not None and position is not None:
            embeddings = embeddings + nn.functional.pad(position, (0, EMBEDDING_WIDTH - 3))
        return Outputs(self.classify(self.dropout(semantic)), semantic, embeddings)
