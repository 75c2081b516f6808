"""What a network needs only while it learns objects: the joint head and the losses on embeddings."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from fewpoint.core.settings import SelfPrediction
from fewpoint.methods.discriminative import discriminative_loss
from fewpoint.methods.self_prediction import self_prediction_loss
from fewpoint.networks.heads import EMBEDDING_WIDTH, Network, Outputs

JOINT_WIDTH = 160


class ObjectLearner(nn.Module):
    """A network together with its joint head. Train this, then keep only `network`.

    Args:
        network: It must have an instance head.
        settings: The Self-Prediction loss.
        graph_points: The most points of a sample that Self-Prediction draws; None takes all.
    """

    def __init__(
        self,
        network: Network,
        settings: SelfPrediction,
        *,
        graph_points: int | None = None,
    ) -> None:
        super().__init__()
        self.network = network
        self.settings, self.graph_points = settings, graph_points
        if settings.variant == "joint":
            self.joint = nn.Linear(EMBEDDING_WIDTH + network.semantic.out_features, JOINT_WIDTH)

    def forward(self, *inputs: Any, **options: Any) -> Outputs:
        return self.network(*inputs, **options)

    def object_loss(
        self,
        outputs: Outputs,
        target: Tensor,
        instance: Tensor,
        rng: np.random.Generator,
    ) -> Tensor:
        """The discriminative loss plus β times Self-Prediction, averaged over samples.

        Args:
            outputs: Of one sample, (N, ...), or of a batch, (B, N, ...).
            target: (N,) or (B, N) classes, with -1 for unlabelled.
            instance: Likewise, object ids that count within a sample. 0 is no object, and -1 is not known.
            rng: Deals Self-Prediction's groups.
        """
        assert outputs.instance is not None, "the network has no instance head"
        samples = zip(
            outputs.instance.reshape(-1, *outputs.instance.shape[-2:]),
            outputs.semantic.reshape(-1, *outputs.semantic.shape[-2:]),
            torch.atleast_2d(target),
            torch.atleast_2d(instance),
            strict=True,
        )
        losses = [
            discriminative_loss(embeddings, ids)
            + self.settings.weight * self._self_prediction(embeddings, semantic, classes, ids, rng)
            for embeddings, semantic, classes, ids in samples
        ]
        return torch.stack(losses).mean()

    def _self_prediction(
        self, embeddings: Tensor, semantic: Tensor, target: Tensor, instance: Tensor, rng: np.random.Generator
    ) -> Tensor:
        rows = ((target >= 0) & (instance >= 0)).nonzero().squeeze(1)
        if self.graph_points is not None and len(rows) > self.graph_points:
            rows = rows[torch.as_tensor(rng.choice(len(rows), self.graph_points, replace=False))]
        graph = (semantic if self.settings.variant == "semantic" else embeddings).index_select(0, rows)
        if self.settings.variant == "joint":
            graph = self.joint(torch.cat([graph, semantic.index_select(0, rows)], -1))
        return self_prediction_loss(graph, target[rows], instance[rows], self.settings, rng)
