"""Training the encoder for classes and objects together."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from fewpoint.core.settings import SelfPrediction
from fewpoint.geometry.kernels import thread_map
from fewpoint.networks.encoder import Encoder
from fewpoint.training.devices import torch_threads
from pretraining.checkpoint import Checkpoint
from pretraining.examples import Example
from pretraining.student import WEIGHTS, Student

log = logging.getLogger(__name__)

BATCH, LR = 2, 0.005
SAVE_EVERY = 500


def train(
    examples: Sequence[Callable[[], Example]],
    steps: int,
    checkpoint: Path,
    self_prediction: SelfPrediction,
    start: Encoder | None = None,
) -> Student:
    """Train on examples that are loaded when called for. Muon, for the matrices, needs torch 2.9.

    A step's random numbers follow from its number, so a run that is resumed ends just as an unbroken one.
    With `start`, it goes on from that encoder's weights.
    """
    torch.manual_seed(0)
    student, weights = Student(self_prediction), torch.tensor(list(WEIGHTS.values()))
    rows = torch.cat([load().truth.features for load in examples[:200]])
    student.encoder.from_row.centre, student.encoder.from_row.gain = rows.mean(0), 1 / (rows.std(0) + 0.05)
    if start:
        student.encoder.load_state_dict(start.state_dict())
    parameters = [each for each in student.parameters() if each.requires_grad]
    matrices = [p for p in parameters if p.ndim == 2 and min(p.shape) >= 24]
    optimisers = (
        torch.optim.Muon(matrices, LR, weight_decay=0.04, momentum=0.93, ns_steps=4),
        torch.optim.Adam([p for p in parameters if p not in set(matrices)], LR / 2, (0.9, 0.98), fused=True),
    )
    run = f"{steps} steps on {len(examples)} examples, with Self-Prediction {self_prediction.variant}"
    state = Checkpoint(checkpoint, (student, *optimisers), run)

    def study(rng: np.random.Generator) -> tuple[Tensor, ...]:
        losses = student.losses(examples[int(rng.integers(len(examples)))](), rng)
        return losses.detach(), *torch.autograd.grad(losses @ weights, parameters, materialize_grads=True)

    history = []
    with torch_threads(1):
        for step in range(state.restore(), steps):
            batch = thread_map(study, np.random.default_rng(step).spawn(BATCH))
            losses, *gradients = (sum(others, first) for first, *others in zip(*batch, strict=True))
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
                means = zip(WEIGHTS, np.mean(history, 0), strict=True)
                log.info("Step %d of %d: %s", step + 1, steps, ", ".join(f"{k} {v:.3f}" for k, v in means))
                history.clear()
    return student
