"""Training the encoder to tell each simulated point's kind and its height above the ground."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from fewpoint.geometry.kernels import thread_map
from fewpoint.networks.encoder import EMBEDDING, WIDTHS, Encoder
from fewpoint.training.devices import torch_threads
from pretraining.bodies import turned
from pretraining.checkpoint import Checkpoint
from pretraining.examples import Example
from pretraining.kinds import Kind

log = logging.getLogger(__name__)

BATCH, LR, SMOOTHING = 2, 0.01, 0.03
SAVE_EVERY = 500
NOISE = 0.15
"""Added to the normalised rows, so that the embedding hangs on no fine detail of the simulation."""


class Student(nn.Module):
    """The encoder, with the heads that only training uses."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = Encoder()
        self.voxel_kind, self.point_kind = nn.Linear(WIDTHS[0], len(Kind)), nn.Linear(EMBEDDING, len(Kind))

    def losses(self, example: Example, rng: np.random.Generator) -> Tensor:
        """Those of the voxel's kind, the point's kind and its height, with the scan turned at random."""
        turn = torch.from_numpy(turned(rng.uniform(0, 2 * np.pi), 2) * [rng.choice([-1, 1]), 1, 1]).float()
        graph = [level._replace(position=level.position @ turn) for level in example.graph]
        context = self.encoder.context(graph).index_select(0, example.nodes)
        noise = torch.from_numpy(rng.standard_normal(example.rows.shape, np.float32))
        embedding = self.encoder(context, example.rows + noise * (NOISE / self.encoder.from_row.gain))
        kind = partial(nn.functional.cross_entropy, target=example.kind, label_smoothing=SMOOTHING)
        height = nn.functional.smooth_l1_loss(2 * embedding[:, 0] + 2, example.height, beta=0.1)
        return torch.stack(
            [kind(self.voxel_kind(context)) / 2, kind(self.point_kind(embedding.relu())), height]
        )


def train(examples: Sequence[Callable[[], Example]], steps: int, checkpoint: Path) -> Student:
    """Train on examples that are loaded when called for. Muon, for the matrices, needs torch 2.9.

    A step's random numbers follow from its number, so a run that is resumed ends just as an unbroken one.
    """
    torch.manual_seed(0)
    student = Student()
    rows = torch.cat([load().rows for load in examples[:200]])
    student.encoder.from_row.centre, student.encoder.from_row.gain = rows.mean(0), 1 / (rows.std(0) + 0.05)
    parameters = list(student.parameters())
    matrices = [p for p in parameters if p.ndim == 2 and min(p.shape) >= 24]
    optimisers = (
        torch.optim.Muon(matrices, LR, weight_decay=0.05, momentum=0.92),
        torch.optim.Adam([p for p in parameters if p not in set(matrices)], LR / 2, (0.9, 0.98), fused=True),
    )
    state = Checkpoint(checkpoint, (student, *optimisers), f"{steps} steps on {len(examples)} scans")

    def study(rng: np.random.Generator) -> tuple[Tensor, ...]:
        losses = student.losses(examples[int(rng.integers(len(examples)))](), rng)
        return losses.detach(), *torch.autograd.grad(losses.sum(), parameters)

    history = []
    with torch_threads(1):
        for step in range(state.restore(), steps):
            batch = thread_map(study, np.random.default_rng(step).spawn(BATCH))
            losses, *gradients = (torch.stack(each).sum(0) for each in zip(*batch, strict=True))
            for parameter, gradient in zip(parameters, gradients, strict=True):
                parameter.grad = gradient
            nn.utils.clip_grad_norm_(parameters, 2.0, foreach=True)
            share = min((step + 1) / 20, 1, (1 - step / steps) / 0.6)
            for optimiser in optimisers:
                optimiser.param_groups[0]["lr"] = share * optimiser.defaults["lr"]
                optimiser.step()
            history.append(losses.numpy() / BATCH)
            if (step + 1) % SAVE_EVERY == 0 or step + 1 == steps:
                state.save(step + 1)
                log.info("Step %d of %d: losses %s", step + 1, steps, np.mean(history, 0).round(3))
                history.clear()
    return student
