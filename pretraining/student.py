"""The encoder with the heads that only training uses, and all that it is asked to get right."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fewpoint.core.kinds import BUILT_IN, Kind
from fewpoint.core.settings import SelfPrediction
from fewpoint.geometry.voxel_graph import SHAPE_WIDTH, SPAN_WIDTH
from fewpoint.instances import losses
from fewpoint.networks.encoder import WIDTHS, Encoder
from pretraining.bodies import turned
from pretraining.examples import Example

WEIGHTS = {"node kind": 0.3, "kind": 0.6, "class": 1.0, "height": 1.0, **losses.WEIGHTS}
"""Of each loss, in the order that `Student.losses` gives them."""
SMOOTHING = 0.02
NOISE = 0.1
"""Added to a point's normalised features, so that the embedding hangs on no fine detail of the simulation."""
DRIFT = 0.2
"""One shift of the shapes and counts of all a scan's nodes, as another make of scanner would cause."""
NODES = 3000
"""The nodes whose kind is asked."""
_CLASS = torch.from_numpy(BUILT_IN)
_ALIKE = (_CLASS[:, None] == _CLASS).float()


class Student(nn.Module):
    def __init__(self, self_prediction: SelfPrediction) -> None:
        super().__init__()
        self.encoder, self.objects = Encoder(), losses.ObjectLosses(self_prediction)
        self.encoder.merging.requires_grad_(False)
        self.node_kind = nn.Linear(WIDTHS[0], len(Kind))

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
        nodes, kind = torch.from_numpy(rng.integers(len(context), size=NODES)), example.kind.long()
        chances = encoder.kind(embedding.relu()).log_softmax(1)
        node_kind = self.node_kind(context.index_select(0, nodes))
        classes = (
            functional.cross_entropy(node_kind, example.node_kind[nodes].long()),
            (1 - SMOOTHING) * functional.nll_loss(chances, kind) - SMOOTHING * chances.mean(),
            -((chances.exp() * _ALIKE[kind]).sum(1) + 1e-4).log().mean(),
            functional.smooth_l1_loss(2 * embedding[:, 0] + 2, example.height, beta=0.1),
        )
        return torch.cat([torch.stack(classes), self.objects(encoder.objects, voxels, embedding, truth, rng)])
