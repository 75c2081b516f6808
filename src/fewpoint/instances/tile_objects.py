"""The objects of a tile, from an encoder, the tile's classes and its labels."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import zip_longest

import numpy as np
import torch
from torch import nn

from fewpoint.core.built_in import BuiltIn
from fewpoint.core.kinds import BUILT_IN
from fewpoint.data.plan import Plan
from fewpoint.data.scene import Objects, Tile
from fewpoint.geometry.grid import View
from fewpoint.instances.separation import separate
from fewpoint.instances.size_priors import Known
from fewpoint.instances.superpoints import Superpoints, find_superpoints
from fewpoint.networks.encoder import EMBEDDING, Encoded, Encoder
from fewpoint.semantic.features import TileFeatures

_VOTERS = 4000  # the points that tell which classes hold buildings


class TileObjects:
    """Reads the tile when first called, and keeps what it found, since no label changes that.

    Args:
        network: A model's, or an encoder alone.
        features: The tile's own, if they are at hand.
    """

    def __init__(self, network: nn.Module, features: TileFeatures | None = None) -> None:
        encoder = (network.object_encoder or network.encoder) if isinstance(network, Encoded) else network
        assert isinstance(encoder, Encoder)
        self._encoder, self._features = encoder, features
        self._found: tuple[Superpoints, np.ndarray, np.ndarray] | None = None

    def __call__(self, plan: Plan, tile: Tile, classes: np.ndarray) -> Objects:
        """For the asked points, which have these class numbers."""
        clicks = np.zeros(len(classes), np.int64)
        if not plan.has_objects[classes].any():
            return Objects(clicks, np.zeros(len(classes), np.float32))
        superpoints, voters, votes = self._found = self._found or self._read(plan, tile)
        if tile.labels is not None and (labels := tile.labels.among(tile.asked)).instance is not None:
            clicks[labels.index] = labels.instance
        # Fine-tuning leaves the kinds behind, and teaches the merge network what they would have told.
        built = (np.bincount(classes[voters], votes, len(plan.classes)) > 0) & (not plan.learns_objects)
        numbers = plan.classes.numbers(np.array(plan.object_classes)).tolist()
        radii = zip_longest(numbers, plan.marked_radii, fillvalue=0)
        known = {number: Known(radius / plan.voxel, built[number]) for number, radius in radii}
        return separate(self._encoder.merging, superpoints, tile.xyz[tile.asked], classes, clicks, known)

    def _read(self, plan: Plan, tile: Tile) -> tuple[Superpoints, np.ndarray, np.ndarray]:
        """The superpoints; then some points, and how far above a half each one's chance of building is."""
        features, self._features = self._features, None
        if features is None or plan.has_object_encoder:
            bare = replace(tile, channels=tile.channels[:, :0]), replace(plan, channels=(), encoder=True)
            features = TileFeatures(*bare, View(), self._encoder)
        voters = np.arange(0, len(tile.asked), len(tile.asked) // _VOTERS + 1)
        kinds = self._encoder.kinds(torch.from_numpy(features.read(voters)[:, -EMBEDDING:])).numpy()
        votes = kinds @ (BUILT_IN == BuiltIn.BUILDING) - 0.5
        return find_superpoints(self._encoder.objects, *features.voxels()), voters, votes


def separator(
    network: nn.Module, plan: Plan, tile: Tile, features: TileFeatures
) -> Callable[[np.ndarray], Objects] | None:
    """`Posterior.separate`, for a tile that is seen once."""
    return partial(TileObjects(network, features), plan, tile) if plan.rates_objects else None
