"""Pseudo-masks: a few clicks on an object, grown into all of it, for a network to learn from."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from fewpoint.core.labels import ScanLabels
from fewpoint.data.plan import Plan
from fewpoint.data.scene import Posterior, Scene, Tile


def is_sparse(scene: Scene) -> bool:
    """Whether fewer points have an object id than have no label."""
    own = slice(None) if scene.core is None else scene.core
    assert scene.instance is not None
    return bool(np.count_nonzero(scene.instance[own]) < np.count_nonzero(scene.target[own] < 0))


def given_masks(scene: Scene, plan: Plan) -> Scene:
    """The scene with 0 as the id of stuff, and -1 where the object is not known."""
    assert scene.instance is not None
    instance = np.where(plan.has_objects[scene.target], np.where(scene.instance > 0, scene.instance, -1), 0)
    return replace(scene, instance=np.where(scene.target < 0, -1, instance))


def grown_masks(scene: Scene, plan: Plan, infer: Callable[[Tile], Posterior]) -> Scene:
    """As `given_masks`, from the classes and objects that `infer` finds. Only clicked objects are known.

    An object grows over any class that has objects, and then takes the classes of its own clicks.
    """
    assert scene.instance is not None
    index = np.flatnonzero(scene.target >= 0)
    labels = ScanLabels(index, plan.classes.codes[scene.target[index]], scene.instance[index])
    every = np.arange(len(scene.xyz))
    found = infer(Tile(scene.xyz, scene.channels, every, scene.keys, labels, at_home=bool(plan.landmarks)))
    assert found.separate
    chances, splits = found.probabilities + 1e-9, plan.has_objects
    chances[index] = np.eye(len(splits))[scene.target[index]]
    guess = chances.argmax(1)
    ids = found.separate(np.where(splits[guess], splits.argmax(), guess)).ids
    clicked = np.count_nonzero(np.unique(scene.instance[splits[scene.target]]))
    ids[ids > clicked] = 0
    allowed = np.zeros((clicked + 1, len(splits)), bool)
    allowed[0], allowed[ids[index], scene.target[index]] = True, True
    return given_masks(replace(scene, target=(chances * allowed[ids]).argmax(1), instance=ids), plan)


def labels_in(masks: Sequence[Scene], plan: Plan, scans: int) -> Iterator[ScanLabels]:
    """The classes that the masks give to each scan's points, by key."""
    for scan in range(scans):
        parts = [ScanLabels.none()]
        for scene in masks:
            if scene.scan == scan:
                assert scene.keys is not None and scene.core is not None
                known = scene.core & (scene.target >= 0)
                parts.append(ScanLabels(scene.keys[known], plan.classes.codes[scene.target[known]]))
        yield ScanLabels.join(parts)
