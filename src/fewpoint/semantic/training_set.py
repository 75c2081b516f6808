"""Features at the labels, in several views: all that the default network trains on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fewpoint.core import progress
from fewpoint.core.settings import Settings
from fewpoint.data.plan import Plan
from fewpoint.data.scene import Scene, Tile
from fewpoint.geometry.grid import View
from fewpoint.geometry.kernels import thread_map
from fewpoint.methods.lads import LabelAwareSampler
from fewpoint.networks.encoder import Encoder
from fewpoint.semantic.features import TileFeatures
from fewpoint.training.devices import torch_threads

VIEWS, ENCODED_VIEWS = 8, 4  # the embedding varies less with the grid, and costs more
MOST_POINTS = 4_000_000
"""With more points than this there are fewer views, down to two."""
UNLABELLED = 12_000
THINNING = 0.8
"""With several scenes, a view loses up to this share of its points, to show other densities."""
MOST_LABELS = 24_000  # rows in each view


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Labelled and unlabelled points, each seen in V views.

    Attributes:
        labelled: (V, M, F) float32. Where labels are many, each view holds other points.
        target: (V, M) int64 class numbers.
        xyz: (V, M, 3) positions.
        unlabelled: (V, U, F) float32, of points drawn evenly from the scans: the same points in every view.
        unlabelled_xyz: (U, 3) their positions.
        weight: (V, M) how many labels each row stands for.
        scene: (V, M) the number of each row's scene.
        keys: (V, M) each row's point.
    """

    labelled: np.ndarray
    target: np.ndarray
    xyz: np.ndarray
    unlabelled: np.ndarray
    unlabelled_xyz: np.ndarray
    weight: np.ndarray
    scene: np.ndarray
    keys: np.ndarray


def gather_training_set(
    scenes: Sequence[Scene], plan: Plan, settings: Settings, encoder: Encoder | None = None
) -> TrainingSet:
    parts, right, views = [], 0.0, 0
    most = ENCODED_VIEWS if encoder else VIEWS
    for number, scene in enumerate(scenes):
        rng = np.random.default_rng([settings.seed, number])
        views = views or int(np.clip(most * MOST_POINTS // (len(scenes) * len(scene.xyz)), 2, most))
        labels, weights = _draw_labels(scene, plan, settings, views, MOST_LABELS // len(scenes) + 1, rng)
        core = np.arange(len(scene.xyz)) if scene.core is None else np.flatnonzero(scene.core)
        sample = core[rng.integers(len(core), size=UNLABELLED // len(scenes) + 1)]
        thinning = THINNING if len(scenes) > 1 else 0.0
        jobs = [(np.r_[picks, sample], child) for picks, child in zip(labels, rng.spawn(views), strict=True)]
        with torch_threads(1):
            rows = np.stack(thread_map(partial(_view, scene, plan, encoder, thinning), jobs))
        count = labels.shape[1]
        xyz, others = scene.xyz[labels], scene.xyz[sample]
        low, high = np.quantile(others, [0.01, 0.99], axis=0)
        shift = [right, 0, 0] - low  # scenes are laid in a row, so that none is another's neighbour
        right += 2 * (high - low).max()
        parts.append(
            (
                rows[:, :count],
                scene.target[labels],
                xyz + shift,
                rows[:, count:],
                (others + shift)[None],
                weights,
                np.full(labels.shape, number),
                labels if scene.keys is None else scene.keys[labels],
            )
        )
        progress.report("Describing", number + 1, len(scenes))
    labelled, target, xyz, unlabelled, others, weight, origin, keys = (
        np.concatenate(each, 1) for each in zip(*parts, strict=True)
    )
    return TrainingSet(labelled, target, xyz, unlabelled, others[0], weight, origin, keys)


def _view(
    scene: Scene,
    plan: Plan,
    encoder: Encoder | None,
    thinning: float,
    job: tuple[np.ndarray, np.random.Generator],
) -> np.ndarray:
    (asked, rng), xyz, channels = job, scene.xyz, scene.channels
    if thinning:
        kept = rng.random(len(xyz)) >= rng.uniform(0, thinning)
        kept[asked] = True
        xyz, channels, asked = xyz[kept], channels[kept], np.cumsum(kept)[asked] - 1
    view = replace(View.random(rng), scale=1.0)  # a new scale would blur the classes that are bands of height
    return TileFeatures(Tile(xyz, channels, asked), plan, view, encoder).read()


def _draw_labels(
    scene: Scene, plan: Plan, settings: Settings, views: int, most: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """(views, M) labelled points, and how many labels each stands for.

    LaDS keeps one label to a voxel, so that a painted patch does not drown single clicks. Of more than
    `most`, rare classes are the likelier to be kept.
    """
    labelled = np.flatnonzero(scene.target >= 0)
    draws = [labelled] * views
    if settings.lads:
        sampler = LabelAwareSampler(scene.xyz[labelled], np.ones(len(labelled), bool), plan.voxel)
        draws = [labelled[sampler.draw(rng=rng)] for _ in range(views)]
    if len(draws[0]) <= most:
        return np.stack(draws), np.ones((views, len(draws[0])))
    kept, weights = [], []
    for draw in draws:
        target = scene.target[draw]
        counts = np.bincount(target)
        picks = np.argpartition(rng.standard_exponential(len(draw)) * counts[target] ** 0.75, most)[:most]
        kept.append(draw[picks])
        weights.append(counts[target[picks]] / np.bincount(target[picks])[target[picks]])
    return np.stack(kept), np.stack(weights)
