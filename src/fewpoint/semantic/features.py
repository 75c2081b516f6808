"""What the default network knows of a point: its moment features, followed by the encoder's embedding."""

import numpy as np
import torch
from torch import nn

from fewpoint.data.plan import Plan
from fewpoint.data.scene import Tile
from fewpoint.geometry.features import Pyramid, feature_count, reach
from fewpoint.geometry.grid import View
from fewpoint.geometry.voxel_graph import asked_nodes
from fewpoint.networks.encoder import EMBEDDING, POINT_WIDTH, REACH, Encoded, Encoder, graph_of
from fewpoint.training.devices import pick_device, to_device


def feature_width(plan: Plan) -> int:
    return feature_count(len(plan.channels), plan.levels) + EMBEDDING * plan.encoder


def halo(plan: Plan) -> float:
    """How far beyond a tile's borders its features can see."""
    return max(reach(plan.voxel, plan.levels, aligned=True), REACH * plan.voxel)


def shipped_encoder(plan: Plan, device: str) -> Encoder | None:
    return Encoder.pretrained().to(pick_device(device)) if plan.encoder else None


def encoder_of(network: nn.Module) -> Encoder | None:
    return network.encoder if isinstance(network, Encoded) else None


class TileFeatures:
    """The features of a tile's asked points in one view, to be read a few at a time."""

    def __init__(self, tile: Tile, plan: Plan, view: View, encoder: Encoder | None) -> None:
        self._pyramid = Pyramid(tile.xyz, tile.channels, tile.asked, plan.voxel, plan.levels, view)
        self._encoder, self._width = encoder, feature_width(plan)
        if encoder:
            device = encoder.out.weight.device
            self._nodes = torch.from_numpy(asked_nodes(self._pyramid)).to(device)
            graph = to_device(graph_of(self._pyramid), device)
            self._pyramid.whole_levels.clear()  # makes room for the mixing
            with torch.inference_mode():
                self._context = encoder.context(graph)

    def read(self, part: slice = slice(None)) -> np.ndarray:
        """(M, `feature_width`) float32, for this part of the asked points."""
        rows = self._pyramid.rows(part, self._width)
        if self._encoder:
            with torch.inference_mode():
                table, context = torch.from_numpy(rows), self._context.index_select(0, self._nodes[part])
                geometry = table.narrow(1, self._pyramid.channels.shape[1], POINT_WIDTH).to(context.device)
                table[:, -EMBEDDING:] = self._encoder(context, geometry)
        return rows
