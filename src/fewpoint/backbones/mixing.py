"""The backbone that learns objects: moment features, neighbour mixing, and affinities between nodes."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from fewpoint.core.settings import Settings
from fewpoint.data.labelled_tiles import LabelledTiles
from fewpoint.data.plan import Plan
from fewpoint.data.scene import Posterior, Scene, Tile
from fewpoint.geometry.features import feature_count, reach
from fewpoint.geometry.grid import View
from fewpoint.geometry.tiles import Box
from fewpoint.instances.click_constraints import constrain
from fewpoint.instances.connected import connected_objects
from fewpoint.instances.extent import typical_extent
from fewpoint.instances.mixing.affinities import CONTEXT, predict_graph, windows
from fewpoint.instances.mixing.training import MixingTrainer
from fewpoint.instances.partition import AffinityGraph, partition, point_ids
from fewpoint.methods.block_merging import BlockMerger
from fewpoint.networks.mixing import MixingNetwork

log = logging.getLogger(__name__)

VIEWS = (View(), View(2.2, 1.0, (3.71, 5.13, 1.77)), View(4.3, 1.0, (6.05, 2.59, 5.09)))
_NODES_PER_RADIUS, _FEWEST_PER_RADIUS = 9, 4
_POINTS_HELD = 8_000_000


def sized(scenes: Sequence[Scene], plan: Plan, settings: Settings) -> Plan:
    radius, flatten = typical_extent(scenes, plan)
    # Voxels finer than the spacing cost time, and pay only where objects are a few points across.
    finest = min(plan.spacing, max(radius / _FEWEST_PER_RADIUS, plan.spacing / 2))
    voxel = max(radius / _NODES_PER_RADIUS, finest)
    return replace(plan, object_radius=radius, node_voxel=voxel, flatten=flatten)


def build(plan: Plan) -> MixingNetwork:
    return MixingNetwork(feature_count(len(plan.channels), plan.levels), len(plan.classes))


def train(scenes: LabelledTiles, plan: Plan, settings: Settings) -> tuple[MixingNetwork, None]:
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(settings.seed)
        network = build(plan)
        MixingTrainer(network, scenes, hold(scenes, settings.seed), plan, settings).run()
    return network, None


def halo(plan: Plan) -> float:
    step = plan.coarsest_voxel
    return math.ceil((reach(plan.voxel, plan.levels) + CONTEXT * plan.node_voxel) / step) * step


def infer(network: MixingNetwork, plan: Plan, tile: Tile) -> Posterior:
    asked, target, clicks = (
        np.zeros(len(tile.xyz), bool),
        np.full(len(tile.xyz), -1),
        np.zeros(len(tile.xyz), int),
    )
    asked[tile.asked] = True
    if labels := tile.labels:
        target[labels.index] = numbers = plan.classes.numbers(labels.classes)
        if labels.instance is not None:
            clicks[labels.index] = labels.instance * plan.has_objects[numbers]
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
            classes = np.where(target[points] >= 0, target[points], graph.probabilities.argmax(1))
            ids = _objects(network, plan, graph, tile.xyz[points], classes, clicks[points])
            near = box.grown(plan.object_margin).holds(tile.xyz[points])
            merger.add(len(parts), points[near], ids[near], classes[near], core[near], clicks[points][near])
            parts.append((rows, ids[core]))
    if not plan.learns_objects:
        return Posterior(probabilities)
    objects = np.zeros(len(tile.asked), np.int64)
    for (rows, ids), final in zip(parts, merger.finish().values(), strict=True):
        objects[rows] = final[ids]
    return Posterior(probabilities, objects)


def _objects(
    network: MixingNetwork,
    plan: Plan,
    graph: AffinityGraph,
    xyz: np.ndarray,
    classes: np.ndarray,
    clicks: np.ndarray,
) -> np.ndarray:
    """Each point's object. Classes to split whose labels had no ids are split by connectivity."""
    small, clicked = network.small.cpu().numpy(), clicks > 0
    ids = partition(graph, small, float(network.cohesion))
    if clicked.any():
        clicks = np.searchsorted(np.unique(np.r_[0, clicks]), clicks)
        ids = constrain(graph, ids, clicks)
    ids = np.where(clicked, clicks, point_ids(graph, ids) * (small > 0)[classes])
    pieces = connected_objects(xyz, classes, plan.has_objects & (small == 0), plan)
    return np.where((pieces > 0) & ~clicked, pieces + ids.max(), ids)


def hold(scenes: Sequence[Scene], seed: int) -> list[Scene]:
    """The scenes in memory. Of too many, a random choice that still has every class."""
    held: dict[int, Scene] = {}
    seen: set[int] = set()
    for number in np.random.default_rng(seed).permutation(len(scenes)).tolist():
        scene = scenes[number]
        classes = set(np.unique(scene.target).tolist())
        if sum(len(each.xyz) for each in held.values()) < _POINTS_HELD or classes - seen:
            held[number], seen = scene, seen | classes
    if len(held) < len(scenes):
        log.info(
            "Training on %d of the %d labelled tiles, chosen at random, to bound memory.",
            len(held),
            len(scenes),
        )
    return [held[number] for number in sorted(held)]
