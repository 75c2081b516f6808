"""The plan: every size that a model works with, derived from its training data."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from fewpoint.core.classes import ClassTable
from fewpoint.core.settings import BackboneName


@dataclass(frozen=True, kw_only=True)
class Channel:
    """A field used as a feature, which the network sees as (value - centre) / spread.

    Its `quantiles` in the training scans tell whether another scan has it on another scale.
    """

    name: str
    centre: float
    spread: float
    quantiles: tuple[float, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Plan:
    """What was measured and chosen before training. Lengths are in the model's units.

    A size that the backbone does not use keeps its default.

    Attributes:
        classes: The classes. The network numbers them in this order.
        spacing: The median distance from a point to its fourth neighbour.
        voxel: The side of the finest voxel.
        levels: The number of pyramid levels, each with voxels twice as wide as the last.
        channels: The fields used as features.
        metres_per_unit: The model's unit of length, if the training scans declared one.
        landmarks: Some points of the training scan, from its anchor, to know it by. None of several scans.
        backbone: The kind of network. The built-in one is the encoder alone.
        encoder: Whether the features include the pretrained encoder's embedding.
        first_encoder: Whether that is the smaller one, as in format 2 and for several scans.
        networks: How many perceptrons are averaged; 0 for the kernel classifier.
        object_classes: The class codes to split into objects.
        marked_radii: For each of those, the spread of a small labelled object, or 0. Empty is all 0.
        by_connectivity: Whether objects are the connected pieces of their classes, as in format 2.
        learns_objects: Whether the network was trained on the labelled objects.
        object_radius: Their median spread, if so.
        node_voxel: Format 2's mixing backbone sees one point in each voxel of this side.
        flatten: Its factor on heights, which is below 1 for tall objects that stand side by side.
        crop_voxel: The papers' backbones see one point in each voxel of this side.
        crop_points: The points in one of their crops.
        crop_radius: The usual radius of such a crop.
        width: Their width; None for the published one.
        blocks: The depth of PointNeXt's stages; empty for the published ones.
    """

    classes: ClassTable = field(default_factory=ClassTable)
    spacing: float
    voxel: float
    levels: int
    channels: tuple[Channel, ...] = ()
    metres_per_unit: float | None = None
    landmarks: tuple[tuple[float, ...], ...] = field(default=(), repr=False)

    backbone: BackboneName | Literal["built-in"] = "moments"
    encoder: bool = False
    first_encoder: bool = False
    networks: int = 0

    object_classes: tuple[int, ...] = ()
    marked_radii: tuple[float, ...] = ()
    by_connectivity: bool = False
    learns_objects: bool = False
    object_radius: float = 0.0
    node_voxel: float = 0.0
    flatten: float = 1.0

    crop_voxel: float = 0.0
    crop_points: int = 0
    crop_radius: float = 0.0
    width: int | None = None
    blocks: tuple[int, ...] = ()

    @property
    def coarsest_voxel(self) -> float:
        return self.voxel * 2 ** (self.levels - 1)

    @property
    def voxel_metres(self) -> float:
        """The finest voxel's side, where a unit that no scan declared is taken for the metre."""
        return self.voxel * (self.metres_per_unit or 1)

    @property
    def has_objects(self) -> np.ndarray:
        """(classes,) bool, the class numbers that are split into objects."""
        return np.isin(list(self.classes), self.object_classes)

    @property
    def rates_objects(self) -> bool:
        """Whether the encoder separates the objects, which gives each a confidence in its outline."""
        return (
            bool(self.object_classes)
            and self.backbone in ("moments", "built-in")
            and not self.by_connectivity
        )

    @property
    def has_object_encoder(self) -> bool:
        """Whether that is another encoder than the one that the classes come from."""
        return self.rates_objects and (self.first_encoder or not self.encoder)

    @property
    def object_margin(self) -> float:
        """How far beyond its core a tile must answer for its objects to be joined to its neighbours'."""
        if self.rates_objects:
            return self.coarsest_voxel / 4
        return max(16 * self.spacing, 2 * self.object_radius)
