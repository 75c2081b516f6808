"""The papers' own backbones, which learn from crops of raw points.

The recipes use the same parts with the published sizes. Here every size is derived from the data.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np
import torch

from fewpoint.backbones import moments
from fewpoint.core.settings import SelfPrediction, Settings
from fewpoint.data.labelled_tiles import LabelledTiles
from fewpoint.data.plan import Plan
from fewpoint.data.scene import Posterior, Scene, Tile
from fewpoint.geometry.neighbours import PointTree
from fewpoint.geometry.voxels import group_by_voxel
from fewpoint.instances.extent import typical_radius
from fewpoint.methods.lads import LabelAwareSampler
from fewpoint.networks.heads import Network
from fewpoint.networks.points import Architecture
from fewpoint.training.crops.learning import learn
from fewpoint.training.crops.method import Augmentation, CropMethod, Input, Sampling
from fewpoint.training.crops.voting import predict_crops
from fewpoint.training.optimiser import Optimisation

_FINEST, _COARSEST = 1.25, 5  # voxels, in point spacings
_VOXELS_PER_RADIUS = 4  # of a typical object, so that a crop holds several
_BALL = 2.5  # in voxels, as in PointNeXt
_EPOCHS, _CROPS_PER_EPOCH = 40, 32
_POINTS_KEPT = 16_000_000
_FRAGMENT = 30  # voxels


def sized(scenes: Sequence[Scene], plan: Plan, settings: Settings) -> Plan:
    voxel, points = _FINEST * plan.spacing, 2048 if plan.backbone == "dgcnn" else 4096
    if plan.learns_objects:
        plan = replace(plan, object_radius=typical_radius(scenes, plan))
        voxel = max(voxel, min(plan.object_radius / _VOXELS_PER_RADIUS, _COARSEST * plan.spacing))
    rng, radii = np.random.default_rng(0), []
    for number in range(0, len(scenes), len(scenes) // 4 + 1):
        xyz = scenes[number].xyz
        sampler = LabelAwareSampler(xyz, np.zeros(len(xyz), bool), voxel)
        for crop in (xyz[sampler.draw(points, rng)] for _ in range(8)):
            radii.append(np.quantile(np.linalg.norm(crop - np.median(crop, axis=0), axis=1), 0.95))
    plan = replace(
        plan,
        crop_voxel=voxel,
        crop_points=points,
        crop_radius=max(float(np.median(radii)), voxel),
        width=settings.width,
        blocks=settings.blocks or (),
    )
    _method(plan, settings)  # refuses an impossible network before the plan is shown
    return plan


def build(plan: Plan) -> Network:
    return _method(plan, Settings()).build(len(plan.channels), len(plan.classes))


def train(scenes: LabelledTiles, plan: Plan, settings: Settings) -> tuple[Network, None]:
    method = _method(plan, settings)
    labelled = moments.masks(scenes, settings)[0] if plan.learns_objects else scenes
    labels, wanted, largest = np.zeros(len(plan.classes)), [], 1
    for scene in labelled:
        target = scene.target[scene.target >= 0]
        labels += np.bincount(target, minlength=len(labels))
        wanted.append(min(len(target), len(scene.xyz) / method.sampling.points))
        largest = max(largest, len(scene.xyz))
    draws = np.ceil(np.array(wanted) * _CROPS_PER_EPOCH / sum(wanted)).astype(int).tolist()
    network = learn(
        labelled, draws, method, classes=len(labels), seed=settings.seed, keep=_POINTS_KEPT // largest,
        class_weights=torch.from_numpy((labels + 1) ** -0.5).float(), device=settings.device,
    )  # fmt: skip
    return network, None


def halo(plan: Plan) -> float:
    return plan.crop_radius


def infer(network: Network, plan: Plan, tile: Tile) -> Posterior:
    wanted = plan.has_objects
    found = predict_crops(network, _method(plan, Settings()), tile, wanted)
    if found.objects is None:
        return found
    members = wanted[found.probabilities.argmax(1)]
    objects = np.zeros(len(members), np.int64)
    if members.any():
        objects[members] = _absorb_fragments(tile.xyz[tile.asked[members]], found.objects[members], plan)
    return Posterior(found.probabilities, objects)


def _method(plan: Plan, settings: Settings) -> CropMethod:
    """The network follows from the plan alone, and `settings` say how it is trained."""
    voxel = plan.crop_voxel
    architecture = Architecture(
        backbone=cast(Any, plan.backbone),
        width=plan.width,
        blocks=plan.blocks or Architecture.blocks,
        radius=_BALL * voxel,
    )
    place: Input = "height" if architecture.is_local and not plan.learns_objects else "xyz"
    return CropMethod(
        architecture=architecture,
        sampling=Sampling(points=plan.crop_points, voxel=voxel, lads=settings.lads, centre="near-label"),
        optimisation=Optimisation(
            epochs=settings.epochs or _EPOCHS, lr=0.005, weight_decay=1e-4, warmup=0.05, clip=10
        ),
        augmentation=Augmentation(rotate=True, scale=0.1, jitter=voxel / 8),
        inputs=(place, "channels"),
        unit=plan.crop_radius / 2,
        batch=2,
        loss="mde-at" if settings.mde_at else "cross-entropy",
        self_prediction=(settings.self_prediction or SelfPrediction()) if plan.learns_objects else None,
        graph_points=1024,
    )


def _absorb_fragments(xyz: np.ndarray, ids: np.ndarray, plan: Plan) -> np.ndarray:
    """Give the points of tiny clusters, and those of none, to the nearest object."""
    order, bounds = group_by_voxel(xyz, plan.crop_voxel)
    whole = (np.bincount(ids[order[bounds[:-1]]], minlength=ids.max() + 1) >= _FRAGMENT)[ids] & (ids > 0)
    if whole.any():
        xyz, ids = xyz - np.median(xyz, axis=0), ids.copy()
        ids[~whole] = ids[whole][PointTree(xyz[whole]).nearest(xyz[~whole], 1)[0][:, 0]]
    return ids
