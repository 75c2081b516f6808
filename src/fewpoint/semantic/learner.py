"""Training the default network: test the labels, learn from them and the rest, mend the priors."""

import numpy as np
import torch
from torch import Tensor, nn

from fewpoint.core.settings import Settings
from fewpoint.data.plan import Plan
from fewpoint.methods.mde_at import mde_at_loss
from fewpoint.methods.priors import estimate_shares, reweigh
from fewpoint.networks.heads import Network
from fewpoint.networks.moments import Ensemble, MomentBackbone
from fewpoint.semantic.batches import NoisyBatches
from fewpoint.semantic.cross_validation import HeldOut, hold_out
from fewpoint.semantic.estimate import Estimate
from fewpoint.semantic.pseudo_labels import PseudoLabeller
from fewpoint.semantic.training_set import TrainingSet
from fewpoint.training.devices import torch_threads
from fewpoint.training.optimiser import Schedule
from fewpoint.training.trainer import fit

WIDTH = 64
EPOCHS, STEPS, EPOCHS_PER_ROUND = 20, 20, 2
LABELLED, UNLABELLED = 64, 192
NOISE_RATE = 0.01
"""If a larger share of labels look wrong, all are tested again, by networks that learn less from those."""
MEMORY = 0.7
"""The share of the last guess that is kept in each round, which steadies self-training."""
FIRST_PRIOR, LAST_PRIOR = 0.75, 0.8
"""How far the first guess, and the finished network, are moved toward the scan's own class shares."""


def untrained(features: int, plan: Plan) -> Ensemble:
    count = plan.networks
    return Ensemble(
        Network(MomentBackbone(features, WIDTH), len(plan.classes), hidden=WIDTH) for _ in range(count)
    )


def probabilities(network: nn.Module, features: np.ndarray) -> np.ndarray:
    """(M, classes) float32 for (M, F) features."""
    with torch.inference_mode():
        logits = network(torch.from_numpy(features).to(next(network.parameters()).device, torch.float32))
        return logits.T.softmax(0).T.cpu().numpy()  # along a short last axis, softmax does not vectorise


def learn(data: TrainingSet, plan: Plan, settings: Settings) -> tuple[Ensemble, Estimate | None]:
    with torch_threads(1):  # the batches are too small to share
        batches = NoisyBatches(data, plan, settings)
        cells = data.xyz.reshape(-1, 3) / plan.voxel
        tested = hold_out(batches, cells)
        estimate = tested.estimate
        if (
            tested.trust.mean() < 1 - NOISE_RATE and (settings.epochs or EPOCHS) >= EPOCHS
        ):  # unless in a hurry
            tested = hold_out(batches, cells, tested.trust)
        first = slice(batches.labels)
        labeller = PseudoLabeller(
            np.concatenate([data.unlabelled_xyz, data.xyz[0]]) / plan.voxel,
            np.concatenate([batches.unlabelled[0], batches.labelled[first]]) * tested.importance,
            np.eye(batches.classes, dtype=np.float32)[batches.target[first]],
            tested.trust[first],
        )
        ensemble = batches.new(lambda: untrained(batches.features, plan))
        steps = int(STEPS / batches.caution**2 / len(ensemble))  # to an epoch
        for number, network in enumerate(ensemble):
            assert isinstance(network, Network)
            rng = np.random.default_rng([settings.seed, 2, number])
            _train(network, batches, tested, labeller, steps, rng)
            _correct_priors(network, batches)
            network.backbone.load_state_dict(batches.normalisation, strict=False)
    return ensemble.eval(), estimate


def _train(
    network: Network,
    batches: NoisyBatches,
    tested: HeldOut,
    labeller: PseudoLabeller,
    steps: int,
    rng: np.random.Generator,
) -> None:
    """Train on the labels and on pseudo-labels, which are renewed from the network as it learns."""
    settings = batches.settings
    epochs = settings.epochs or EPOCHS
    views, count, _ = batches.unlabelled.shape
    unlabelled, chances = batches.unlabelled.reshape(views * count, -1), batches.chances(tested.trust)
    shares = estimate_shares(tested.unlabelled, tested.trained_on)
    guess = reweigh(tested.unlabelled, (shares**FIRST_PRIOR / tested.trained_on) ** batches.evenness(shares))
    pseudo, first_layer = guess, network.get_parameter("backbone.linear.weight")
    picks = drawn = np.zeros((0, 0), np.int64)

    def next_round(epoch: int) -> None:
        nonlocal guess, pseudo, picks, drawn
        turn, within = divmod(epoch - 1, EPOCHS_PER_ROUND)
        if within:
            return
        if turn:
            latest = probabilities(Ensemble([network]), batches.unlabelled[turn % views])
            guess = MEMORY * guess + (1 - MEMORY) * latest
        pseudo = labeller.label(guess)
        often = pseudo @ (pseudo.sum(0, dtype=np.float64) + 1) ** (batches.balance - 1)
        picks = rng.choice(len(chances), (EPOCHS_PER_ROUND * steps, LABELLED), p=chances)
        drawn = rng.choice(count, (len(picks), UNLABELLED), p=often / often.sum())
        drawn += count * rng.integers(views, size=drawn.shape)

    def batch_of(step: int) -> tuple[Tensor, Tensor, Tensor]:
        own, others = picks[step % len(picks)], drawn[step % len(picks)]
        rows = np.concatenate([batches.labelled.take(own, 0), unlabelled.take(others, 0)])
        targets = batches.target[own], pseudo[others % count].T
        return batches.noisy(rows, step), torch.from_numpy(targets[0]), torch.from_numpy(targets[1])

    def loss(network: Network, batch: tuple[Tensor, Tensor, Tensor], epoch: int) -> Tensor:
        own, others = network(batch[0]).logits.split([LABELLED, UNLABELLED])
        if settings.mde_at:
            value = mde_at_loss(own, batch[1], epoch, epochs=epochs)
        else:
            value = nn.functional.cross_entropy(own, batch[1])
        agreement = (others.T.log_softmax(0) * batch[2]).sum() * (batches.caution**2 / UNLABELLED)
        return value - agreement + batches.sparsity(first_layer)

    schedule = Schedule(epochs=epochs, steps_per_epoch=steps, lr=0.01, weight_decay=0.05, warmup=0.03)
    fit(network, batch_of, loss, schedule, device=settings.device, seed=settings.seed, on_epoch=next_round)


def _correct_priors(network: Network, batches: NoisyBatches) -> None:
    """Undo the favour that evenly spread clicks do to small classes.

    Clicks in proportion are left alone: what favour the batches then do suits IoU.
    """
    shares = probabilities(Ensemble([network]), batches.unlabelled[0]).mean(0) + 1e-6
    bias = network.classify.bias.detach()
    bias += torch.from_numpy(LAST_PRIOR * batches.evenness(shares) * np.log(shares)).to(bias)
