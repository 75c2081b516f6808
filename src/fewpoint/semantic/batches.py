"""The training set made ready to learn from: normalised, and drawn in noisy batches."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from fewpoint.core.settings import Settings
from fewpoint.data.plan import Plan
from fewpoint.geometry.features import feature_names
from fewpoint.methods.priors import proportionality
from fewpoint.semantic.training_set import TrainingSet

N = TypeVar("N", bound=nn.Module)

NOISE = 0.7
"""Added to every normalised feature, so that no class hangs on a fine difference that a few clicks share."""
DRIFT = 2.5
"""A feature gets more noise, by this many times its drift between scenes: it will drift in new ones too.

Without the encoder's embedding it gets none, since there are then no steadier features to lean on.
"""
SPARSITY = 0.005
"""The cost of using a feature at all, so that the few that matter are picked from the many."""
BALANCE = 0.5
"""Classes are drawn by this power of their size: between as they come (1) and evenly (0).

It rises as labels grow many, since small classes then need less help.
"""
FEW = 500
EMBEDDING_EMPHASIS, BESIDE_EMBEDDING = 1.5, 0.6
"""The encoder's embedding carries better to unclicked places than the features that it is made from."""
_NOISE_ROWS = 2048
_FEWEST_LABELS = 20  # that give a mean worth comparing
_EMPHASIS = {
    **dict.fromkeys(("roughness", "facing", "thickness", "verticality"), 1.3),
    **dict.fromkeys(("column", "count"), 0.4),  # density says more about the scanner than about the surface
    "spread_": 0.7,
}


class NoisyBatches:
    """The rows of one training run.

    Attributes:
        labelled: (V × M, F) normalised rows, view after view.
        target: (V × M,) class numbers.
        weight: (V × M,) the labels that each row stands for.
        unlabelled: (V, U, F) normalised rows.
        caution: 1 for a few clicks, falling as labels grow many. It scales noise and sparsity.
    """

    def __init__(self, data: TrainingSet, plan: Plan, settings: Settings) -> None:
        self.settings, self.classes = settings, len(plan.classes)
        self.views, self.labels, self.features = data.labelled.shape
        names = feature_names([""] * len(plan.channels), plan.levels)
        embedded = self.features - len(names)
        self.centre = data.unlabelled[0].mean(0)
        spreads = data.unlabelled[0].std(0).tolist()
        names += [f"embedding.{number}" for number in range(embedded)]
        gains = [_gain(*each, encoded=embedded > 0) for each in zip(names, spreads, strict=True)]
        self.gain = np.array(gains, np.float32)
        self.labelled = self._normalised(data.labelled).reshape(-1, self.features)
        self.unlabelled = self._normalised(data.unlabelled)
        self.target = data.target.ravel()
        self.weight = data.weight.ravel()
        self.caution = min(1.0, FEW / self.labels) ** 0.25
        noise = np.random.default_rng(settings.seed).standard_normal((_NOISE_ROWS, self.features), np.float32)
        drift = np.zeros(self.features)
        if embedded and data.scene.any():
            drift = drift_between(self.labelled, self.target, data.scene.ravel(), self.views)
        self._noise = noise * np.hypot(NOISE * self.caution, DRIFT * drift).astype(np.float32)
        self.balance = BALANCE + (1 - self.caution) / 4

    @property
    def normalisation(self) -> dict[str, Tensor]:
        """The state that lets a backbone trained on these rows read raw ones."""
        return {"centre": torch.from_numpy(self.centre), "gain": torch.from_numpy(self.gain)}

    def new(self, make: Callable[[], N]) -> N:
        """A network whose first weights follow from the seed."""
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(self.settings.seed)
            return make()

    def chances(self, trust: np.ndarray | float = 1.0) -> np.ndarray:
        """How often each labelled row is to be drawn, adding up to 1."""
        weight = self.weight * trust
        chances = weight * (np.bincount(self.target, weight) + 1e-9)[self.target] ** (self.balance - 1)
        return chances / chances.sum()

    def evenness(self, shares: np.ndarray) -> float:
        """1 if the labels were spread evenly over classes with these shares, and 0 if in proportion."""
        return 1 - proportionality(np.bincount(self.target, self.weight, self.classes), shares)

    def noisy(self, rows: np.ndarray, step: int) -> Tensor:
        """Add a step's noise to a batch of rows, in place."""
        start = step * 397 % (_NOISE_ROWS - len(rows))
        rows += self._noise[start : start + len(rows)]
        return torch.from_numpy(rows)

    def sparsity(self, weight: Tensor) -> Tensor:
        """The group lasso on a (..., width, F) first layer."""
        return (weight.square().sum(-2) + 1e-12).sqrt().sum() * (SPARSITY * self.caution**4)

    def _normalised(self, rows: np.ndarray) -> np.ndarray:
        rows = rows - self.centre
        rows *= self.gain
        return rows


def drift_between(rows: np.ndarray, target: np.ndarray, scene: np.ndarray, views: int) -> np.ndarray:
    """(F,) how much a class's mean of each feature varies between scenes, as a standard deviation.

    What the luck of the draw explains is taken off. There, a label's `views` rows count as one.
    """
    squares, freedom = np.zeros(rows.shape[1]), 0
    for each in np.unique(target):
        own, where = rows[target == each], scene[target == each]
        groups = [own[where == k] for k in np.flatnonzero(np.bincount(where) >= _FEWEST_LABELS * views)]
        if len(groups) > 1:
            luck = np.mean([group.var(0) / (len(group) / views - 1) for group in groups], 0)
            squares += (len(groups) - 1) * (np.var([group.mean(0) for group in groups], 0, ddof=1) - luck)
            freedom += len(groups) - 1
    return np.sqrt(np.maximum(squares, 0) / max(freedom, 1))


def _gain(name: str, spread: float, *, encoded: bool) -> float:
    """What a feature is multiplied by. Against equal noise, a larger one is the likelier to be used."""
    kind, _, level = name.partition(".")
    if kind.startswith("bin"):
        return 3.7  # the same for all, since a height bin that few points reach must not be blown up
    if kind == "embedding":
        return EMBEDDING_EMPHASIS / (spread + 0.02)
    emphasis = _EMPHASIS.get(kind, 1) * (1.5 if int(level or 0) >= 3 else 1)
    summed_up = encoded and kind not in ("", "mean_", "spread_")  # the encoder knows nothing of channels
    return emphasis * (BESIDE_EMBEDDING if summed_up else 1) / (spread + 0.02)
