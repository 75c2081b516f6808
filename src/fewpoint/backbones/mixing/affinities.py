"""What a network sees in a scan: each point's class, and which nearby nodes belong together."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import torch

from fewpoint.backbones.mixing.hierarchy import node_pairs, pair_geometry
from fewpoint.backbones.mixing.network import MixingNetwork
from fewpoint.backbones.mixing.nodes import make_nodes, pick_nodes
from fewpoint.backbones.mixing.partition import AffinityGraph
from fewpoint.data.plan import Plan
from fewpoint.data.scene import Tile
from fewpoint.geometry.grid import View
from fewpoint.geometry.tiles import Box, split
from fewpoint.training.devices import to_device

CONTEXT = 64
"""How many node voxels around a node still shape its answer."""

_WINDOW_NODES = 120_000
_PAIRS_AT_ONCE = 8192


def windows(xyz: np.ndarray, wanted: Box, plan: Plan) -> Iterator[tuple[Box, np.ndarray]]:
    """Parts of `wanted` that fit in memory, each with the points in it and in its context."""
    voxel, inside = plan.node_voxel, xyz[wanted.holds(xyz)]
    nodes = inside[pick_nodes(inside, plan, View())[0]] if len(inside) > _WINDOW_NODES else inside
    for box in split(nodes[:, :2], math.ceil(len(nodes) / _WINDOW_NODES), CONTEXT * voxel, wanted):
        yield box, np.flatnonzero(box.grown(CONTEXT * voxel).holds(xyz))


@torch.no_grad()
def predict_graph(
    network: MixingNetwork, plan: Plan, scan: Tile, points: np.ndarray, views: Sequence[View]
) -> AffinityGraph:
    """The mean over `views` for these points. The first gives the pairs; each has nodes of its own."""
    device, xyz = network.cohesion.device, scan.xyz[points]
    probabilities = np.zeros((len(points), len(plan.classes)), np.float32)
    for number, view in enumerate(views):
        kept, node_of = pick_nodes(xyz, plan, view)
        nodes = make_nodes(scan.xyz, scan.channels, points[kept], plan, view)
        inputs = nodes.inputs(plan)
        if not number:
            position, pairs = nodes.hierarchy[0].position, node_pairs(nodes.hierarchy)
            cues = torch.from_numpy(
                pair_geometry(position, inputs.levels[0].shape.numpy(), nodes.channels, pairs)
            )
            affinity = np.zeros(len(pairs), np.float32)
            graph = AffinityGraph(probabilities, kept, node_of, position, pairs, affinity)
        features, levels, embedded = to_device(inputs, device)
        outputs = network(features, levels, position=embedded)
        probabilities += outputs.logits.softmax(1).cpu().numpy()[node_of] / len(views)
        encoded, ends = network.affinity.encode(outputs), torch.from_numpy(node_of[graph.points][pairs])
        for start in range(0, len(pairs), _PAIRS_AT_ONCE):
            part = slice(start, start + _PAIRS_AT_ONCE)
            logits = network.affinity(encoded, ends[part].to(device), cues[part].to(device))
            affinity[part] += logits.sigmoid().cpu().numpy() / len(views)
    return graph
