"""How the mixing network learns classes and objects."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from fewpoint.core.settings import Settings
from fewpoint.geometry.graphs import commonest
from fewpoint.geometry.grid import View
from fewpoint.geometry.hierarchy import thin
from fewpoint.methods.mde_at import mde_at_loss
from fewpoint.networks.mixing import MixingNetwork
from fewpoint.networks.object_loss import ObjectLearner
from fewpoint.pipeline.families.mixing_samples import Crop, Sample, draw_crops
from fewpoint.pipeline.objects.masks import Masks
from fewpoint.pipeline.plan import Plan
from fewpoint.pipeline.scene import Scene
from fewpoint.pipeline.trainer import Schedule, fit

_CROPS, _POSES = 12, 4  # in an epoch
_GRAPH_POINTS = 512
_AFFINITY_WEIGHT, _SEMANTIC_WEIGHT, _OBJECT_WEIGHT = 4.0, 2.0, 0.5
_LR, _DECAY = 6e-3, 0.05


class Course:
    """The state of one training run: its masks, and the crops of the present epoch."""

    def __init__(
        self, network: MixingNetwork, scenes: Sequence[Scene], plan: Plan, settings: Settings
    ) -> None:
        self.network, self.scenes, self.plan, self.settings = network, scenes, plan, settings
        self.masks = [Masks.given(scene, plan) for scene in scenes]
        self.epochs = settings.epochs or 40
        self.crops: list[Crop] = []

    def run(self) -> None:
        learner = ObjectLearner(
            self.network, self.settings.self_prediction, graph_points=_GRAPH_POINTS, regularise=0
        )
        schedule = Schedule(
            epochs=self.epochs,
            steps_per_epoch=_CROPS * _POSES,
            lr=_LR,
            weight_decay=_DECAY,
            warmup=0.05,
            clip=2.0,
        )
        self._measure_masks()
        seed, device = self.settings.seed, self.settings.device
        fit(learner, self._sample, self._loss, schedule, device=device, seed=seed, on_epoch=self._start_epoch)

    def _start_epoch(self, epoch: int) -> None:
        rng = np.random.default_rng([self.settings.seed, 0, epoch])
        crops = draw_crops(self.scenes, self.masks, self.plan, _CROPS, rng, lads=self.settings.lads)
        self.crops = [crops[i] for i in rng.permutation(len(crops))]
        if epoch == 1:
            features = torch.from_numpy(np.concatenate([crop.nodes.features for crop in crops]))
            self.network.backbone.centre.copy_(features.mean(0))
            self.network.backbone.spread.copy_(features.std(0, correction=0) + 0.05)

    def _sample(self, step: int) -> Sample:
        return self.crops[step % _CROPS].pose(self.plan, np.random.default_rng([self.settings.seed, 1, step]))

    def _loss(self, learner: ObjectLearner, sample: Sample, epoch: int) -> Tensor:
        outputs = learner(sample.inputs.features, sample.inputs.levels, position=sample.inputs.position)
        weight = (
            sample.weight * self.class_weight.to(sample.weight.device)[sample.target] * (sample.target >= 0)
        )
        if self.settings.mde_at:
            semantic = mde_at_loss(outputs.logits, sample.target, epoch, epochs=self.epochs, weight=weight)
        else:
            losses = functional.cross_entropy(outputs.logits, sample.target.clamp(min=0), reduction="none")
            semantic = (losses * weight).sum() / weight.sum().clamp(min=1e-30)
        loss = _SEMANTIC_WEIGHT * semantic
        if len(sample.pairs):
            rng = np.random.default_rng(sample.seed)
            objects = learner.object_loss(outputs, sample.target, sample.instance, rng, weight=sample.weight)
            logits = self.network.affinity(self.network.affinity.encode(outputs), sample.pairs, sample.cues)
            loss += _OBJECT_WEIGHT * objects + _AFFINITY_WEIGHT * functional.binary_cross_entropy_with_logits(
                logits, sample.together
            )
        return loss

    def _measure_masks(self) -> None:
        """Set each class's weight and its typical object's size from the masks."""
        count = len(self.plan.classes)
        totals, classes, sizes = np.zeros(count), [], []
        for scene, masks in zip(self.scenes, self.masks, strict=True):
            labelled = np.flatnonzero(masks.target >= 0)
            if not len(labelled):
                continue
            nodes = masks[
                labelled[thin(View().place(scene.xyz[labelled], self.plan.sizes["node_voxel"], 1))[0]]
            ]
            totals += np.bincount(nodes.target, nodes.weight, count)
            nodes = nodes[nodes.instance > 0]
            _, owner, size = np.unique(nodes.instance, return_inverse=True, return_counts=True)
            classes.append(commonest(owner, nodes.target, len(size)))
            sizes.append(size)
        self.class_weight = torch.from_numpy((totals + 1) ** -0.5).float()
        of_class, size = np.concatenate(classes), np.concatenate(sizes)
        for number in np.unique(of_class):
            self.network.object_size[number] = float(np.median(size[of_class == number]))
