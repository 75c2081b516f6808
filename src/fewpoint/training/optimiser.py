"""Learning-rate schedules, and optimisers that start at once.

The classes in `torch.optim` import the compiler on first use, which takes longer than a whole default
training run. Their functional forms run the same fused kernels and import nothing.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor
from torch.optim.adam import adam
from torch.optim.adamw import adamw
from torch.optim.sgd import sgd

from fewpoint.core.settings import require


@dataclass(frozen=True, kw_only=True)
class Optimisation:
    """How long and how fast to train.

    Attributes:
        epochs: The number of epochs.
        lr: The highest learning rate.
        weight_decay: Decoupled with AdamW, and an L2 penalty otherwise.
        optimiser: "adamw", "adam", or "sgd" with momentum 0.9.
        decay: "cosine" falls to `final_lr`; "steps" multiplies by `factor` at each of the `milestones`.
        final_lr: Where the cosine ends.
        milestones: Shares of the run, from 0 to 1, so that a shorter run keeps the schedule's shape.
        factor: What each milestone multiplies the rate by.
        warmup: The share of the run over which the rate first rises from 0.
        clip: The largest norm of the gradient; None for any.
    """

    epochs: int
    lr: float
    weight_decay: float = 0.0
    optimiser: Literal["adamw", "adam", "sgd"] = "adamw"
    decay: Literal["cosine", "steps"] = "cosine"
    final_lr: float = 0.0
    milestones: tuple[float, ...] = ()
    factor: float = 0.1
    warmup: float = 0.0
    clip: float | None = None

    def __post_init__(self) -> None:
        for name in ("epochs", "lr", "factor"):
            require(getattr(self, name) > 0, name, getattr(self, name), "above 0")
        for name in ("weight_decay", "final_lr", "warmup"):
            require(getattr(self, name) >= 0, name, getattr(self, name), "0 or more")
        require(self.clip is None or self.clip > 0, "clip", self.clip, "above 0")
        shares = all(0 <= share <= 1 for share in self.milestones)
        require(shares, "milestones", self.milestones, "shares of the run, from 0 to 1")


@dataclass(frozen=True, kw_only=True)
class Schedule(Optimisation):
    """An `Optimisation` with the number of batches in an epoch, which follows from the data."""

    steps_per_epoch: int

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.steps_per_epoch > 0, "steps_per_epoch", self.steps_per_epoch, "above 0")

    @property
    def steps(self) -> int:
        return self.epochs * self.steps_per_epoch

    def rate(self, step: int) -> float:
        """The learning rate at `step`, counted from 0."""
        done = step / self.steps
        if self.decay == "cosine":
            rate = self.final_lr + (self.lr - self.final_lr) * (1 + math.cos(math.pi * done)) / 2
        else:
            rate = self.lr * self.factor ** sum(done >= share for share in self.milestones)
        return rate * min(1, (step + 1) / (self.warmup * self.steps)) if self.warmup else rate


class Optimiser:
    """Updates parameters as the `torch.optim` class of the schedule's name would.

    Attributes:
        state: For each kind of running value, one tensor per parameter.
    """

    def __init__(self, parameters: Iterable[Tensor], schedule: Schedule) -> None:
        self._parameters = [p for p in parameters if p.requires_grad]
        self._schedule = schedule
        kinds = ("mean",) if schedule.optimiser == "sgd" else ("mean", "square")
        self.state = {kind: [torch.zeros_like(p) for p in self._parameters] for kind in kinds}
        self.state["count"] = [torch.zeros((), device=p.device) for p in self._parameters]

    @torch.no_grad()
    def step(self, lr: float) -> None:
        """Apply the gradients and clear them. A parameter without one counts as having zeros."""
        schedule, parameters, state = self._schedule, self._parameters, self.state
        if schedule.clip is not None:
            torch.nn.utils.clip_grad_norm_(parameters, schedule.clip, foreach=True)
        gradients = [torch.zeros_like(p) if p.grad is None else p.grad for p in parameters]
        if schedule.optimiser == "sgd":
            sgd(
                parameters, gradients, list(state["mean"]), foreach=True, lr=lr, momentum=0.9,
                weight_decay=schedule.weight_decay, dampening=0.0, nesterov=False, maximize=False,
            )  # fmt: skip
        else:
            (adamw if schedule.optimiser == "adamw" else adam)(
                parameters, gradients, state["mean"], state["square"], [], state["count"], fused=True,
                lr=lr, beta1=0.9, beta2=0.999, eps=1e-8, weight_decay=schedule.weight_decay,
                amsgrad=False, maximize=False,
            )  # fmt: skip
        for parameter in parameters:
            parameter.grad = None
