"""Classifying with no labels: the encoder's own kinds, summed into the built-in classes."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from fewpoint.core.built_in import COUNTERPARTS, INDOORS, OUTDOORS, VEGETATION_BANDS, BuiltIn
from fewpoint.core.classes import ClassTable
from fewpoint.core.errors import FewpointError
from fewpoint.core.kinds import BUILT_IN
from fewpoint.core.settings import Settings
from fewpoint.data.measuring import measure
from fewpoint.data.plan import Plan
from fewpoint.data.scene import Posterior, Tile
from fewpoint.data.spacing import spacing_of
from fewpoint.data.store import PointStore
from fewpoint.data.survey import check_survey
from fewpoint.data.tiling import TiledScene
from fewpoint.geometry.features import LEVELS
from fewpoint.geometry.grid import View
from fewpoint.geometry.tiles import Box
from fewpoint.instances.tile_objects import separator
from fewpoint.io import Scan
from fewpoint.networks.encoder import EMBEDDING, Encoder, height_of
from fewpoint.semantic import features

ODDS = {BuiltIn.GROUND: 3.0}
"""Pretraining draws voxels, not points, and favours rare kinds. So it sees too little of the ground."""
_VOTERS, _POLL_REACH = 2000, 100  # the second in voxels


def build(plan: Plan) -> nn.Module:
    return Encoder()


def halo(plan: Plan) -> float:
    return features.halo(plan)


def infer(network: nn.Module, plan: Plan, tile: Tile) -> Posterior:
    assert isinstance(network, Encoder)
    members, bands = _members(plan.classes), torch.tensor(VEGETATION_BANDS) / plan.voxel_metres

    def classify(rows: np.ndarray, _: slice) -> np.ndarray:
        embedding = torch.from_numpy(rows[:, -EMBEDDING:])
        chances = network.kinds(embedding) @ members + 1e-12
        chances /= chances.sum(1, keepdim=True)
        if BuiltIn.HIGH_VEGETATION in plan.classes:
            first = list(plan.classes).index(BuiltIn.LOW_VEGETATION)
            band = torch.bucketize(height_of(embedding), bands)
            chances[:, first : first + 3] = torch.eye(3)[band] * chances[:, first + 2, None]
        return chances.numpy()

    table = features.TileFeatures(tile, plan, View(), network)
    return Posterior(table.map(classify), separate=separator(network, plan, tile, table))


def planned(encoder: Encoder, store: PointStore, measured: Plan) -> Plan:
    """The plan with the classes of the scan's setting, by a vote of some points about its middle."""
    plan = replace(measured, channels=(), landmarks=(), backbone="built-in", encoder=True, classes=OUTDOORS)
    if not len(store.sample):
        return plan
    scene = TiledScene(store, plan)
    sample = scene.place(store.sample)
    middle = sample[np.abs(sample - np.median(sample, axis=0)).sum(1).argmin()]
    xyz, channels, _ = scene.load(Box.around(middle[None], _POLL_REACH * plan.voxel))
    tile = Tile(xyz, channels, np.arange(0, len(xyz), len(xyz) // _VOTERS + 1))
    embedding = torch.from_numpy(features.TileFeatures(tile, plan, View(), encoder).read()[:, -EMBEDDING:])
    votes = encoder.kinds(embedding).sum(0).numpy()
    indoors, outdoors = (votes @ np.isin(BUILT_IN, list(table)) for table in (INDOORS, OUTDOORS))
    return replace(plan, classes=INDOORS) if indoors > outdoors else plan


def open_scene(
    encoder: Encoder,
    scans: Sequence[Scan],
    *,
    keep_classes: bool,
    on_error: Callable[[Scan, FewpointError], None],
) -> TiledScene:
    """Read one scan, or the tiles of one survey, and give it a plan of its own."""
    store = PointStore(scans, [], keep_classes=keep_classes, on_error=on_error)
    check_survey(store)
    sized = spacing_of(store, seeds=2) is not None
    measured = measure([store], Settings()) if sized else Plan(spacing=1, voxel=1, levels=LEVELS)
    return TiledScene(store, planned(encoder, store, measured))


def _members(classes: ClassTable) -> Tensor:
    """(kinds, classes), how much each kind counts toward each class."""
    members = torch.zeros(len(BUILT_IN), len(classes))
    for kind, own in enumerate(BUILT_IN.tolist()):
        code = own if own in classes else COUNTERPARTS.get(own, BuiltIn.OTHER)
        members[kind, list(classes).index(code)] = ODDS.get(own, 1)
    return members
