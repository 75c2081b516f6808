"""Features computed once for each point, so that classifying it after a new click takes a moment."""

from collections.abc import Callable
from threading import Lock

import numpy as np

from fewpoint.core.spill import Shelf, Spill
from fewpoint.data.subsets import tiles_around
from fewpoint.data.tiling import TiledScene
from fewpoint.geometry.grid import View
from fewpoint.geometry.kernels import thread_map
from fewpoint.networks.encoder import Encoder
from fewpoint.networks.rowwise import CPU_ROWS
from fewpoint.semantic.features import TileFeatures, feature_width, halo
from fewpoint.training.devices import torch_threads


class FeatureCache:
    """The features of the points that were asked about so far. They wait in a temporary file.

    Points are named by their keys in the scene. One that is withheld or has no position has no features.
    """

    def __init__(self, scene: TiledScene, encoder: Encoder | None) -> None:
        self._scene, self.encoder, self._width = scene, encoder, feature_width(scene.plan)
        self._spill, self._lock = Spill(), Lock()
        self._blocks: list[Shelf] = []
        self._keys = np.zeros(0, np.int64)  # ascending
        self._slots = np.zeros(0, np.int64)  # each key's block × CPU_ROWS + its row there, or -1

    def usable(self, keys: np.ndarray) -> np.ndarray:
        """Those of the keys that have features, which are computed now if they are new."""
        return keys[self._find(keys) >= 0]

    def map(self, function: Callable[[np.ndarray], np.ndarray], keys: np.ndarray) -> np.ndarray:
        """`function` of the (M, F) features of these usable points, applied to a few at a time."""
        slots = self._find(keys)
        order = np.argsort(slots, kind="stable")
        parts = np.split(order, np.flatnonzero(np.diff(slots[order] // CPU_ROWS)) + 1) if len(keys) else []

        def apply(part: np.ndarray) -> np.ndarray:
            features = self._spill.get(self._blocks[slots[part[0]] // CPU_ROWS]).reshape(-1, self._width)
            return function(features[slots[part] % CPU_ROWS])

        with torch_threads(1):
            results = thread_map(apply, parts) or [function(np.zeros((0, self._width), np.float32))]
        out = np.empty((len(keys), *results[0].shape[1:]), results[0].dtype)
        out[order] = np.concatenate(results)
        return out

    def _find(self, keys: np.ndarray) -> np.ndarray:
        with self._lock:
            if len(new := np.unique(keys[~np.isin(keys, self._keys)])):
                every, slots = np.r_[self._keys, new], np.r_[self._slots, self._compute(new)]
                order = np.argsort(every, kind="stable")
                self._keys, self._slots = every[order], slots[order]
            return self._slots[np.searchsorted(self._keys, keys)]

    def _compute(self, keys: np.ndarray) -> np.ndarray:
        plan, slots = self._scene.plan, np.full(len(keys), -1)
        for tile, places in tiles_around(self._scene, keys, halo(plan)):
            table = TileFeatures(tile, plan, View(), self.encoder)
            slots[places] = len(self._blocks) * CPU_ROWS + np.arange(len(places))
            for start in range(0, len(places), CPU_ROWS):
                self._blocks.append(self._spill.put(table.read(slice(start, start + CPU_ROWS)).ravel()))
        return slots
