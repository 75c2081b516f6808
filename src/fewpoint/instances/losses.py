"""The losses on what the encoder says of objects, in pretraining and in fine-tuning alike."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fewpoint.core.settings import SelfPrediction
from fewpoint.instances.examples import Truth
from fewpoint.methods.discriminative import discriminative_loss
from fewpoint.methods.self_prediction import self_prediction_loss
from fewpoint.networks.encoder import EMBEDDING
from fewpoint.networks.object_heads import INSTANCE_WIDTH, ObjectCues, ObjectHeads

WEIGHTS = {"offset": 0.6, "affinity": 1.0, "discriminative": 0.15, "self-prediction": 0.1875}
"""Of each loss, in the order that `ObjectLosses` gives them. The last comes already weighted by β."""
NEARBY = 640
"""The points of one place that the losses on instance embeddings see."""
_JOINT = 32


class ObjectLosses(nn.Module):
    """Holds Self-Prediction's joint head, which no model keeps."""

    def __init__(self, self_prediction: SelfPrediction) -> None:
        super().__init__()
        self.joint, self._settings = nn.Linear(EMBEDDING + INSTANCE_WIDTH, _JOINT), self_prediction

    def forward(
        self, heads: ObjectHeads, voxels: Tensor, embedding: Tensor, truth: Truth, rng: np.random.Generator
    ) -> Tensor:
        """From the features of the points' voxels, and the points' own embeddings."""
        cues = heads(voxels)
        pairs = truth.pairs.long()
        affinity = _affinity_loss(heads.affinity(cues, truth.position, pairs), truth, pairs)
        offset = _offset_loss(cues.offset, truth)
        return torch.stack([offset, affinity, *self._embedding_losses(embedding, cues, truth, rng)])

    def _embedding_losses(
        self, embedding: Tensor, cues: ObjectCues, truth: Truth, rng: np.random.Generator
    ) -> tuple[Tensor, Tensor]:
        """The discriminative loss and Self-Prediction, among the points around one that lies on an object."""
        middle = int((rng.random(len(embedding)) + (truth.instance > 0).cpu().numpy()).argmax())
        apart = (truth.position - truth.position[middle])[:, :2].square().sum(1)
        near = apart.argsort(stable=True)[:NEARBY]
        ids, target, instance = truth.instance[near], truth.target[near], cues.instance.index_select(0, near)
        place, size = truth.position[near] - truth.position[middle], truth.radius[middle].clamp(3, 30)
        # With their true centres appended, objects that lie far apart need no embeddings that differ.
        centres = (place + truth.offset[near]) / (1.5 * size)
        discriminative = discriminative_loss(torch.cat([centres, instance], 1), ids, regularise=0)
        graph = semantic = embedding.index_select(0, near)
        if self._settings.variant != "semantic":
            own = (
                self.joint(torch.cat([semantic, instance], 1))
                if self._settings.variant == "joint"
                else instance
            )
            graph = torch.cat([own, (place + cues.offset.index_select(0, near)) * (4 / size)], 1)
        whole = torch.where(ids > 0, ids, -target)  # each class of stuff counts as one object
        spread = self_prediction_loss(graph, target, whole, self._settings, rng)
        return discriminative, self._settings.weight * spread


def _affinity_loss(logits: Tensor, truth: Truth, pairs: Tensor) -> Tensor:
    """Pairs within one class count most, since their classes tell the others apart."""
    ids, classes = truth.instance[pairs], truth.target[pairs]
    weight = (ids.amax(1) > 0) * torch.where(classes[:, 0] == classes[:, 1], 1, 0.3)
    same = (ids[:, 0] == ids[:, 1]).float()
    total = functional.binary_cross_entropy_with_logits(logits, same, weight, reduction="sum")
    return total / (weight.sum() + 50)


def _offset_loss(offset: Tensor, truth: Truth) -> Tensor:
    """The error over the object's size, with no object's centre taken to be known beyond the reach."""
    error = (offset - truth.offset).abs().sum(1) / (truth.radius + 2)
    weight = (truth.instance > 0) / (1 + (truth.radius / 50) ** 2)
    return (error * weight).sum() / (weight.sum() + 50)
