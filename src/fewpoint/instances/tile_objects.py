"""The objects of a tile, from an encoder, the tile's classes and its labels."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import zip_longest

import numpy as np
from torch import nn

from fewpoint.data.plan import Plan
from fewpoint.data.scene import Objects, Tile
from fewpoint.geometry.grid import View
from fewpoint.instances.separation import separate
from fewpoint.instances.superpoints import Superpoints, find_superpoints
from fewpoint.networks.encoder import Encoded, Encoder
from fewpoint.semantic.features import TileFeatures


class TileObjects:
    """Finds its superpoints when first called, and keeps them, since no label changes them.

    Args:
        network: A model's, or an encoder alone.
        features: The tile's own, if they are at hand.
    """

    def __init__(self, network: nn.Module, features: TileFeatures | None = None) -> None:
        encoder = (network.object_encoder or network.encoder) if isinstance(network, Encoded) else network
        assert isinstance(encoder, Encoder)
        self.encoder, self._features = encoder, features
        self._superpoints: Superpoints | None = None

    def __call__(self, plan: Plan, tile: Tile, classes: np.ndarray) -> Objects:
        """For the asked points, which have these class numbers."""
        voxel, clicks = plan.object_voxel or plan.voxel, np.zeros(len(classes), np.int64)
        if not plan.has_objects[classes].any():
            return Objects(clicks, np.zeros(len(classes), np.float32))
        if self._superpoints is None:
            features, self._features = self._features, None
            if features is None or plan.has_object_encoder:
                bare = replace(tile, channels=tile.channels[:, :0])
                features = TileFeatures(bare, replace(plan, voxel=voxel), View(), self.encoder)
            self._superpoints = find_superpoints(self.encoder.objects, *features.voxels())
            del features
        if tile.labels is not None and (labels := tile.labels.among(tile.asked)).instance is not None:
            clicks[labels.index] = labels.instance
        numbers = plan.classes.numbers(np.array(plan.object_classes)).tolist()
        radii = {n: radius / voxel for n, radius in zip_longest(numbers, plan.marked_radii, fillvalue=0)}
        return separate(self.encoder.merging, self._superpoints, tile.xyz[tile.asked], classes, clicks, radii)


def separator(
    network: nn.Module, plan: Plan, tile: Tile, features: TileFeatures
) -> Callable[[np.ndarray], Objects] | None:
    """`Posterior.separate`, for a tile that is seen once."""
    return partial(TileObjects(network, features), plan, tile) if plan.rates_objects else None
