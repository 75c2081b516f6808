"""Features computed once for each point, so that classifying it after a new click takes a moment."""

from dataclasses import replace
from threading import Lock

import numpy as np

from fewpoint.core.spill import Shelf, Spill
from fewpoint.data.scene import Tile
from fewpoint.data.subsets import is_among, tiles_around
from fewpoint.data.tiling import TiledScene
from fewpoint.geometry.grid import View
from fewpoint.geometry.kernels import thread_map
from fewpoint.networks.rowwise import CPU_ROWS
from fewpoint.semantic.classifying import Classifier
from fewpoint.semantic.features import AnyEncoder, TileFeatures, feature_width, halo
from fewpoint.training.devices import torch_threads

THINNING = 0.8
"""A random view loses up to this share of its points, to show other densities."""
_FEW_ROWS = 64  # of a block, which are quicker to read one by one


class FeatureCache:
    """The features and positions of the points that were asked about so far. They wait in a temporary file.

    Points are named by their keys in the scene. One that is withheld or has no position has no features.
    Positions are in voxels. With `rng`, each tile is seen in a random view.
    """

    def __init__(
        self, scene: TiledScene, encoder: AnyEncoder | None, rng: np.random.Generator | None = None
    ) -> None:
        self.scene, self.encoder, self._width = scene, encoder, feature_width(scene.plan)
        self._spill, self._lock, self._rng = Spill(), Lock(), rng
        self._blocks: list[tuple[Shelf, Shelf]] = []
        self._embedded: dict[int, Shelf] = {}
        self._embedder: object = None
        self._embeddings = Spill()
        self._keys = np.zeros(0, np.int64)  # ascending
        self._slots = np.zeros(0, np.int64)  # each key's block × CPU_ROWS + its row there, or -1

    def usable(self, keys: np.ndarray) -> np.ndarray:
        """Those of the keys that have features, which are computed now if they are new."""
        return keys[self.is_usable(keys)]

    def is_usable(self, keys: np.ndarray) -> np.ndarray:
        return self._find(keys) >= 0

    def read(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The (M, F) features and (M, 3) positions of these usable points."""
        slots = self._find(keys)
        features, positions = np.empty((len(keys), self._width), np.float32), np.empty((len(keys), 3))
        for part in _by_block(slots):
            shelves, rows = self._blocks[slots[part[0]] // CPU_ROWS], slots[part] % CPU_ROWS
            features[part], positions[part] = (
                _rows(self._spill, shelves[0], self._width, rows),
                _rows(self._spill, shelves[1], 3, rows),
            )
        return features, positions

    def classify(self, classifier: Classifier, keys: np.ndarray) -> np.ndarray:
        """(M, classes) probabilities for these usable points, of which there is at least one.

        Embeddings are kept, for as long as the classifiers share their embedder.
        """
        slots, at_home = self._find(keys), self.scene.at_home
        if classifier.embedder != self._embedder:
            self._embedder, self._embedded, self._embeddings = classifier.embedder, {}, Spill()

        def apply(part: np.ndarray) -> np.ndarray:
            block, rows = int(slots[part[0]] // CPU_ROWS), slots[part] % CPU_ROWS
            features, positions = self._blocks[block]
            if block not in self._embedded:
                whole = classifier.embed(self._spill.get(features).reshape(-1, self._width))
                self._embedded[block] = self._embeddings.put(whole.ravel())
            shelf = self._embedded[block]
            embeddings = _rows(self._embeddings, shelf, 3 * shelf.length // positions.length, rows)
            return classifier.probabilities(
                embeddings, _rows(self._spill, positions, 3, rows) if at_home else None
            )

        parts = _by_block(slots)
        with torch_threads(1):
            results = thread_map(apply, parts)
        out = np.empty((len(keys), *results[0].shape[1:]), results[0].dtype)
        for part, result in zip(parts, results, strict=True):
            out[part] = result
        return out

    def _find(self, keys: np.ndarray) -> np.ndarray:
        with self._lock:
            if len(self._keys) == self.scene.store.firsts[-1]:
                return self._slots[keys]
            if len(new := np.unique(keys[~is_among(keys, self._keys)])):
                every, slots = np.r_[self._keys, new], np.r_[self._slots, self._compute(new)]
                order = np.argsort(every, kind="stable")
                self._keys, self._slots = every[order], slots[order]
            return self._slots[np.searchsorted(self._keys, keys)]

    def _compute(self, keys: np.ndarray) -> np.ndarray:
        plan, slots = self.scene.plan, np.full(len(keys), -1)
        for tile, places in tiles_around(self.scene, keys, halo(plan)):
            seen, view = _at_random(tile, self._rng) if self._rng else (tile, View())
            table, positions = TileFeatures(seen, plan, view, self.encoder), tile.xyz[tile.asked] / plan.voxel
            slots[places] = len(self._blocks) * CPU_ROWS + np.arange(len(places))
            for start in range(0, len(places), CPU_ROWS):
                part = slice(start, start + CPU_ROWS)
                self._blocks.append(
                    (self._spill.put(table.read(part).ravel()), self._spill.put(positions[part].ravel()))
                )
        return slots


def _rows(spill: Spill, shelf: Shelf, width: int, rows: np.ndarray) -> np.ndarray:
    if len(rows) < _FEW_ROWS:
        parts = (shelf.part(row * width, (row + 1) * width) for row in rows.tolist())
        return spill.get(*parts).reshape(-1, width)
    whole = spill.get(shelf).reshape(-1, width)
    return whole if np.array_equal(rows, np.arange(len(whole))) else whole.take(rows, 0)


def _at_random(tile: Tile, rng: np.random.Generator) -> tuple[Tile, View]:
    kept = rng.random(len(tile.xyz)) >= rng.uniform(0, THINNING)
    kept[tile.asked] = True
    view = replace(View.random(rng), scale=1.0)  # a new scale would blur the classes that are bands of height
    return Tile(tile.xyz[kept], tile.channels[kept], np.cumsum(kept)[tile.asked] - 1), view


def _by_block(slots: np.ndarray) -> list[np.ndarray]:
    """The positions among the slots of those in each block."""
    order = np.argsort(slots, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(slots[order] // CPU_ROWS)) + 1) if len(slots) else []
