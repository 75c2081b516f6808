"""From points of a scene to the tensors that a network takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from fewpoint.networks.heads import Network, Outputs
from fewpoint.networks.points import Graph
from fewpoint.training.crops.method import Augmentation, CropMethod

_FARTHEST = 100  # in units: an outlying point's features are clipped to this


@dataclass(frozen=True, eq=False)
class Inputs:
    """One or more samples laid end to end.

    Attributes:
        features: (N, F) for the backbone.
        extra: (N, E) for the heads. E may be 0.
        graph: Their geometry.
    """

    features: Tensor
    extra: Tensor
    graph: Graph

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        features, extra = torch.cat([p.features for p in parts]), torch.cat([p.extra for p in parts])
        return cls(features, extra, Graph.join([part.graph for part in parts]))

    def run(self, network: nn.Module) -> Outputs:
        extra = self.extra if self.extra.numel() else None
        return network(self.features, self.graph, extra=extra)


class SceneInputs:
    """Makes samples of one scene's (N, 3) positions and (N, C) channels."""

    def __init__(self, xyz: np.ndarray, channels: np.ndarray, method: CropMethod, network: Network) -> None:
        self._xyz, self._channels, self._method = xyz, channels, method
        self._backbone: Any = network.backbone
        self._room = (xyz.min(0), np.ptp(xyz, axis=0).clip(1e-9)) if "room" in method.inputs else (0, 1)

    def sample(self, points: np.ndarray, rng: np.random.Generator | None = None) -> Inputs:
        """The sample of these points, which come in random order. With `rng`, it is augmented."""
        method, placed = self._method, self._xyz[points]
        low, high = np.percentile(placed[:2048], [2, 98], axis=0)  # not min and max: scans have outliers
        xyz = (placed - [(low[0] + high[0]) / 2, (low[1] + high[1]) / 2, low[2]]).astype(np.float32)
        channels = self._channels[points].astype(np.float32)
        if rng is not None:
            xyz = _move(xyz, method.augmentation, rng)
            if "channels" in method.inputs:
                channels = _recolour(channels, method.augmentation, rng)

        position = (xyz / method.unit).clip(-_FARTHEST, _FARTHEST)
        columns = {"xyz": position, "height": position[:, 2:], "channels": channels}
        if "room" in method.inputs:
            columns["room"] = (placed - self._room[0]) / self._room[1]
        features = np.concatenate([columns[n] for n in method.inputs if n != "category"], 1, dtype=np.float32)
        extra = channels if "category" in method.inputs else channels[:, :0]
        return Inputs(torch.from_numpy(features), torch.from_numpy(extra), self._backbone.connect(xyz))


def _move(xyz: np.ndarray, changes: Augmentation, rng: np.random.Generator) -> np.ndarray:
    angle = rng.uniform(0, 2 * np.pi) if changes.rotate else 0
    turn = np.array([[np.cos(angle), np.sin(angle), 0], [-np.sin(angle), np.cos(angle), 0], [0, 0, 1]])
    xyz = xyz @ (turn * rng.uniform(1 - changes.scale, 1 + changes.scale)).astype(np.float32)
    if changes.jitter:
        xyz += changes.jitter * rng.standard_normal(xyz.shape, np.float32).clip(-4, 4)
    return xyz


def _recolour(channels: np.ndarray, changes: Augmentation, rng: np.random.Generator) -> np.ndarray:
    if rng.random() < changes.contrast:
        low, span = channels.min(0), np.ptp(channels, axis=0)
        stretched = np.divide(channels - low, span, out=channels.copy(), where=span > 0)
        channels = channels + rng.random() * (stretched - channels)
    return channels * (rng.random() >= changes.colour_drop)
