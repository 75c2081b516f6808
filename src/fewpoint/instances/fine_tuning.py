"""Fine-tuning the encoder on the user's own objects, and then its merge network."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fewpoint.core import progress
from fewpoint.core.settings import SelfPrediction, Settings
from fewpoint.data.plan import Plan
from fewpoint.data.scene import Scene
from fewpoint.geometry.graphs import commonest
from fewpoint.geometry.grid import View
from fewpoint.geometry.kernels import thread_map
from fewpoint.geometry.voxels import one_of_each_voxel
from fewpoint.instances import losses
from fewpoint.instances.copy_paste import CopyPaste
from fewpoint.instances.examples import Truth, asked_points, crop_of, pyramid_of
from fewpoint.instances.merge_training import Decisions, LabelledRegions, decisions_in, fit_decisions
from fewpoint.instances.superpoints import find_superpoints
from fewpoint.networks.encoder import EMBEDDING, Encoder, graph_of
from fewpoint.networks.mixing import LevelInput
from fewpoint.training.checkpoints import LongRun
from fewpoint.training.devices import torch_threads
from fewpoint.training.optimiser import Schedule
from fewpoint.training.trainer import fit

STEPS, NODES, LR = 48, 3000, 0.002
"""The steps of an epoch, and about the most voxels of level 1 in the crop of each."""
FEWEST_EPOCHS, MOST_EPOCHS, EPOCHS_PER_OBJECT = 5, 15, 0.2
PASTED, STRETCH = 0.5, 0.15
"""The share of the crops that get copies of objects, and how far each axis of all is stretched."""
MERGE_CROPS, MERGE_STEPS, MERGE_LR, DECISIONS = 3, 40, 0.002, 1500
"""For each epoch of the encoder's, the crops and steps of the merge network. Then the pairs of each crop."""
ROUGHNESS, MERGE_ROUGHNESS = 0.3, 1.0
"""The merge network must see the encoder err, which it hardly does on the very scans that it learned from."""
CLASS_WEIGHT = 0.5


class Example(NamedTuple):
    graph: list[LevelInput]
    truth: Truth
    seed: int


class Crops:
    """Draws crops about the known objects of some masks, in random poses, with copies pasted into some."""

    def __init__(self, masks: Sequence[Scene], plan: Plan) -> None:
        self._masks, self._voxel, self._spacing = masks, plan.voxel, plan.spacing
        self._copy_paste = CopyPaste(masks, plan.object_radius, plan.voxel)
        self.objects = np.array([np.count_nonzero(np.unique(_ids(scene)) > 0) for scene in masks])

    def draw(self, rng: np.random.Generator, roughness: float) -> Scene:
        """With a `roughness` of 1 it loses up to half of its points, and those move by up to 0.7 spacings."""
        number = int(rng.choice(len(self._masks), p=self.objects / self.objects.sum()))
        scene = self._copy_paste.apply(number, rng) if rng.random() < PASTED else self._masks[number]
        ids = _ids(scene)
        middle = rng.choice(np.flatnonzero(ids > 0))
        inside = crop_of(scene.xyz, scene.xyz[middle], self._voxel, NODES, rng)
        inside &= rng.random(len(ids)) >= rng.uniform(0, roughness / 2)
        inside[middle] = True
        pose = np.exp(rng.uniform(-STRETCH, STRETCH, 3)) * [rng.choice([-1, 1]), 1, 1]
        xyz = rng.normal(
            (scene.xyz[inside] - scene.xyz[middle]) * pose, rng.uniform(0, 0.7 * roughness) * self._spacing
        )
        return Scene(xyz, scene.channels[inside], scene.target[inside], ids[inside])

    def example(self, rng: np.random.Generator) -> Example:
        """Small objects are asked about more often than their share."""
        crop = self.draw(rng, ROUGHNESS)
        ids = _ids(crop)
        known = np.flatnonzero(ids >= 0)
        known = known[one_of_each_voxel(crop.xyz[known], self._voxel, rng)]
        _, owner, sizes = np.unique(ids[known], return_inverse=True, return_counts=True)
        chances = (sizes[owner] + 20) ** -0.5
        asked, pairs = asked_points(crop.xyz[known], chances, crop.target[known], ids[known], rng)
        pyramid = pyramid_of(crop.xyz, known[asked], self._voxel, View.random(rng))
        truth = Truth.of(pyramid, crop.target, ids, pairs)
        return Example(graph_of(pyramid), truth, int(rng.integers(2**63)))

    @torch.no_grad()
    def regions(self, encoder: Encoder, rng: np.random.Generator) -> list[LabelledRegions]:
        """The superpoints of a crop, for each class with known objects."""
        crop = self.draw(rng, MERGE_ROUGHNESS)
        ids, every = _ids(crop), np.arange(len(crop.xyz))
        pyramid = pyramid_of(crop.xyz, every, self._voxel, View.random(rng))
        voxels, voxel_of = encoder.read(pyramid)
        regions, of = find_superpoints(encoder.objects, voxels, voxel_of.cpu().numpy(), pyramid.position)
        found = []
        for number in np.unique(crop.target[ids > 0]):
            members = crop.target == number
            truth = commonest(of[members], ids[members].clip(0), len(regions))
            kept = truth >= 0
            objects = np.unique(np.r_[0, truth[kept]], return_inverse=True)[1][1:] - 1
            found.append(LabelledRegions(regions.only(kept), objects))
        return found


class Student(nn.Module):
    """The encoder with what only fine-tuning uses. A head for the classes keeps its embedding semantic."""

    def __init__(self, encoder: Encoder, classes: int, self_prediction: SelfPrediction) -> None:
        super().__init__()
        self.encoder, self.objects = encoder.requires_grad_(), losses.ObjectLosses(self_prediction)
        self.classify = nn.Linear(EMBEDDING, classes)

    def loss(self, example: Example, _: int) -> Tensor:
        (graph, truth, seed), encoder = example, self.encoder
        voxels = encoder.fine(encoder.context(graph[1:]), *graph[:2]).index_select(0, truth.row.long())
        embedding = encoder(voxels, truth.features)
        each = self.objects(encoder.objects, voxels, embedding, truth, np.random.default_rng(seed))
        classes = functional.cross_entropy(self.classify(embedding.relu()), truth.target.long())
        return each @ each.new_tensor(list(losses.WEIGHTS.values())) + CLASS_WEIGHT * classes


def fine_tune(encoder: Encoder, masks: Sequence[Scene], plan: Plan, settings: Settings) -> None:
    """In place. The masks hold at least one known object."""
    crops, seed = Crops(masks, plan), settings.seed
    epochs = settings.epochs or int(
        np.clip(EPOCHS_PER_OBJECT * crops.objects.sum(), FEWEST_EPOCHS, MOST_EPOCHS)
    )
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(seed)
        student = Student(encoder, len(plan.classes), settings.self_prediction or SelfPrediction())
    schedule = Schedule(epochs=epochs, steps_per_epoch=STEPS, lr=LR, warmup=0.05, clip=2.0)

    def example(step: int) -> Example:
        return crops.example(np.random.default_rng([seed, 0, step]))

    with torch_threads(1):  # another core makes the next example
        fit(
            student, example, Student.loss, schedule,
            device=settings.device, seed=seed, task="Learning objects", run=LongRun(workers=1),
        )  # fmt: skip
        encoder.requires_grad_(False)
        _refit_merging(encoder, crops, epochs, seed)


def _refit_merging(encoder: Encoder, crops: Crops, epochs: int, seed: int) -> None:
    """In two passes, the second on the regions that the first one's network makes."""

    def decisions(rng: np.random.Generator) -> list[Decisions]:
        return [decisions_in(scene, encoder.merging, DECISIONS, rng) for scene in crops.regions(encoder, rng)]

    seen: list[Decisions] = []
    for number in range(2):
        rngs = np.random.default_rng([seed, 1, number]).spawn(MERGE_CROPS * epochs)
        seen += [each for crop in thread_map(decisions, rngs) for each in crop]
        fit_decisions(encoder.merging, Decisions.join(seen), MERGE_STEPS * epochs, MERGE_LR, seed + number)
        progress.report("Learning to merge", number + 1, 2)


def _ids(scene: Scene) -> np.ndarray:
    assert scene.instance is not None
    return scene.instance
