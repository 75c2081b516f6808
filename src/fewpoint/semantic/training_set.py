"""What the default classifier learns from: features at the labels, and at points drawn evenly."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from fewpoint.core import progress
from fewpoint.core.classes import ClassTable
from fewpoint.core.labels import ScanLabels
from fewpoint.core.settings import Settings
from fewpoint.data.subsets import sample_index
from fewpoint.data.tiling import TiledScene
from fewpoint.geometry.kernels import thread_count, thread_map
from fewpoint.methods.lads import label_aware_sample
from fewpoint.networks.encoder import Encoder
from fewpoint.networks.moments import MomentBackbone
from fewpoint.semantic.feature_cache import FeatureCache
from fewpoint.semantic.features import AnyEncoder
from fewpoint.semantic.knowledge import Knowledge
from fewpoint.semantic.label_weights import balanced, density_weights, thinned
from fewpoint.semantic.projection import drift_between, fit_projection
from fewpoint.semantic.pseudo_labels import PseudoLabeller
from fewpoint.training.devices import torch_threads

UNLABELLED, MOST_TILES = 3000, 8
"""The points that are drawn evenly, and the tiles that they come from at most."""
MOST_LABELS = 24_000
"""Of more, only a sample gets features."""
VIEWS, MOST_POINTS = 4, 16_000_000
"""Several scans get this many views each, or as many as fit in this many points."""
_SCAN_GAP = 4096  # voxels


@dataclass(frozen=True, eq=False)
class Unlabelled:
    """Points drawn evenly from the scans, and all that follows from them alone.

    Attributes:
        keys: (U,) each one's place in its scan.
        features: (U, F).
        projection: From features to embeddings.
        embeddings: (U, WIDTH).
        positions: (U, 3) float64, in voxels. Separate scans lie one above another.
        knowledge: What the encoder makes of them, if there is one.
    """

    keys: np.ndarray
    features: Tensor
    projection: MomentBackbone
    embeddings: Tensor
    positions: Tensor
    labeller: PseudoLabeller
    knowledge: Knowledge | None

    @classmethod
    def of(
        cls,
        keys: np.ndarray,
        projection: MomentBackbone,
        features: np.ndarray,
        positions: np.ndarray,
        knowledge: Knowledge | None,
    ) -> "Unlabelled":
        points = projection(torch.from_numpy(features)), torch.from_numpy(positions)
        return cls(keys, torch.from_numpy(features), projection, *points, PseudoLabeller(*points), knowledge)


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """The labelled points, with the unlabelled ones.

    Attributes:
        features: (M, F).
        positions: As in `Unlabelled`.
        target: (M,) int64 class numbers.
        stands_for: (M,) how many labels each row was drawn from.
        weight: (M,) p/p', which is 1 for a lone click.
        keys: (M,) each row's place in its scan.
        one_scene: Whether they all come from one scan or survey.
        views: How many rows each label has.
    """

    features: Tensor
    positions: Tensor
    target: np.ndarray
    stands_for: np.ndarray
    weight: np.ndarray
    keys: np.ndarray
    unlabelled: Unlabelled
    one_scene: bool
    views: int = 1


class _Seen(NamedTuple):
    """The rows of one view of one scan: its labels, and then its share of the unlabelled points."""

    features: np.ndarray
    positions: np.ndarray
    target: np.ndarray
    stands_for: np.ndarray
    weight: np.ndarray
    keys: np.ndarray
    scan: np.ndarray
    sample_keys: np.ndarray
    sample: np.ndarray
    sample_positions: np.ndarray


class TrainingScans:
    """Makes a training set for any labels on these scans. The first call does most of the work.

    Args:
        views: For each scan, its features in one view or more.
    """

    def __init__(self, views: Sequence[Sequence[FeatureCache]], settings: Settings) -> None:
        self._views, self._settings, self.encoder = views, settings, views[0][0].encoder
        self._unlabelled: Unlabelled | None = None

    @classmethod
    def of(
        cls, scenes: Sequence[TiledScene], encoder: AnyEncoder | None, settings: Settings
    ) -> "TrainingScans":
        """Several scans are each seen in random views, since their model is meant for others still."""
        if len(scenes) == 1:
            return cls([[FeatureCache(scenes[0], encoder)]], settings)
        points = sum(int(scene.store.firsts[-1]) for scene in scenes)
        count, rng = np.clip(MOST_POINTS // points, 1, VIEWS), np.random.default_rng(settings.seed)
        return cls(
            [[FeatureCache(scene, encoder, each) for each in rng.spawn(count)] for scene in scenes], settings
        )

    def training_set(self, labels: Iterable[ScanLabels], classes: ClassTable) -> TrainingSet:
        """`labels` has an entry for each scan, of usable points only."""
        seen: list[_Seen] = []
        for scan, (views, own) in enumerate(zip(self._views, labels, strict=True)):
            look = partial(self._look, own.index, classes.numbers(own.classes), scan)
            with torch_threads(1 if len(views) > 1 else thread_count()):
                seen += thread_map(look, range(len(views)))
            progress.report("Describing", scan + 1, len(self._views))
        rows = _Seen(*map(np.concatenate, zip(*seen, strict=True)))
        if self._unlabelled is None:
            drift = drift_between(rows.features, rows.target, rows.scan, len(self._views[0]))
            plan, encoder, sample = self._views[0][0].scene.plan, self.encoder, torch.from_numpy(rows.sample)
            projection = fit_projection(rows.sample, plan, drift)
            knowledge = Knowledge(encoder, plan, sample) if isinstance(encoder, Encoder) else None
            self._unlabelled = Unlabelled.of(
                rows.sample_keys, projection, rows.sample, rows.sample_positions, knowledge
            )
        return TrainingSet(
            torch.from_numpy(rows.features),
            torch.from_numpy(rows.positions),
            rows.target,
            rows.stands_for,
            rows.weight,
            rows.keys,
            self._unlabelled,
            one_scene=len(self._views) == 1,
            views=len(self._views[0]),
        )

    def _look(self, keys: np.ndarray, target: np.ndarray, scan: int, view: int) -> _Seen:
        cache, views = self._views[scan][view], len(self._views[scan])
        shares, lift = views * len(self._views), [0, 0, scan * _SCAN_GAP]
        rng, others = (np.random.default_rng([self._settings.seed, scan, view, k]) for k in (0, 1))
        rows, stands_for = _sample_labels(target, MOST_LABELS // shares + 1, rng)
        keys, target = keys[rows], target[rows]
        sample = keys[:0] if self._unlabelled else _sample_points(cache.scene, shares, others)
        (features, sampled), (positions, places) = (
            np.split(each, [len(keys)]) for each in cache.read(np.r_[keys, sample])
        )
        rows = np.arange(len(keys))
        if self._settings.lads and len(keys):
            rows = _one_to_a_voxel(positions, target, rng)
        weight = density_weights(positions[rows], target[rows], stands_for[rows]) / views
        labelled = features[rows], positions[rows] + lift, target[rows], stands_for[rows], weight, keys[rows]
        return _Seen(*labelled, np.full(len(rows), scan), sample, sampled, places + lift)


def _sample_labels(target: np.ndarray, most: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """At most `most` rows, of which rare classes get more than their share, and how many each stands for."""
    if len(target) <= most:
        return np.arange(len(target)), np.ones(len(target))
    favour = balanced(np.ones(len(target)), target, 0.75)
    rows, weights = thinned(favour, most, rng)
    return rows, weights / favour[rows]


def _one_to_a_voxel(positions: np.ndarray, target: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """LaDS, class by class, so that a click is not lost to one of another class beside it."""
    rows = (np.flatnonzero(target == number) for number in np.unique(target))
    kept = [own[label_aware_sample(positions[own], np.ones(len(own), bool), 1.0, rng=rng)] for own in rows]
    return np.sort(np.concatenate(kept))


def _sample_points(scene: TiledScene, shares: int, rng: np.random.Generator) -> np.ndarray:
    """The keys of one share of the unlabelled points, from tiles that are spread over it."""
    boxes = scene.tiles()
    count = min(len(boxes), max(1, MOST_TILES // shares))
    chosen = ((np.arange(count) + rng.random()) * len(boxes) / count).astype(int)
    keys = np.sort(np.concatenate([scene.load(boxes[number])[2] for number in chosen]))
    return keys[sample_index(len(keys), UNLABELLED // shares + 1, rng)]
