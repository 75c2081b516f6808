"""What the default network knows of a point: its moment features, followed by the encoder's embedding."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from fewpoint.data.plan import Plan
from fewpoint.data.scene import Tile
from fewpoint.geometry.features import Pyramid, feature_count, reach
from fewpoint.geometry.grid import View
from fewpoint.geometry.kernels import thread_map
from fewpoint.networks.encoder import EMBEDDING, POINT_WIDTH, REACH, Encoded, Encoder
from fewpoint.networks.first_encoder import FirstEncoder
from fewpoint.networks.rowwise import CPU_ROWS
from fewpoint.training.devices import pick_device, torch_threads

AnyEncoder = Encoder | FirstEncoder
_GPU_ROWS = 131_072


def feature_width(plan: Plan) -> int:
    return feature_count(len(plan.channels), plan.levels) + EMBEDDING * plan.encoder


def halo(plan: Plan) -> float:
    """How far beyond a tile's borders its features can see."""
    return max(reach(plan.voxel, plan.levels, aligned=True), REACH * plan.voxel)


def shipped_encoder(plan: Plan, device: str) -> AnyEncoder | None:
    kind = FirstEncoder if plan.first_encoder else Encoder
    return kind.pretrained().to(pick_device(device)) if plan.encoder else None


def encoder_of(network: nn.Module) -> AnyEncoder | None:
    encoder = network.encoder if isinstance(network, Encoded) else network
    return encoder if isinstance(encoder, AnyEncoder) else None


class TileFeatures:
    """The features of a tile's asked points in one view, to be read a few at a time."""

    def __init__(self, tile: Tile, plan: Plan, view: View, encoder: AnyEncoder | None) -> None:
        self._pyramid = Pyramid(tile.xyz, tile.channels, tile.asked, plan.voxel, plan.levels, view)
        self._encoder, self._width = encoder, feature_width(plan)
        if encoder:
            with torch.inference_mode():
                self._context, self._nodes = encoder.read(self._pyramid)

    def read(self, part: slice | np.ndarray = slice(None)) -> np.ndarray:
        """(M, `feature_width`) float32, for this part of the asked points."""
        rows = self._pyramid.rows(part, self._width)
        if self._encoder:
            with torch.inference_mode():
                table, context = torch.from_numpy(rows), self._context.index_select(0, self._nodes[part])
                geometry = table.narrow(1, self._pyramid.channels.shape[1], POINT_WIDTH).to(context.device)
                table[:, -EMBEDDING:] = self._encoder(context, geometry)
        return rows

    def voxels(self) -> tuple[Tensor, np.ndarray, np.ndarray]:
        """The encoder's features of voxels; then each asked point's row of those, and its place in voxels."""
        return self._context, self._nodes.cpu().numpy(), self._pyramid.position.take(self._pyramid.asked, 0)

    def map(self, function: Callable[[np.ndarray, slice], np.ndarray]) -> np.ndarray:
        """The rows that `function` makes of each part's features. It runs on threads."""
        size = _GPU_ROWS if self._encoder and not self._context.is_cpu else CPU_ROWS
        parts = [slice(start, start + size) for start in range(0, max(len(self._pyramid.asked), 1), size)]
        with torch_threads(1):
            return np.concatenate(thread_map(lambda part: function(self.read(part), part), parts))
