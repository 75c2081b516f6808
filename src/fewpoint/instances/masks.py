"""Each point's class and object in a training scene, with how much that label counts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fewpoint.data.plan import Plan
from fewpoint.data.scene import Scene


@dataclass(frozen=True, eq=False)
class Masks:
    """Labels, given or grown.

    Attributes:
        target: (N,) class numbers, with -1 for not known.
        instance: (N,) object ids, with 0 for in none of the labelled objects and -1 for not known.
        weight: (N,) float32 above 0, how much a label counts: about 1, and more for a click.
    """

    target: np.ndarray
    instance: np.ndarray
    weight: np.ndarray

    @classmethod
    def given(cls, scene: Scene, plan: Plan) -> "Masks":
        """The user's own labels. A point of an object class with no id may belong to any object."""
        ids = np.zeros_like(scene.target) if scene.instance is None else scene.instance
        instance = np.where(plan.has_objects[scene.target], np.where(ids > 0, ids, -1), 0)
        instance[scene.target < 0] = -1
        return cls(scene.target.copy(), instance, np.ones(len(instance), np.float32))

    @classmethod
    def join(cls, parts: Sequence["Masks"]) -> "Masks":
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def __getitem__(self, points: np.ndarray) -> "Masks":
        return Masks(self.target[points], self.instance[points], self.weight[points])

    def __setitem__(self, points: np.ndarray, other: "Masks") -> None:
        self.target[points], self.instance[points] = other.target, other.instance
        self.weight[points] = other.weight
