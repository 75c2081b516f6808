"""What a mixing network sees in a scan: each point's class, and which nearby nodes belong together."""

from collections.abc import Sequence

import numpy as np
import torch

from fewpoint.geometry.grid import View
from fewpoint.geometry.hierarchy import node_pairs, pair_geometry, thin
from fewpoint.networks.mixing import MixingNetwork
from fewpoint.pipeline.devices import to_device
from fewpoint.pipeline.families.mixing_nodes import make_nodes
from fewpoint.pipeline.objects.partition import Reading
from fewpoint.pipeline.plan import Plan

_PAIRS_AT_ONCE = 8192


@torch.no_grad()
def read(
    network: MixingNetwork, plan: Plan, xyz: np.ndarray, channels: np.ndarray, views: Sequence[View]
) -> Reading:
    """The mean over `views`. The first gives the nodes and their pairs; each of the others has its own nodes."""
    device = network.object_size.device
    probabilities = np.zeros((len(xyz), len(plan.classes)), np.float32)
    for number, view in enumerate(views):
        kept, node_of = thin(view.place(xyz, plan.sizes["node_voxel"], 1))
        (nodes,) = make_nodes(xyz, channels, [kept], plan, view)
        inputs = nodes.inputs(plan)
        if not number:
            points, owner, position = kept, node_of, nodes.hierarchy[0].position
            pairs, level = node_pairs(nodes.hierarchy)
            cues = torch.from_numpy(
                pair_geometry(position, inputs.levels[0].shape.numpy(), nodes.channels, pairs)
            )
            affinity = np.zeros(len(pairs), np.float32)
        features, levels, embedded = to_device(inputs, device)
        outputs = network(features, levels, position=embedded)
        probabilities += outputs.logits.softmax(1).cpu().numpy()[node_of] / len(views)
        encoded, ends = network.affinity.encode(outputs), torch.from_numpy(node_of[points][pairs])
        for start in range(0, len(pairs), _PAIRS_AT_ONCE):
            part = slice(start, start + _PAIRS_AT_ONCE)
            logits = network.affinity(encoded, ends[part].to(device), cues[part].to(device))
            affinity[part] += logits.sigmoid().cpu().numpy() / len(views)
    return Reading(probabilities, points, owner, position, pairs, level, affinity)
