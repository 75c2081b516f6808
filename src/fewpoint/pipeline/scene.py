"""What the backbones learn from and answer with: pieces of scans, in the model's frame."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from fewpoint.pipeline.estimate import Estimate

if TYPE_CHECKING:
    from torch import nn


@dataclass(frozen=True, eq=False)
class Scene:
    """A piece of a scan with its labels. It holds all the context that its labelled points need.

    Attributes:
        xyz: (N, 3) float64 and finite, in the model's units, measured from the scan's grid anchor.
        channels: (N, C) float32, normalised as the plan says. C may be 0.
        target: (N,) int64 class numbers from 0, with -1 for unlabelled.
        instance: (N,) int64 object ids, with 0 for no object or unlabelled; None without object labels.
        core: (N,) bool, the points whose context is whole; None if all are.
    """

    xyz: np.ndarray
    channels: np.ndarray
    target: np.ndarray
    instance: np.ndarray | None = None
    core: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Trained:
    """A trained network and, if some labels were held out to test it, how it did on them."""

    network: "nn.Module"
    estimate: Estimate | None = None


@dataclass(frozen=True, eq=False)
class Tile:
    """A piece of a scan to predict, with the halo of context around it.

    Attributes:
        xyz: As in `Scene`.
        channels: As in `Scene`.
        asked: (M,) int64, ascending: the points that need an answer.
        known: The user's own labels, when the scan is the one that was trained on: (K,) int64 positions
            in `xyz`, then their (K,) class numbers and (K,) object ids.
    """

    xyz: np.ndarray
    channels: np.ndarray
    asked: np.ndarray
    known: tuple[np.ndarray, np.ndarray, np.ndarray] | None = None


@dataclass(frozen=True, eq=False)
class Answer:
    """A network's answer for the asked points of a tile.

    Attributes:
        probabilities: (M, classes) float32.
        objects: (M,) int64 ids that count within the tile, with 0 for none; None if none were learned.
    """

    probabilities: np.ndarray
    objects: np.ndarray | None = None
