"""The pseudo-masks that the mixing network learns from: the labels as given, or grown if they are sparse."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from fewpoint.core import progress
from fewpoint.core.settings import Settings
from fewpoint.data.labelled_tiles import LabelledTiles
from fewpoint.data.plan import Plan
from fewpoint.data.scene import Scene
from fewpoint.geometry.graphs import commonest
from fewpoint.geometry.grid import View
from fewpoint.geometry.tiles import Box
from fewpoint.instances.growing import settle, spread
from fewpoint.instances.masks import Masks
from fewpoint.instances.mixing.affinities import CONTEXT, first_graph, predict_graph, windows
from fewpoint.instances.mixing.nodes import pick_nodes
from fewpoint.instances.partition import partition
from fewpoint.networks.mixing import MixingNetwork
from fewpoint.semantic.classifying import Classifier
from fewpoint.semantic.learner import KernelTrainer
from fewpoint.semantic.training_set import TrainingScans

_MOST_FAVOUR = 50.0
_SMALL = 0.15  # the quantile of a class's objects that counts as a small one


class PseudoMasks:
    """Holds each scene's masks, and grows those of scenes in which under half the points have labels.

    Args:
        scenes: Those of the `tiles` that are held in memory.

    Attributes:
        masks: One for each scene.
    """

    def __init__(self, tiles: LabelledTiles, scenes: Sequence[Scene], plan: Plan, settings: Settings) -> None:
        self._scenes, self._plan = scenes, plan
        self.masks = [Masks.given(scene, plan) for scene in scenes]
        self._windows: list[tuple[int, np.ndarray, np.ndarray, Masks]] = []
        for number, (scene, given) in enumerate(zip(scenes, self.masks, strict=True)):
            core = np.ones(len(scene.xyz), bool) if scene.core is None else scene.core
            if not 0 < 2 * np.count_nonzero(scene.target >= 0) < np.count_nonzero(core):
                continue
            near = Box.around(scene.xyz[scene.target >= 0], CONTEXT * plan.node_voxel)
            for box, points in windows(scene.xyz, near, plan):
                if (scene.target[points] >= 0).any():
                    inner = box.holds(scene.xyz[points]) & core[points]
                    self._windows.append((number, points, inner, given[points]))
        if self._windows:
            self._classify = _first_classifier(tiles, plan, settings)
            self.grow(None, View())

    @property
    def grows(self) -> bool:
        return bool(self._windows)

    def grow(self, network: MixingNetwork | None, view: View) -> None:
        """Grow the given labels afresh, along the classes and borders that `network` sees."""
        plan, splits, growths = self._plan, self._plan.has_objects, []
        radius = plan.object_radius / plan.node_voxel
        for done, (number, points, _, given) in enumerate(self._windows, 1):
            if network is None:
                graph, found = first_graph(self._classify, plan, self._scenes[number], points), None
                progress.report("Growing clicks", done, len(self._windows))
            else:
                graph = predict_graph(network, plan, self._scenes[number], points, [view])
                found = partition(graph, network.small.cpu().numpy(), float(network.cohesion))
            growths.append(spread(graph, given, splits, radius, found))
        for (number, points, inner, _), grown in zip(self._windows, settle(growths, splits), strict=True):
            self.masks[number][points[inner]] = grown[inner]

    def census(self) -> tuple[np.ndarray, np.ndarray]:
        """For each class, its labelled nodes, and the nodes of a small object of it: 0 if it has none."""
        count = len(self._plan.classes)
        totals, classes, sizes = np.zeros(count), [], []
        for scene, masks in zip(self._scenes, self.masks, strict=True):
            labelled = np.flatnonzero(masks.target >= 0)
            if len(labelled):
                nodes = masks[labelled[pick_nodes(scene.xyz[labelled], self._plan, View())[0]]]
                totals += np.bincount(nodes.target, minlength=count)
                nodes = nodes[nodes.instance > 0]
                _, owner, size = np.unique(nodes.instance, return_inverse=True, return_counts=True)
                classes.append(commonest(owner, nodes.target, len(size)))
                sizes.append(size)
        of_class, size, small = np.concatenate(classes), np.concatenate(sizes), np.zeros(count)
        for number in np.unique(of_class):
            small[number] = np.quantile(size[of_class == number], _SMALL)
        return totals, small


def _first_classifier(
    tiles: LabelledTiles, plan: Plan, settings: Settings
) -> Callable[[np.ndarray], np.ndarray]:
    """A kernel classifier trained on the given labels, as a function from features to probabilities.

    People click each object but the ground only a few times. A class with no objects is therefore favoured by
    as much as it is clicked less densely than the objects are. Its probabilities stay sharp, or masks leak.
    """
    data = TrainingScans.of(tiles.scenes, None, settings).training_set(tiles.labels_by_scene(), plan.classes)
    network = KernelTrainer(data, len(plan.classes), replace(settings, epochs=None)).learn(calibrated=False)[
        0
    ]
    classifier, others = Classifier(network), data.unlabelled.embeddings.numpy()
    splits, favour = plan.has_objects, np.ones(len(plan.classes), np.float32)
    if plan.learns_objects:
        shares = classifier.probabilities(others).mean(0) + 1e-6
        clicks = tiles.clicks.clip(1)
        sparseness = shares / clicks * clicks[splits].sum() / shares[splits].sum()
        favour[~splits] = sparseness[~splits].clip(1, _MOST_FAVOUR)

    def classify(features: np.ndarray) -> np.ndarray:
        odds = classifier.probabilities(classifier.embed(features)) * favour
        return odds / odds.sum(1, keepdims=True)

    return classify
