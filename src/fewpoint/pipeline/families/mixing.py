"""The family that learns objects: moment features, neighbour mixing, and affinities between nearby nodes."""

from collections.abc import Sequence

import torch

from fewpoint.core.settings import Settings
from fewpoint.geometry.features import feature_count, reach
from fewpoint.geometry.grid import View
from fewpoint.networks.mixing import MixingNetwork
from fewpoint.pipeline.families.mixing_reading import read
from fewpoint.pipeline.families.mixing_training import Course
from fewpoint.pipeline.objects.extent import typical_extent
from fewpoint.pipeline.objects.partition import partition
from fewpoint.pipeline.plan import Plan
from fewpoint.pipeline.scene import Answer, Scene, Tile

_NODES_PER_RADIUS = 9
_FINEST = 0.7
VIEWS = (View(), View(2.2, 1.0, (3.71, 5.13, 1.77)), View(4.3, 1.0, (6.05, 2.59, 5.09)))


def sizes(scenes: Sequence[Scene], plan: Plan, settings: Settings) -> dict[str, float]:
    radius, flatten = typical_extent(scenes, plan.spacing)
    voxel = max(radius / _NODES_PER_RADIUS, _FINEST * plan.spacing)
    return {"object_radius": radius, "node_voxel": voxel, "flatten": flatten}


def build(plan: Plan) -> MixingNetwork:
    return MixingNetwork(feature_count(len(plan.channels), plan.levels), len(plan.classes))


def train(scenes: Sequence[Scene], plan: Plan, settings: Settings) -> MixingNetwork:
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(settings.seed)
        network = build(plan)
        Course(network, scenes, plan, settings).run()
    return network


def halo(plan: Plan) -> float:
    return reach(plan.voxel, plan.levels) + 48 * plan.sizes["node_voxel"]


def infer(network: MixingNetwork, plan: Plan, tile: Tile) -> Answer:
    reading = read(network, plan, tile.xyz, tile.channels, VIEWS)
    size = network.object_size.cpu().numpy()
    ids = partition(reading, size)[reading.node_of] * (size > 0)[reading.probabilities.argmax(1)]
    return Answer(reading.probabilities[tile.asked], ids[tile.asked])
