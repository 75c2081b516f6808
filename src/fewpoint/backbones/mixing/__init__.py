"""What the object models of format 2 need to predict. No new model is trained with this backbone."""

import math

import numpy as np

from fewpoint.backbones.mixing.affinities import CONTEXT, predict_graph, windows
from fewpoint.backbones.mixing.network import MixingNetwork
from fewpoint.backbones.mixing.partition import AffinityGraph, partition, point_ids
from fewpoint.data.plan import Plan
from fewpoint.data.scene import Posterior, Tile
from fewpoint.geometry.features import feature_count, reach
from fewpoint.geometry.grid import View
from fewpoint.geometry.tiles import Box
from fewpoint.instances.connected import connected_objects
from fewpoint.methods.block_merging import BlockMerger

VIEWS = (View(), View(2.2, 1.0, (3.71, 5.13, 1.77)), View(4.3, 1.0, (6.05, 2.59, 5.09)))


def build(plan: Plan) -> MixingNetwork:
    return MixingNetwork(feature_count(len(plan.channels), plan.levels), len(plan.classes))


def halo(plan: Plan) -> float:
    step = plan.coarsest_voxel
    return math.ceil((reach(plan.voxel, plan.levels) + CONTEXT * plan.node_voxel) / step) * step


def infer(network: MixingNetwork, plan: Plan, tile: Tile) -> Posterior:
    asked = np.zeros(len(tile.xyz), bool)
    asked[tile.asked] = True
    probabilities = np.zeros((len(tile.asked), len(plan.classes)), np.float32)
    merger = BlockMerger()
    parts: list[tuple[np.ndarray, np.ndarray]] = []
    for box, points in windows(tile.xyz, Box.around(tile.xyz[tile.asked], plan.voxel), plan):
        core = box.holds(tile.xyz[points]) & asked[points]
        if not core.any():
            continue
        graph = predict_graph(network, plan, tile, points, VIEWS)
        rows = np.searchsorted(tile.asked, points[core])
        probabilities[rows] = graph.probabilities[core]
        if plan.learns_objects:
            classes = graph.probabilities.argmax(1)
            ids = _objects(network, plan, graph, tile.xyz[points], classes)
            near = box.grown(plan.object_margin).holds(tile.xyz[points])
            merger.add(len(parts), points[near], ids[near], classes[near], core[near])
            parts.append((rows, ids[core]))
    if not plan.learns_objects:
        return Posterior(probabilities)
    objects = np.zeros(len(tile.asked), np.int64)
    for (rows, ids), final in zip(parts, merger.finish().values(), strict=True):
        objects[rows] = final[ids]
    return Posterior(probabilities, objects)


def _objects(
    network: MixingNetwork, plan: Plan, graph: AffinityGraph, xyz: np.ndarray, classes: np.ndarray
) -> np.ndarray:
    """Each point's object. Classes to split whose labels had no ids are split by connectivity."""
    small = network.small.cpu().numpy()
    ids = point_ids(graph, partition(graph, small, float(network.cohesion))) * (small > 0)[classes]
    pieces = connected_objects(xyz, classes, plan.has_objects & (small == 0), plan)
    return np.where(pieces > 0, pieces + ids.max(), ids)
