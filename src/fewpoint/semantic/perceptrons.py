"""Training on many labels, which are enough to learn features from: a few small perceptrons, averaged."""

import numpy as np
import torch
from torch import Tensor, nn

from fewpoint.core.settings import Settings
from fewpoint.data.plan import Plan
from fewpoint.methods.mde_at import mde_at_loss
from fewpoint.networks.heads import Network
from fewpoint.networks.moments import Ensemble, MomentBackbone
from fewpoint.semantic.estimate import Estimate
from fewpoint.semantic.label_weights import balanced
from fewpoint.semantic.training_set import TrainingSet
from fewpoint.training.optimiser import Schedule
from fewpoint.training.trainer import fit

NETWORKS, HIDDEN = 3, 64
EPOCHS, STEPS, BATCH = 20, 30, 256
FEATURE_NOISE = 0.4
"""Added to every weighed feature, so that no class hangs on a fine difference."""
BALANCE, BALANCE_OF_NOISY = 0.35, 0.5
HELD_OUT = 0.05
PLACES, PLACES_OF_A_CLASS = 1000, 50
"""From about here on, perceptrons are more accurate than the kernel classifier."""


def are_many(places: np.ndarray) -> bool:
    """Whether the labels lie in many places, counted for each class, and not through a few classes alone."""
    return bool(places.sum() > PLACES and np.sort(places)[(len(places) - 1) // 2] >= PLACES_OF_A_CLASS)


def untrained(features: int, plan: Plan) -> Ensemble:
    return Ensemble(
        Network(MomentBackbone(features, HIDDEN), len(plan.classes), hidden=HIDDEN)
        for _ in range(plan.networks)
    )


def train_perceptrons(
    data: TrainingSet, plan: Plan, settings: Settings, *, label_noise: float = 0.0
) -> tuple[Ensemble, Estimate]:
    """The estimate is counted on labels that are held out, each for as many as it stands for.

    With `label_noise`, that share of the labels is taken to be random, by the forward correction of the loss.
    Rare classes are then favoured more, or all their labels would pass for random ones.
    """
    rng, scaling = np.random.default_rng([settings.seed, 2]), data.unlabelled.projection
    points = np.unique(data.keys)
    held = np.isin(data.keys, rng.choice(points, int(HELD_OUT * len(points)) + 1, replace=False))
    rows, target = (data.features - scaling.centre) * scaling.gain, torch.from_numpy(data.target)
    chances = _chances(data, BALANCE_OF_NOISY if label_noise else BALANCE) * ~held
    epochs = settings.epochs or EPOCHS
    noise = torch.from_numpy(rng.standard_normal((9 * BATCH, rows.shape[1]), np.float32)) * FEATURE_NOISE

    def batch_of(step: int) -> tuple[Tensor, Tensor]:
        start = step * 397 % (len(noise) - BATCH)
        return rows[picks[step]] + noise[start : start + BATCH], target[picks[step]]

    def loss(network: Network, batch: tuple[Tensor, Tensor], epoch: int) -> Tensor:
        logits = network(batch[0]).logits
        if label_noise:
            chances = (1 - label_noise) * logits.softmax(1) + label_noise / logits.shape[1]
            return nn.functional.nll_loss(chances.log(), batch[1])
        if settings.mde_at:
            return mde_at_loss(logits, batch[1], epoch, epochs=epochs)
        return nn.functional.cross_entropy(logits, batch[1])

    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(settings.seed)
        ensemble = untrained(rows.shape[1], plan)
    schedule = Schedule(epochs=epochs, steps_per_epoch=STEPS, lr=0.01, weight_decay=0.05, warmup=0.03)
    for network in ensemble:
        assert isinstance(network, Network)
        picks = torch.from_numpy(rng.choice(len(rows), (epochs * STEPS, BATCH), p=chances / chances.sum()))
        fit(network, batch_of, loss, schedule, device=settings.device, seed=settings.seed)
        network.backbone.load_state_dict({"centre": scaling.centre, "gain": scaling.gain}, strict=False)
    with torch.no_grad():
        guess = ensemble.cpu().eval()(data.features[torch.from_numpy(held)]).argmax(1).numpy()
    right, weight = guess == data.target[held], data.stands_for[held]
    counted = weight.sum() ** 2 / (weight @ weight) / data.views
    return ensemble, Estimate.of_sample(float(np.average(right, weights=weight)), max(1, round(counted)))


def _chances(data: TrainingSet, balance: float) -> np.ndarray:
    """How often to draw each row. A class that is painted in full must not crowd out clicked ones."""
    thickness = np.bincount(data.target, data.stands_for) / (np.bincount(data.target, data.weight) + 1e-9)
    excess = np.maximum(thickness / (10 * np.quantile(thickness[thickness > 0], 0.5, method="lower")), 1)
    return balanced(data.stands_for / excess[data.target], data.target, balance)
