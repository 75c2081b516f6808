"""How the mixing network learns classes and objects."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from fewpoint.core.settings import SelfPrediction, Settings
from fewpoint.data.labelled_tiles import LabelledTiles
from fewpoint.data.plan import Plan
from fewpoint.data.scene import Scene
from fewpoint.geometry.grid import View
from fewpoint.instances.mixing.pseudo_masks import PseudoMasks
from fewpoint.instances.mixing.samples import Crop, CropDrawer, Sample
from fewpoint.methods.mde_at import mde_at_loss
from fewpoint.networks.mixing import MixingNetwork
from fewpoint.networks.object_loss import ObjectLearner
from fewpoint.training.optimiser import Schedule
from fewpoint.training.trainer import fit

_CROPS, _POSES = 12, 4  # in an epoch
_FEWEST_EPOCHS, _MOST_EPOCHS, _EPOCHS_PER_OBJECT = 5, 45, 0.4
_MOST_GROWN_EPOCHS = 25
_REGROW = (0.3, 0.6)  # shares of the run
_GRAPH_POINTS = 512
_SEMANTIC_WEIGHT, _OBJECT_WEIGHT, _AFFINITY_WEIGHT = 2.0, 0.25, 4.0
_BALANCE = 0.15  # a class weighs its count to the minus this; much more, and rare ones swell as masks regrow


class MixingTrainer:
    """One training run: its masks, and the crops of the present epoch."""

    def __init__(
        self,
        network: MixingNetwork,
        tiles: LabelledTiles,
        scenes: Sequence[Scene],
        plan: Plan,
        settings: Settings,
    ) -> None:
        self.network, self.scenes, self.plan, self.settings = network, scenes, plan, settings
        self.pseudo_masks = PseudoMasks(tiles, scenes, plan, settings)
        self.epochs = settings.epochs or _epochs_for(scenes, plan)
        if self.pseudo_masks.grows and not settings.epochs:  # a longer run would learn the masks' faults
            self.epochs = min(self.epochs, _MOST_GROWN_EPOCHS)
        self._crops: list[Crop] = []

    def run(self) -> None:
        settings = self.settings
        learner = ObjectLearner(
            self.network,
            settings.self_prediction or SelfPrediction(),
            graph_points=_GRAPH_POINTS,
            regularise=0,
        )
        schedule = Schedule(
            epochs=self.epochs,
            steps_per_epoch=_CROPS * _POSES,
            lr=6e-3,
            weight_decay=0.05,
            warmup=0.05,
            clip=2.0,
        )
        fit(
            learner, self._sample, self._loss, schedule,
            device=settings.device, seed=settings.seed, on_epoch=self._start_epoch,
        )  # fmt: skip

    def _start_epoch(self, epoch: int) -> None:
        rng = np.random.default_rng([self.settings.seed, 0, epoch])
        # Before its third epoch a network knows less than the masks do.
        regrow = (
            self.pseudo_masks.grows and epoch > 2 and epoch - 1 in [int(s * self.epochs) for s in _REGROW]
        )
        if regrow:
            self.pseudo_masks.grow(self.network, View.random(rng))
        if regrow or epoch == 1:
            totals, small = self.pseudo_masks.census()
            self.network.small.copy_(torch.from_numpy(small))
            self._class_weight = torch.from_numpy((totals + 1) ** -_BALANCE).to(self.network.small)
            self._drawer = CropDrawer(
                self.scenes, self.pseudo_masks.masks, self.plan, lads=self.settings.lads
            )
        self._crops = self._drawer.draw(_CROPS, rng)
        if epoch == 1:
            features = torch.from_numpy(np.concatenate([crop.nodes.features for crop in self._crops]))
            self.network.backbone.centre.copy_(features.mean(0))
            self.network.backbone.spread.copy_(features.std(0, correction=0) + 0.05)

    def _sample(self, step: int) -> Sample:
        return self._crops[step % _CROPS].pose(
            self.plan, np.random.default_rng([self.settings.seed, 1, step])
        )

    def _loss(self, learner: ObjectLearner, sample: Sample, epoch: int) -> Tensor:
        outputs = learner(sample.inputs.features, sample.inputs.levels, position=sample.inputs.position)
        loss = _SEMANTIC_WEIGHT * self._semantic_loss(outputs.logits, sample, epoch)
        if not len(sample.pairs):
            return loss
        rng = np.random.default_rng(sample.seed)
        objects = learner.object_loss(outputs, sample.target, sample.instance, rng, weight=sample.weight)
        logits = self.network.affinity(self.network.affinity.encode(outputs), sample.pairs, sample.cues)
        with torch.no_grad():
            shortfall = ((logits.sigmoid() - self.network.cohesion) * sample.together).mean()
            self.network.cohesion.add_(shortfall, alpha=0.03)
        affinity = functional.binary_cross_entropy_with_logits(logits, sample.together)
        return loss + _OBJECT_WEIGHT * objects + _AFFINITY_WEIGHT * affinity

    def _semantic_loss(self, logits: Tensor, sample: Sample, epoch: int) -> Tensor:
        weight = sample.weight * self._class_weight[sample.target] * (sample.target >= 0)
        if self.settings.mde_at:
            return mde_at_loss(logits, sample.target, epoch, epochs=self.epochs, weight=weight)
        losses = functional.cross_entropy(logits, sample.target.clamp(min=0), reduction="none")
        return (losses * weight).sum() / weight.sum().clamp(min=1e-30)


def _epochs_for(scenes: Sequence[Scene], plan: Plan) -> int:
    """A length that follows the labelled objects; if there are none to learn, the labels."""
    if plan.learns_objects:
        count = sum(len(np.unique(s.instance[s.instance > 0])) for s in scenes if s.instance is not None)
    else:
        count = sum(int((scene.target >= 0).sum()) for scene in scenes) // 20
    return int(np.clip(_EPOCHS_PER_OBJECT * count, _FEWEST_EPOCHS, _MOST_EPOCHS))
