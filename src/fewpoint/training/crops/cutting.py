"""Cutting a scene into samples: at random to train on, and so as to cover it to predict."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from fewpoint.data.scene import Scene
from fewpoint.geometry.voxels import CropIndex, group_by_voxel
from fewpoint.methods.lads import LabelAwareSampler
from fewpoint.training.crops.method import Sampling

_LEAST_IN_BLOCK = 100  # as in PointNet, emptier blocks are not trained on
_TRIES = 16
_CORE = 0.6  # the share of a crop, from its centre, that counts as covered by it


@dataclass(frozen=True, eq=False)
class Region:
    """Points whose embeddings can be clustered together.

    Attributes:
        points: (M,) positions in the scene, without repeats.
        weight: (M,) how far to trust the answers here: less towards the edge of a crop.
        samples: Positions in `points` to run the network on, which together hold all.
    """

    points: np.ndarray
    weight: np.ndarray
    samples: list[np.ndarray]


class TrainingCrops:
    """LaDS crops of a scene."""

    def __init__(self, scene: Scene, sampling: Sampling) -> None:
        assert sampling.voxel is not None
        self._target, self._sampling = scene.target, sampling
        self._sampler = LabelAwareSampler(scene.xyz, scene.target >= 0, sampling.voxel)

    def draw(self, number: int, rng: np.random.Generator) -> np.ndarray:
        """The points of a sample, in random order. Crops are all drawn alike, whatever `number`."""
        sampling = self._sampling
        for attempt in range(_TRIES):
            on_label = sampling.centre == "on-label" or attempt == _TRIES - 1
            points = self._sampler.draw(
                sampling.points, rng, label_aware=sampling.lads, labelled_centre=on_label
            )
            if sampling.centre != "near-label" or (self._target[points] >= 0).any():
                break
        return rng.permutation(points)


class Blocks:
    """Overlapping square columns of a scene, as in PointNet; with no block size, the whole scene as one."""

    def __init__(self, xyz: np.ndarray, sampling: Sampling) -> None:
        self._points = sampling.points
        if sampling.block is None:
            self._blocks = [[np.arange(len(xyz))]]
        else:
            flat = (xyz - xyz.min(0)) * [1, 1, 0]
            order, bounds = group_by_voxel(flat, sampling.stride)
            cells = np.floor(flat[order[bounds[:-1]], :2] / sampling.stride).astype(np.int64)
            span = round(sampling.block / sampling.stride)
            last_x, last_y = np.maximum(cells.max(0) - span + 1, 0)
            blocks: dict[tuple[int, int], list[np.ndarray]] = {}
            for (x, y), members in zip(cells.tolist(), np.split(order, bounds[1:-1]), strict=True):
                for corner in product(range(x - span + 1, x + 1), range(y - span + 1, y + 1)):
                    if 0 <= corner[0] <= last_x and 0 <= corner[1] <= last_y:
                        blocks.setdefault(corner, []).append(members)
            self._blocks = list(blocks.values())
        self._trained = [b for b in self._blocks if sum(map(len, b)) >= _LEAST_IN_BLOCK] or self._blocks

    def __len__(self) -> int:
        """The number of blocks to train on."""
        return len(self._trained)

    def draw(self, number: int, rng: np.random.Generator) -> np.ndarray:
        """Points of block `number` in random order, repeated if it has too few."""
        members = np.concatenate(self._trained[number % len(self)])
        return np.resize(rng.choice(members, min(self._points, len(members)), replace=False), self._points)

    def cover(self, rng: np.random.Generator) -> Iterator[Region]:
        """Every block, dealt into samples of the size that the network was trained on."""
        for block in self._blocks:
            points = np.concatenate(block)
            dealt = np.resize(rng.permutation(len(points)), (-(-len(points) // self._points), self._points))
            yield Region(points, np.ones(len(points), np.float32), list(dealt))


class VoxelCover:
    """Crops that cover the voxels of the asked points.

    Attributes:
        stand_in: (N,) for each point, the point of its voxel that the first pass predicts.
        fullest: The most points in a voxel.
    """

    def __init__(self, xyz: np.ndarray, voxel: float, asked: np.ndarray, rng: np.random.Generator) -> None:
        self._order, bounds = group_by_voxel(xyz, voxel)
        self._starts, self._counts = bounds[:-1], np.diff(bounds)
        self._first = rng.integers(self._counts)
        voxel_of = np.empty(len(xyz), np.int64)
        voxel_of[self._order] = np.repeat(np.arange(len(self._counts)), self._counts)
        self._wanted = np.flatnonzero(np.bincount(voxel_of[asked]))
        self._places = xyz[self._members(0)]
        self._index = CropIndex(self._places)
        self.stand_in, self.fullest = self._members(0)[voxel_of], int(self._counts.max())

    def _members(self, turn: int) -> np.ndarray:
        return self._order[self._starts + (self._first + turn) % self._counts]

    def cover(self, turn: int, size: int, rng: np.random.Generator) -> Iterator[Region]:
        """Crops of `size` voxels, each giving its point number `turn`, over the voxels that have so many."""
        members, todo = self._members(turn), self._wanted[self._counts[self._wanted] > turn]
        if size >= len(members):
            yield Region(members, np.ones(len(members), np.float32), [rng.permutation(len(members))])
            return
        covered = np.zeros(len(members), bool)
        for centre in rng.permutation(todo).tolist():
            if not covered[centre]:
                voxels = self._index.nearest(self._places[centre], size)
                voxels = voxels[np.argsort(np.square(self._places[voxels] - self._places[centre]).sum(1))]
                covered[voxels[: int(_CORE * size) + 1]] = True
                weight = np.linspace(1, 0, size, endpoint=False, dtype=np.float32) ** 2
                yield Region(members[voxels], weight, [rng.permutation(size)])
