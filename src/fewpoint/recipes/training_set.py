"""A fold's training scenes, loaded when they are needed and stripped to their sparse labels."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fewpoint.core import progress
from fewpoint.core.errors import FewpointError
from fewpoint.core.metrics import count_rows
from fewpoint.data.scene import Scene
from fewpoint.recipes.datasets.benchmark import Entry
from fewpoint.recipes.recipe import Recipe
from fewpoint.training import distributed
from fewpoint.training.crops.cutting import Blocks


@dataclass(frozen=True)
class Census:
    """What one training scene holds.

    Attributes:
        points: Raw points.
        clicks: Labelled ones.
        draws: The samples that it gives in a pass.
        objects: The class and size of each object, where the recipe needs them.
    """

    points: int
    clicks: int
    draws: int
    objects: list[tuple[int, int]]


class TrainingScenes(Sequence[Scene]):
    """A scene's clicks follow from the seed and its name, so every epoch, process and fold has the same.

    Args:
        entries: The scenes.
        recipe: Says how clicks are drawn.
        fixed: The clicked points of each scene, to take instead of drawing any.
    """

    def __init__(
        self, entries: Sequence[Entry], recipe: Recipe, fixed: Mapping[str, np.ndarray] | None
    ) -> None:
        self._entries, self._recipe, self._fixed = entries, recipe, fixed

    def __len__(self) -> int:
        return len(self._entries)

    def __getitem__(self, number: Any) -> Any:
        entry = self._entries[number]
        scene = entry.load()
        clicks = self._clicks(entry.name, scene)
        target = np.full(len(scene.target), -1, np.int8)
        target[clicks] = scene.target[clicks]
        return replace(scene, target=target)

    def _clicks(self, name: str, scene: Scene) -> np.ndarray:
        if self._fixed is None:
            rng = np.random.default_rng([self._recipe.seed, zlib.crc32(name.encode())])
            return self._recipe.labels.draw(scene.xyz, scene.target, scene.instance, rng)
        clicks = self._fixed.get(name)
        if clicks is None or ((clicks < 0) | (clicks >= len(scene.xyz))).any():
            raise FewpointError(
                f"{self._recipe.label_file} has no clicks that fit {name}. Use this data set's own file."
            )
        return clicks

    def census(self, task: str) -> list[Census]:
        """Read every scene, so that a damaged one is found before training. Processes share the work."""
        mine, counted = distributed.share(range(len(self))), {}
        for number in mine:
            counted[number] = self._count(self[number])
            progress.report(task, len(counted), len(mine))
        counted = {number: census for part in distributed.gather(counted) for number, census in part.items()}
        return [counted[number] for number in range(len(self))]

    def _count(self, scene: Scene) -> Census:
        sampling, objects = self._recipe.method.sampling, []
        if self._recipe.smallest_object and scene.instance is not None:
            sizes = count_rows(scene.target, scene.instance)
            objects = [
                (number, size) for (number, instance), size in sizes.items() if number >= 0 and instance
            ]
        draws = 1 if sampling.voxel else len(Blocks(scene.xyz, sampling))
        return Census(len(scene.xyz), int((scene.target >= 0).sum()), draws, objects)
