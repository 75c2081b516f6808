"""Training a point backbone on crops: the batches and the loss that the trainer is given."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import lru_cache

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fewpoint.core.settings import require
from fewpoint.data.scene import Scene
from fewpoint.methods.mde_at import mde_at_loss
from fewpoint.networks.heads import Network, Outputs
from fewpoint.networks.object_loss import ObjectLearner
from fewpoint.networks.points.norm import share_norms
from fewpoint.training import distributed
from fewpoint.training.checkpoints import LongRun
from fewpoint.training.crops.cutting import Blocks, TrainingCrops
from fewpoint.training.crops.method import CropMethod
from fewpoint.training.crops.samples import Inputs, SceneInputs
from fewpoint.training.optimiser import Schedule
from fewpoint.training.trainer import Term, fit


@dataclass(frozen=True, eq=False)
class Batch:
    """Samples with their (N,) classes and object ids, -1 where not known, and a generator for the loss."""

    inputs: Inputs
    target: Tensor
    instance: Tensor
    rng: np.random.Generator


class Batches:
    """The batch of each step. A sample depends on its place in the run, not on which process makes it.

    Args:
        scenes: May load each scene when it is asked for.
        draws: How many samples each scene gives in one pass over the data.
        method: Says what a sample is.
        network: Its backbone connects the points.
        seed: Of the order, the crops and the augmentation.
        passes: Over the data in an epoch.
        keep: The most scenes to hold loaded and indexed; None for all.
    """

    def __init__(
        self,
        scenes: Sequence[Scene],
        draws: Sequence[int],
        method: CropMethod,
        network: Network,
        *,
        seed: int,
        passes: int = 1,
        keep: int | None = None,
    ) -> None:
        self._scenes, self._method, self._network, self._seed = scenes, method, network, seed
        self._firsts = np.r_[0, np.cumsum(draws) * passes]
        samples, processes = int(self._firsts[-1]), distributed.world_size()
        require(method.batch >= processes, "batch", method.batch, f"at least the {processes} processes")
        self._size = min(method.batch, max(samples, processes))
        self.steps_per_epoch = -(-samples // self._size)
        self._prepared = lru_cache(keep)(self._prepare)
        self._order = lru_cache(1)(self._shuffle)

    def __call__(self, step: int) -> Batch:
        slots = distributed.share(range(self._size))
        inputs, target, instance = zip(*(self._sample(step, slot) for slot in slots), strict=True)
        rng = np.random.default_rng([self._seed, 2, step, slots[0]])
        return Batch(Inputs.join(inputs), torch.cat(target), torch.cat(instance), rng)

    def _shuffle(self, epoch: int) -> np.ndarray:
        order = np.random.default_rng([self._seed, 0, epoch]).permutation(self._firsts[-1])
        return np.resize(order, (self.steps_per_epoch, self._size))

    def _prepare(self, number: int) -> tuple[Scene, TrainingCrops | Blocks, SceneInputs]:
        scene, sampling = self._scenes[number], self._method.sampling
        cutter = TrainingCrops(scene, sampling) if sampling.voxel else Blocks(scene.xyz, sampling)
        return scene, cutter, SceneInputs(scene.xyz, scene.channels, self._method, self._network)

    def _sample(self, step: int, slot: int) -> tuple[Inputs, Tensor, Tensor]:
        epoch, row = divmod(step, self.steps_per_epoch)
        draw = self._order(epoch)[row, slot]
        number = int(np.searchsorted(self._firsts, draw, "right")) - 1
        scene, cutter, inputs = self._prepared(number)
        rng = np.random.default_rng([self._seed, 1, step, slot])
        points = cutter.draw(draw - self._firsts[number], rng)
        target = scene.target[points].astype(np.int64)
        instance = np.where(
            target < 0, -1, 0 if scene.instance is None else scene.instance[points].astype(np.int64)
        )
        return inputs.sample(points, rng), torch.from_numpy(target), torch.from_numpy(instance)


@dataclass(frozen=True)
class CropLoss:
    """The semantic loss over labelled points and, where objects are learned, theirs over samples."""

    method: CropMethod
    class_weights: Tensor | None = None

    def __call__(self, network: nn.Module, batch: Batch, epoch: int) -> list[Term]:
        outputs = batch.inputs.run(network)
        terms = [self._semantic(outputs.logits, batch.target, epoch)]
        if isinstance(network, ObjectLearner):
            assert outputs.instance is not None
            sizes = list(batch.inputs.graph.sizes)
            columns = (
                outputs.logits,
                outputs.semantic.float(),
                outputs.instance.float(),
                batch.target,
                batch.instance,
            )
            with torch.autocast(batch.target.device.type, enabled=False):
                losses = [
                    network.object_loss(Outputs(*heads), target, instance, batch.rng)
                    for *heads, target, instance in zip(*(c.split(sizes) for c in columns), strict=True)
                ]
            terms.append(Term(torch.stack(losses).mean(), len(losses)))
        return terms

    def _semantic(self, logits: Tensor, target: Tensor, epoch: int) -> Term:
        method, labelled = self.method, target >= 0
        logits, target = logits[labelled].float(), target[labelled]
        weight = (
            logits.new_ones(len(target))
            if self.class_weights is None
            else self.class_weights.to(logits.device)[target]
        )
        if method.loss == "cross-entropy":
            losses = F.cross_entropy(logits, target, reduction="none", label_smoothing=method.label_smoothing)
            return Term((losses * weight).sum() / weight.sum().clamp(min=1e-30), weight.sum())
        mean = mde_at_loss(
            logits, target, epoch, epochs=method.optimisation.epochs, weight=weight,
            label_smoothing=method.label_smoothing, alternate=method.loss == "mde-at",
        )  # fmt: skip
        return Term(mean, weight.sum())


def learn(
    scenes: Sequence[Scene],
    draws: Sequence[int],
    method: CropMethod,
    *,
    classes: int,
    seed: int = 0,
    passes: int = 1,
    keep: int | None = None,
    class_weights: Tensor | None = None,
    device: str | torch.device = "auto",
    run: LongRun | None = None,
    task: str = "Training",
) -> Network:
    """Build and train a network. `Batches` and `fit` explain the arguments."""
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(seed)
        network = method.build(scenes[0].channels.shape[1], classes)
        learner: nn.Module = network
        if method.self_prediction:
            learner = ObjectLearner(network, method.self_prediction, graph_points=method.graph_points)
    if distributed.world_size() > 1:
        share_norms(network)
    batches = Batches(scenes, draws, method, network, seed=seed, passes=passes, keep=keep)
    schedule = Schedule(steps_per_epoch=batches.steps_per_epoch, **asdict(method.optimisation))
    fit(
        learner,
        batches,
        CropLoss(method, class_weights),
        schedule,
        device=device,
        seed=seed,
        run=run,
        task=task,
    )
    return network
