"""What the default network knows of a point: its moment features, followed by the encoder's code."""

import numpy as np
import torch
from torch import nn

from fewpoint.geometry.features import Pyramid, feature_count
from fewpoint.geometry.grid import View
from fewpoint.geometry.voxel_graph import asked_nodes
from fewpoint.networks.encoder import CODE, POINT_WIDTH, Encoded, Encoder, graph_of
from fewpoint.pipeline.devices import to_device
from fewpoint.pipeline.plan import Plan
from fewpoint.pipeline.scene import Tile


def row_width(plan: Plan, *, encoded: bool) -> int:
    return feature_count(len(plan.channels), plan.levels) + CODE * encoded


def encoder_of(network: nn.Module) -> Encoder | None:
    return network.encoder if isinstance(network, Encoded) else None


class Description:
    """The rows of a tile's asked points in one view, to be read a few at a time."""

    def __init__(self, tile: Tile, plan: Plan, view: View, encoder: Encoder | None) -> None:
        self._pyramid = Pyramid(tile.xyz, tile.channels, tile.asked, plan.voxel, plan.levels, view)
        self._encoder, self._width = encoder, row_width(plan, encoded=encoder is not None)
        if encoder:
            device = encoder.out.weight.device
            self._nodes = torch.from_numpy(asked_nodes(self._pyramid)).to(device)
            graph = to_device(graph_of(self._pyramid), device)
            self._pyramid.whole_levels.clear()  # makes room for the mixing
            with torch.inference_mode():
                self._context = encoder.context(graph)

    def rows(self, part: slice = slice(None)) -> np.ndarray:
        """(M, `row_width`) float32, for this part of the asked points."""
        rows = self._pyramid.rows(part, self._width)
        if self._encoder:
            with torch.inference_mode():
                table, context = torch.from_numpy(rows), self._context.index_select(0, self._nodes[part])
                geometry = table.narrow(1, self._pyramid.channels.shape[1], POINT_WIDTH).to(context.device)
                table[:, -CODE:] = self._encoder(context, geometry)
        return rows
