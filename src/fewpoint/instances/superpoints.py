"""Superpoints: small groups of voxels that surely lie on one object. They depend on no label."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from fewpoint.geometry.graphs import edges_of, means
from fewpoint.geometry.kernels import kernel
from fewpoint.geometry.neighbours import PointTree
from fewpoint.instances.regions import Regions
from fewpoint.networks.object_heads import ObjectHeads
from fewpoint.networks.rowwise import rowwise

NEIGHBOURS = 6
LARGEST = 16
"""The most voxels in a superpoint, but for lone ones that join it."""
_BAR, _BAR_PER_DOUBLING = 0.5, 0.5  # the logit of affinity that two groups need, by the smaller one's size


class Superpoints(NamedTuple):
    """The superpoints of some points, and the (N,) superpoint of each point."""

    regions: Regions
    of: np.ndarray


@torch.no_grad()
def find_superpoints(
    heads: ObjectHeads, voxels: Tensor, voxel_of: np.ndarray, xyz: np.ndarray
) -> Superpoints:
    """Group voxels along their strongest affinities. Each is paired with its nearest, however far they are.

    Args:
        heads: The encoder's.
        voxels: (V, width), its features.
        voxel_of: (N,) each point's row of those. Every row has a point.
        xyz: (N, 3), in voxels.
    """
    position = means(voxel_of, xyz, len(voxels))
    origin = np.median(position[:: len(position) // 1000 + 1], axis=0)
    local = (position - origin).clip(-1e6, 1e6).astype(np.float32)
    nearest, squares = PointTree(local).nearest(local, NEIGHBOURS + 1)
    pairs = edges_of(nearest.astype(np.int64))
    table = rowwise(lambda rows: heads.table(heads(voxels[rows]), torch.from_numpy(local[rows])), voxels)
    ends = torch.from_numpy(pairs).to(voxels.device)
    logits = rowwise(lambda rows: heads.compared(table, ends[rows]), ends).cpu().numpy()
    group = np.unique(_grouped(len(local), pairs, logits, np.argsort(-logits)), return_inverse=True)[1]
    regions = Regions.of_voxels(
        group, table.cpu().numpy(), voxels.cpu().numpy(), np.sqrt(squares[:, 4]), pairs, logits
    )
    return Superpoints(regions, group[voxel_of])


@kernel
def _grouped(count: int, pairs: np.ndarray, logits: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Each voxel's root, from Kruskal's algorithm with a bar that rises as groups grow."""
    parent, size = np.arange(count), np.ones(count)
    for pair in order:
        if logits[pair] < _BAR:
            break
        a, b = _root(parent, pairs[pair, 0]), _root(parent, pairs[pair, 1])
        smaller = min(size[a], size[b])
        fits = smaller == 1 or size[a] + size[b] <= LARGEST
        if a != b and fits and logits[pair] > _BAR + _BAR_PER_DOUBLING * np.log2(smaller):
            parent[b] = a
            size[a] += size[b]
    return np.array([_root(parent, voxel) for voxel in range(count)])


@kernel
def _root(parent: np.ndarray, node: int) -> int:
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node
