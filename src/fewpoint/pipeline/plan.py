"""The plan: every size that a model works with, derived from its training data."""

from dataclasses import dataclass, field

from fewpoint.core.settings import BackboneName


@dataclass(frozen=True, kw_only=True)
class Channel:
    """A field used as a feature, which the network sees as (value - centre) / spread."""

    name: str
    centre: float
    spread: float


@dataclass(frozen=True, kw_only=True)
class Plan:
    """What was measured and chosen before training. Lengths are in the model's units.

    Attributes:
        classes: The name of each class code. The network numbers classes in this order.
        spacing: The median distance from a point to its fourth neighbour.
        voxel: The side of the finest voxel.
        levels: The number of pyramid levels, each with voxels twice as wide as the last.
        channels: The fields used as features.
        metres_per_unit: The model's unit of length, if the training scans declared one.
        backbone: The kind of network.
        object_classes: The class codes to split into objects.
        learns_objects: Whether the labels held object ids to learn from.
        sizes: The sizes that the backbone derived for itself.
    """

    classes: dict[int, str]
    spacing: float
    voxel: float
    levels: int
    channels: tuple[Channel, ...] = ()
    metres_per_unit: float | None = None
    backbone: BackboneName = "moments"
    object_classes: tuple[int, ...] = ()
    learns_objects: bool = False
    sizes: dict[str, float] = field(default_factory=dict)
