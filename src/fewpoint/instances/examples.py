"""What the encoder learns objects from: a crop of a labelled scene, with the truth at some of its points."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from fewpoint.geometry.features import LEVELS, Pyramid
from fewpoint.geometry.grid import View
from fewpoint.geometry.neighbours import PointTree
from fewpoint.geometry.voxels import one_of_each_voxel
from fewpoint.networks.encoder import POINT_WIDTH

SEEDS, COMPANIONS, AMONG = 1152, 2, 24
"""The truth is given at some points, each with companions from among its nearest, to make pairs."""


class Truth(NamedTuple):
    """At P points. Lengths are in voxels.

    Attributes:
        row: Each one's row of the finest level's neighbours.
        features: (P, POINT_WIDTH).
        target: The number of its class.
        instance: The id of its object, or 0 for stuff.
        offset: (P, 3) from it to its object's centre.
        radius: Its object's root mean square distance from there.
        pairs: (E, 2) of the points.
    """

    row: Tensor
    features: Tensor
    target: Tensor
    position: Tensor
    instance: Tensor
    offset: Tensor
    radius: Tensor
    pairs: Tensor

    @classmethod
    def of(cls, pyramid: Pyramid, target: np.ndarray, instance: np.ndarray, pairs: np.ndarray) -> "Truth":
        """At the pyramid's asked points, from the classes and objects of all its points."""
        asked, owner = pyramid.asked, np.unique(instance, return_inverse=True)[1]
        sizes = np.bincount(owner)
        centres = np.stack([np.bincount(owner, axis) / sizes for axis in pyramid.position.T], 1)
        offset = centres[owner] - pyramid.position
        radius = np.sqrt(np.bincount(owner, np.square(offset).sum(1)) / sizes)
        columns = (
            pyramid.ladder.first,
            pyramid.rows()[:, :POINT_WIDTH].copy(),
            target[asked].astype(np.int32),
            pyramid.position[asked].astype(np.float32),
            np.where(instance > 0, owner + 1, 0)[asked].astype(np.int32),
            offset[asked].astype(np.float32),
            radius[owner[asked]].astype(np.float32),
            pairs,
        )
        return cls(*map(torch.from_numpy, columns))


def pyramid_of(xyz: np.ndarray, asked: np.ndarray, voxel: float, view: View) -> Pyramid:
    return Pyramid(xyz, np.zeros((len(xyz), 0), np.float32), asked, voxel, LEVELS, view)


def crop_of(
    xyz: np.ndarray, middle: np.ndarray, voxel: float, count: int, rng: np.random.Generator
) -> np.ndarray:
    """(N,) bool, the points in an upright cylinder about `middle` with some `count` voxels of level 1."""
    nodes = xyz[one_of_each_voxel(xyz, 2 * voxel, rng)] if len(xyz) > count else xyz
    if len(nodes) <= count:
        return np.ones(len(xyz), bool)
    radius = np.partition(np.hypot(*(nodes - middle)[:, :2].T), count)[count]
    return np.hypot(*(xyz - middle)[:, :2].T) <= radius


def asked_points(
    xyz: np.ndarray, chances: np.ndarray, target: np.ndarray, instance: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Some of the points, drawn by their `chances`, and (E, 2) pairs of those.

    Places where objects of one class meet come up more often.
    """
    seeds = rng.choice(len(xyz), 3 * SEEDS, p=chances / chances.sum())
    among, xyz = min(AMONG, len(xyz)), xyz - xyz[0]
    near = PointTree(xyz).nearest(xyz[seeds], among)[0]
    near = np.take_along_axis(near, rng.integers(among, size=(len(seeds), COMPANIONS)), 1)
    groups = np.column_stack([seeds, near])
    meeting = ((target[near] == target[seeds][:, None]) & (instance[near] != instance[seeds][:, None])).any(1)
    groups = groups[np.argsort(rng.random(len(seeds)) / (1 + 3 * meeting))[:SEEDS]]
    firsts, places = np.arange(SEEDS) * (1 + COMPANIONS), xyz[groups[:, 0]]
    others = PointTree(places).nearest(places, 5)[0][np.arange(SEEDS), rng.integers(1, 5, SEEDS)]
    ends = np.column_stack([firsts[:, None] + 1 + np.arange(COMPANIONS), firsts[others]])
    pairs = np.column_stack([firsts.repeat(ends.shape[1]), ends.ravel()])
    return groups.ravel(), pairs.astype(np.int32)
