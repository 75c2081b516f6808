"""The encoder with the heads that only training uses, and all that it is asked to get right."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fewpoint.core.kinds import BUILT_IN, Kind
from fewpoint.core.settings import SelfPrediction
from fewpoint.geometry.voxel_graph import SHAPE_WIDTH, SPAN_WIDTH
from fewpoint.methods.discriminative import discriminative_loss
from fewpoint.methods.self_prediction import self_prediction_loss
from fewpoint.networks.encoder import EMBEDDING, WIDTHS, Encoder
from fewpoint.networks.object_heads import INSTANCE_WIDTH, ObjectCues
from pretraining.bodies import turned
from pretraining.examples import Example, Truth

WEIGHTS = {
    "node kind": 0.3,
    "kind": 0.6,
    "class": 1.0,
    "height": 1.0,
    "offset": 0.6,
    "affinity": 1.0,
    "discriminative": 0.15,
    "self-prediction": 0.15,
}
"""Of each loss, in the order that `Student.losses` gives them."""
SMOOTHING = 0.02
NOISE = 0.1
"""Added to a point's normalised features, so that the embedding hangs on no fine detail of the simulation."""
DRIFT = 0.2
"""One shift of the shapes and counts of all a scan's nodes, as another make of scanner would cause."""
NEARBY, NODES = 640, 3000
"""The points of one place that the losses on instance embeddings see, and the nodes whose kind is asked."""
_JOINT = 32
_CLASS = torch.from_numpy(BUILT_IN)
_ALIKE = (_CLASS[:, None] == _CLASS).float()


class Student(nn.Module):
    def __init__(self, self_prediction: SelfPrediction) -> None:
        super().__init__()
        self.encoder, self._self_prediction = Encoder(), self_prediction
        self.node_kind = nn.Linear(WIDTHS[0], len(Kind))
        self.joint = nn.Linear(EMBEDDING + INSTANCE_WIDTH, _JOINT)

    def losses(self, example: Example, rng: np.random.Generator) -> Tensor:
        """Those that `WEIGHTS` names, with the scan turned at random."""
        turn = torch.from_numpy(turned(rng.uniform(0, 2 * np.pi), 2) * [rng.choice([-1, 1]), 1, 1]).float()
        graph = [level._replace(position=level.position @ turn) for level in example.graph]
        drift = torch.from_numpy(rng.normal(0, DRIFT, SHAPE_WIDTH + SPAN_WIDTH).astype(np.float32))
        drift[SHAPE_WIDTH + 1 :] = 0
        graph[1:] = [level._replace(shape=level.shape + drift) for level in graph[1:]]
        truth, encoder = example.truth, self.encoder
        truth = truth._replace(position=truth.position @ turn, offset=truth.offset @ turn)
        context = encoder.context(graph[1:])
        voxels = encoder.fine(context, *graph[:2]).index_select(0, truth.row.long())
        noise = torch.from_numpy(rng.random(truth.features.shape, np.float32)).sub_(0.5)
        embedding = encoder(voxels, truth.features + noise * (12**0.5 * NOISE / encoder.from_row.gain))
        nodes, kind = torch.from_numpy(rng.integers(len(context), size=NODES)), truth.kind.long()
        chances = encoder.kind(embedding.relu()).log_softmax(1)
        cues = encoder.objects(voxels)
        return torch.stack(
            [
                functional.cross_entropy(
                    self.node_kind(context.index_select(0, nodes)), example.node_kind[nodes].long()
                ),
                (1 - SMOOTHING) * functional.nll_loss(chances, kind) - SMOOTHING * chances.mean(),
                -((chances.exp() * _ALIKE[kind]).sum(1) + 1e-4).log().mean(),
                functional.smooth_l1_loss(2 * embedding[:, 0] + 2, truth.height, beta=0.1),
                _offset_loss(cues.offset, truth),
                self._affinity_loss(cues, truth, example.pairs.long()),
                *self._embedding_losses(embedding, cues, truth, rng),
            ]
        )

    def _affinity_loss(self, cues: ObjectCues, truth: Truth, pairs: Tensor) -> Tensor:
        """Pairs within one built-in class count most, since the class head tells the others apart."""
        ids, classes = truth.instance[pairs], _CLASS[truth.kind[pairs]]
        weight = (ids.amax(1) > 0) * torch.where(classes[:, 0] == classes[:, 1], 1, 0.3)
        logits = self.encoder.objects.affinity(cues, truth.position, pairs)
        same = (ids[:, 0] == ids[:, 1]).float()
        total = functional.binary_cross_entropy_with_logits(logits, same, weight, reduction="sum")
        return total / (weight.sum() + 50)

    def _embedding_losses(
        self, embedding: Tensor, cues: ObjectCues, truth: Truth, rng: np.random.Generator
    ) -> tuple[Tensor, Tensor]:
        """The discriminative loss and Self-Prediction, among the points around one that lies on an object."""
        middle = int((torch.from_numpy(rng.random(len(embedding))) + (truth.instance > 0)).argmax())
        apart = (truth.position - truth.position[middle])[:, :2].square().sum(1)
        near = apart.argsort(stable=True)[:NEARBY]
        ids, kind, instance = truth.instance[near], truth.kind[near], cues.instance.index_select(0, near)
        place, size = truth.position[near] - truth.position[middle], truth.radius[middle].clamp(3, 30)
        # With their true centres appended, objects that lie far apart need no embeddings that differ.
        centres = (place + truth.offset[near]) / (1.5 * size)
        discriminative = discriminative_loss(torch.cat([centres, instance], 1), ids, regularise=0)
        joint = self.joint(torch.cat([embedding.index_select(0, near), instance], 1))
        graph = torch.cat([joint, (place + cues.offset.index_select(0, near)) * (4 / size)], 1)
        whole = torch.where(ids > 0, ids, -kind)  # each kind of stuff counts as one object
        return discriminative, self_prediction_loss(graph, kind, whole, self._self_prediction, rng)


def _offset_loss(offset: Tensor, truth: Truth) -> Tensor:
    """The error over the object's size, with no object's centre taken to be known beyond the reach."""
    error = (offset - truth.offset).abs().sum(1) / (truth.radius + 2)
    weight = (truth.instance > 0) / (1 + (truth.radius / 50) ** 2)
    return (error * weight).sum() / (weight.sum() + 50)
