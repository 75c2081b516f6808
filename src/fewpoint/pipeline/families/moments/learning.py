"""Training the default network on rows: test the labels, learn from them and the rest, mend the priors."""

import numpy as np
import torch
from torch import Tensor, nn

from fewpoint.core.settings import Settings
from fewpoint.methods.mde_at import mde_at_loss
from fewpoint.methods.priors import estimate_shares, reweigh
from fewpoint.networks.heads import Network
from fewpoint.networks.moments import Ensemble, MomentBackbone
from fewpoint.pipeline.families.moments.folds import HeldOut, hold_out
from fewpoint.pipeline.families.moments.inference import probabilities
from fewpoint.pipeline.families.moments.lessons import Lessons
from fewpoint.pipeline.families.moments.rows import Rows
from fewpoint.pipeline.families.moments.teacher import Teacher
from fewpoint.pipeline.plan import Plan
from fewpoint.pipeline.scene import Trained
from fewpoint.pipeline.threads import torch_threads
from fewpoint.pipeline.trainer import Schedule, fit

WIDTH = 64
EPOCHS, STEPS, EPOCHS_PER_LESSON = 20, 20, 2
LABELLED, UNLABELLED = 64, 192
SLIPS = 0.01
"""If a larger share of labels look wrong, all are tested again, by networks that learn less from those."""
MEMORY = 0.7
"""The share of the last guess that is kept at each lesson, which steadies self-training."""
FIRST_PRIOR, LAST_PRIOR = 0.75, 0.8
"""How far the first guess, and the finished network, are moved toward the scan's own class shares."""


def untrained(features: int, plan: Plan) -> Ensemble:
    count = int(plan.sizes.get("networks", 1))
    return Ensemble(
        Network(MomentBackbone(features, WIDTH), len(plan.classes), hidden=WIDTH) for _ in range(count)
    )


def held_out(rows: Rows, plan: Plan, settings: Settings) -> np.ndarray:
    """(M, C) probabilities at the labels, each from a network that was trained without that label."""
    with torch_threads(1):
        return hold_out(Lessons(rows, plan, settings), rows.xyz.reshape(-1, 3) / plan.voxel).labelled


def learn(rows: Rows, plan: Plan, settings: Settings) -> Trained:
    with torch_threads(1):  # the batches are too small to share
        lessons = Lessons(rows, plan, settings)
        cells = rows.xyz.reshape(-1, 3) / plan.voxel
        tested = hold_out(lessons, cells)
        estimate = tested.estimate
        if tested.trust.mean() < 1 - SLIPS and (settings.epochs or EPOCHS) >= EPOCHS:  # unless in a hurry
            tested = hold_out(lessons, cells, tested.trust)
        first = slice(lessons.labels)
        teacher = Teacher(
            np.concatenate([rows.unlabelled_xyz, rows.xyz[0]]) / plan.voxel,
            np.concatenate([lessons.unlabelled[0], lessons.labelled[first]]) * tested.importance,
            np.eye(lessons.classes, dtype=np.float32)[lessons.target[first]],
            tested.trust[first],
        )
        ensemble = lessons.new(lambda: untrained(lessons.features, plan))
        steps = int(STEPS / lessons.caution**2 / len(ensemble))  # to an epoch
        for number, network in enumerate(ensemble):
            assert isinstance(network, Network)
            rng = np.random.default_rng([settings.seed, 2, number])
            _study(network, lessons, tested, teacher, steps, rng)
            _correct_priors(network, lessons)
            network.backbone.load_state_dict(lessons.normalisation, strict=False)
    return Trained(ensemble.eval(), estimate)


def _study(
    network: Network,
    lessons: Lessons,
    tested: HeldOut,
    teacher: Teacher,
    steps: int,
    rng: np.random.Generator,
) -> None:
    """Train on the labels and on the teacher's targets, which are renewed from the network as it learns."""
    settings = lessons.settings
    epochs = settings.epochs or EPOCHS
    views, count, _ = lessons.unlabelled.shape
    unlabelled, chances = lessons.unlabelled.reshape(views * count, -1), lessons.chances(tested.trust)
    shares = estimate_shares(tested.unlabelled, tested.trained_on)
    guess = reweigh(tested.unlabelled, (shares**FIRST_PRIOR / tested.trained_on) ** lessons.evenness(shares))
    taught, first_layer = guess, network.get_parameter("backbone.linear.weight")
    picks = drawn = np.zeros((0, 0), np.int64)

    def next_lesson(epoch: int) -> None:
        nonlocal guess, taught, picks, drawn
        lesson, within = divmod(epoch - 1, EPOCHS_PER_LESSON)
        if within:
            return
        if lesson:
            latest = probabilities(Ensemble([network]), lessons.unlabelled[lesson % views])
            guess = MEMORY * guess + (1 - MEMORY) * latest
        taught = teacher.teach(guess)
        often = taught @ (taught.sum(0, dtype=np.float64) + 1) ** (lessons.balance - 1)
        picks = rng.choice(len(chances), (EPOCHS_PER_LESSON * steps, LABELLED), p=chances)
        drawn = rng.choice(count, (len(picks), UNLABELLED), p=often / often.sum())
        drawn += count * rng.integers(views, size=drawn.shape)

    def batches(step: int) -> tuple[Tensor, Tensor, Tensor]:
        own, others = picks[step % len(picks)], drawn[step % len(picks)]
        rows = np.concatenate([lessons.labelled.take(own, 0), unlabelled.take(others, 0)])
        targets = lessons.target[own], taught[others % count].T
        return lessons.noisy(rows, step), torch.from_numpy(targets[0]), torch.from_numpy(targets[1])

    def loss(network: Network, batch: tuple[Tensor, Tensor, Tensor], epoch: int) -> Tensor:
        own, others = network(batch[0]).logits.split([LABELLED, UNLABELLED])
        if settings.mde_at:
            value = mde_at_loss(own, batch[1], epoch, epochs=epochs)
        else:
            value = nn.functional.cross_entropy(own, batch[1])
        agreement = (others.T.log_softmax(0) * batch[2]).sum() * (lessons.caution**2 / UNLABELLED)
        return value - agreement + lessons.sparsity(first_layer)

    schedule = Schedule(epochs=epochs, steps_per_epoch=steps, lr=0.01, weight_decay=0.05, warmup=0.03)
    fit(network, batches, loss, schedule, device=settings.device, seed=settings.seed, on_epoch=next_lesson)


def _correct_priors(network: Network, lessons: Lessons) -> None:
    """Undo the favour that evenly spread clicks do to small classes.

    Clicks in proportion are left alone: what favour the batches then do suits IoU.
    """
    shares = probabilities(Ensemble([network]), lessons.unlabelled[0]).mean(0) + 1e-6
    bias = network.classify.bias.detach()
    bias += torch.from_numpy(LAST_PRIOR * lessons.evenness(shares) * np.log(shares)).to(bias)
