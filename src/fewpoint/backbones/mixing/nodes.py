"""The mixing network's input: one node for each voxel of a scan, with its features and its neighbours."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from fewpoint.backbones.mixing.hierarchy import Level, build_hierarchy, local_shapes
from fewpoint.data.plan import Plan
from fewpoint.geometry.features import describe
from fewpoint.geometry.grid import View, thin
from fewpoint.networks.mixing import LevelInput

LEVELS = 4
_EMBEDDED_RADIUS = 1.0  # the size that its positions alone give a typical object in the embedding space


class NodeInputs(NamedTuple):
    features: Tensor
    levels: list[LevelInput]
    position: Tensor


@dataclass(frozen=True, eq=False)
class Nodes:
    """M points of a scan, about one node voxel apart.

    Attributes:
        features: (M, F) float32 moment features, which a turn about z does not change.
        channels: (M, C) float32.
        hierarchy: Their neighbour graphs, with heights flattened as the plan says.
    """

    features: np.ndarray
    channels: np.ndarray
    hierarchy: list[Level]

    def inputs(self, plan: Plan) -> NodeInputs:
        levels = []
        for level, below in zip(self.hierarchy, [self.hierarchy[0], *self.hierarchy], strict=False):
            shapes = local_shapes(level.position, level.neighbours)
            arrays = (
                level.position / 2,
                shapes,
                level.neighbours,
                below.neighbours[level.delegate],
                level.parent,
            )
            levels.append(LevelInput(*map(torch.from_numpy, arrays)))
        scale = _EMBEDDED_RADIUS * plan.node_voxel / plan.object_radius
        return NodeInputs(
            torch.from_numpy(self.features), levels, torch.from_numpy(self.hierarchy[0].position * scale)
        )


def pick_nodes(xyz: np.ndarray, plan: Plan, view: View) -> tuple[np.ndarray, np.ndarray]:
    """The point that stands for each node voxel, and for each of the (N, 3) points its node."""
    return thin(view.place(xyz, plan.node_voxel, 1))


def make_nodes(xyz: np.ndarray, channels: np.ndarray, points: np.ndarray, plan: Plan, view: View) -> Nodes:
    """The nodes at these points, described from a pyramid over the whole of `xyz`."""
    flattened = view.place(xyz[points] * [1, 1, plan.flatten], plan.node_voxel, LEVELS)
    features = describe(xyz, channels, points, plan.voxel, plan.levels, view)
    return Nodes(features, channels[points], build_hierarchy(flattened, LEVELS))
