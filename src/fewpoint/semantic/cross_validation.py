"""Cross-validation: each label as it looks to a network that never saw it.

One committee is trained, whose members each leave out a fold. That gives the accuracy estimate, the
clicks that look mistaken, and a first guess at the unlabelled points.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from fewpoint.methods.priors import label_trust, reweigh
from fewpoint.networks.moments import Committee
from fewpoint.semantic.batches import NoisyBatches
from fewpoint.semantic.estimate import Estimate
from fewpoint.training.optimiser import Schedule
from fewpoint.training.trainer import fit

FOLDS = 5
WIDTH, BATCH = 32, 128
STEPS = 160
PATCH = 8
"""A class's labels in one cube of this many voxels are held out together, as each gives the rest away."""
NOISE_CHANCE = 0.1
"""A label that a member gives less than about this chance counts for less, so that noise is not learned."""


@dataclass(frozen=True, eq=False)
class HeldOut:
    """What cross-validation found.

    Attributes:
        labelled: (M, C) probabilities at the first view's labels, from the member that left each out.
        trust: (V × M,) the chance that each row's class is right, judged by such a member.
        unlabelled: (U, C) the whole committee's probabilities.
        trained_on: (C,) each class's share of its batches.
        importance: (F,) how much it uses each feature, as a unit vector.
        estimate: Its accuracy, if at least two classes could be tested.
    """

    labelled: np.ndarray
    trust: np.ndarray
    unlabelled: np.ndarray
    trained_on: np.ndarray
    importance: np.ndarray
    estimate: Estimate | None


def hold_out(batches: NoisyBatches, cells: np.ndarray, trust: np.ndarray | float = 1.0) -> HeldOut:
    """`cells` holds each labelled row's position, (V × M, 3), in voxels. `trust` is an earlier finding."""
    target, weight, first = batches.target, batches.weight, slice(batches.labels)
    rng = np.random.default_rng([batches.settings.seed, 1])
    patch, fold = _folds(cells, target, rng)
    chances = batches.chances(trust)
    committee = _train(batches, chances, fold, rng)
    trained_on = np.bincount(target, chances, batches.classes) + 1e-9

    def opinions(rows: np.ndarray) -> np.ndarray:
        parts = (committee(part).transpose(1, 2).softmax(1) for part in torch.from_numpy(rows).split(2048))
        return torch.cat(list(parts), 2).numpy().swapaxes(1, 2)

    rows = np.arange(len(target))
    own = opinions(batches.labelled)[fold, rows]
    # The batches favour small classes, whose labels are most often wrong. Undo that to judge them.
    clicked = np.bincount(target, weight * trust, batches.classes) + 1e-9
    fair = reweigh(own + np.float32(1e-9), clicked / trained_on)
    right = np.bincount(patch, fair[rows, target] * weight) / np.bincount(patch, weight)
    one_of_each = np.unique(patch[first], return_index=True)[1]
    patches = np.bincount(target[one_of_each], minlength=batches.classes)
    testable = patches[target] > 1  # a class with one click is unknown to the member that leaves it out
    estimate = None
    if np.count_nonzero(patches > 1) > 1:
        accuracy = np.average(own.argmax(1) == target, weights=weight * testable)
        estimate = Estimate(float(accuracy), int(patches[patches > 1].sum()))
    importance = committee.backbone.linear.weight.norm(dim=0)
    return HeldOut(
        labelled=own[first],
        trust=label_trust(np.where(testable, right[patch], 1), batches.classes),
        unlabelled=np.mean([opinions(view).mean(0) for view in batches.unlabelled[:2]], 0) + np.float32(1e-9),
        trained_on=trained_on,
        importance=(importance / importance.norm()).numpy(),
        estimate=estimate,
    )


def _train(
    batches: NoisyBatches, chances: np.ndarray, fold: np.ndarray, rng: np.random.Generator
) -> Committee:
    """A committee, on the CPU, in which each member has learned from all folds but its own."""
    settings, steps = batches.settings, int(STEPS / batches.caution)
    picks = rng.choice(len(fold), (steps, BATCH), p=chances)
    one_hot = np.eye(batches.classes, dtype=np.float32)[batches.target[picks]].swapaxes(1, 2)
    sees = (fold[picks][:, None] != np.arange(FOLDS)[:, None]) * np.float32(FOLDS / (FOLDS - 1) / BATCH)

    def batch_of(step: int) -> tuple[Tensor, Tensor, Tensor]:
        rows = batches.noisy(batches.labelled.take(picks[step], 0), step)
        return rows, torch.from_numpy(one_hot[step]), torch.from_numpy(sees[step])

    def loss(committee: Committee, batch: tuple[Tensor, Tensor, Tensor], epoch: int) -> Tensor:
        rows, classes, seen = batch  # (B, F), one-hot (C, B), and each member's weights (members, B)
        log_p = (committee(rows).transpose(1, 2).log_softmax(1) * classes).sum(1)
        belief = torch.sigmoid(log_p.detach() - np.log(NOISE_CHANCE)) * seen + 1e-12
        # Each class keeps its total weight, or a small, hard one would be given up as a whole.
        belief *= (seen @ classes.T) / (belief @ classes.T + 1e-12) @ classes
        weight = committee.backbone.linear.weight.view(FOLDS, WIDTH, -1)
        return batches.sparsity(weight) - (log_p * belief).sum()

    committee = batches.new(lambda: Committee(batches.features, batches.classes, FOLDS, WIDTH))
    schedule = Schedule(epochs=1, steps_per_epoch=steps, lr=0.015, weight_decay=0.05, warmup=0.07)
    fit(
        committee, batch_of, loss, schedule, device=settings.device, seed=settings.seed, task="Testing labels"
    )
    return committee.cpu().requires_grad_(False)


def _folds(cells: np.ndarray, target: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Each row's patch and fold. Every class is dealt evenly over the folds."""
    mixed = np.floor(cells / PATCH).astype(np.int64) @ np.array([73_856_093, 19_349_663, 83_492_791])
    keys, patch = np.unique(mixed % (1 << 50) + (target << 50), return_inverse=True)
    order = np.argsort((keys >> 50) + rng.random(len(keys)))
    return patch, (np.argsort(order) % FOLDS)[patch]
