"""What the backbones learn from and predict: points in memory, in the model's frame."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fewpoint.core.labels import ScanLabels


@dataclass(frozen=True, eq=False)
class Scene:
    """A room, a sweep or a piece of a scan, with its labels and all the context that they need.

    Attributes:
        xyz: (N, 3) float64 and finite, in the model's units, measured from the scan's grid anchor.
        channels: (N, C) float32, normalised as the plan says. C may be 0.
        target: (N,) int64 class numbers from 0, with -1 for unlabelled.
        instance: (N,) int64 object ids, with 0 for no object or unlabelled; None without object labels.
        core: (N,) bool, the points whose context is whole; None if all are.
        keys: (N,) each point's place in its scan or survey; None if that is its place here.
        scan: The number of that scan or survey.
    """

    xyz: np.ndarray
    channels: np.ndarray
    target: np.ndarray
    instance: np.ndarray | None = None
    core: np.ndarray | None = None
    keys: np.ndarray | None = None
    scan: int = 0


@dataclass(frozen=True, eq=False)
class Tile:
    """A piece of a scan to predict, with the halo of context around it.

    Attributes:
        xyz: As in `Scene`.
        channels: As in `Scene`.
        asked: (M,) int64, ascending: the points to predict.
        keys: As in `Scene`.
        labels: The user's own, by their places in `xyz`, when the scan is the one that was trained on.
        at_home: Whether the scan has the points of the one that was trained on.
    """

    xyz: np.ndarray
    channels: np.ndarray
    asked: np.ndarray
    keys: np.ndarray | None = None
    labels: ScanLabels | None = None
    at_home: bool = False


class Objects(NamedTuple):
    """For N points, (N,) int64 ids with 0 for none, and the (N,) float32 confidence in each one's outline."""

    ids: np.ndarray
    confidence: np.ndarray


class Posterior(NamedTuple):
    """What a network makes of a tile's asked points, before labels and the user's rules overrule it.

    Attributes:
        probabilities: (M, classes) float32.
        objects: (M,) int64 ids that count within the tile, with 0 for none, if the network gives them.
        separate: Otherwise, what finds the objects once the (M,) class numbers are settled.
    """

    probabilities: np.ndarray
    objects: np.ndarray | None = None
    separate: Callable[[np.ndarray], Objects] | None = None
