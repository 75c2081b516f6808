"""What a user may choose about training. Everything else is derived from the data."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Literal, Self, get_args

from fewpoint.core.errors import FewpointError

BackboneName = Literal["moments", "mixing", "pointnet", "pointnet++", "dgcnn", "pointnext"]
SelfPredictionVariant = Literal["joint", "instance", "semantic", "none"]

UP_AXES = {
    "x": ([1, 2, 0], (1, 1, 1)),
    "y": ([0, 2, 1], (1, -1, 1)),
    "z": ([0, 1, 2], (1, 1, 1)),
    "-x": ([1, 2, 0], (1, -1, -1)),
    "-y": ([0, 2, 1], (1, 1, -1)),
    "-z": ([0, 1, 2], (1, -1, -1)),
}
"""For each axis that may point up, the order and the signs of coordinates that make it z."""


def require(holds: bool, name: str, value: object, allowed: str) -> None:
    """Refuse a setting that is out of range."""
    if not holds:
        raise FewpointError(f"{name} is {value!r}, but must be {allowed}.")


def listed(value: Any) -> tuple | None:
    """A setting's items, from a collection, a lone number, or text such as "2, 7" or "none"."""
    if isinstance(value, str):
        return (
            () if value.strip().lower() == "none" else tuple(filter(None, map(str.strip, value.split(","))))
        )
    return None if value is None else tuple(value) if isinstance(value, Iterable) else (value,)


@dataclass(frozen=True, kw_only=True)
class SelfPrediction:
    """The Self-Prediction loss, which acts while objects are learned.

    Attributes:
        variant: The embeddings that the graph is built on, or "none" to leave the loss out.
        weight: β, the weight of the loss.
        groups: G, the number of groups that a sample is dealt into.
        alpha: α, how far labels spread over the graph.
        both_directions: Whether each group of a pair predicts the other, or only one at random.
        balanced: Whether each object is dealt evenly over the groups, or the points at random.
    """

    variant: SelfPredictionVariant = "joint"
    weight: float = 0.8
    groups: int = 8
    alpha: float = 0.99
    both_directions: bool = True
    balanced: bool = True

    def __post_init__(self) -> None:
        variants = get_args(SelfPredictionVariant)
        require(self.variant in variants, "variant", self.variant, f"one of {', '.join(variants)}")
        require(self.weight >= 0, "weight", self.weight, "0 or more")
        require(self.groups >= 2 and self.groups % 2 == 0, "groups", self.groups, "even, and 2 or more")
        require(0 < self.alpha < 1, "alpha", self.alpha, "between 0 and 1")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The options of a training run.

    Attributes:
        seed: The same seed gives the same model on one machine.
        device: "auto", "cpu", or a torch device such as "cuda:1".
        fields: The scan's fields to use as features; None picks those that describe the surface.
        objects: The classes, by code or name, to split into objects; None splits those whose labels have ids.
        backbone: "mixing" is "moments" with an encoder that is fine-tuned on the labelled objects. None picks
            it in `train` if those are many, or if `self_prediction` is given, and "moments" otherwise.
        width: The width of one of the papers' backbones; None picks it.
        blocks: The depth of each of PointNeXt's stages; None picks them.
        epochs: None picks a length that suits the labels.
        encoder: Whether the "moments" backbone also reads the pretrained encoder; None is yes.
        lads: Whether to sample with AADNet's label-aware downsampling.
        mde_at: Whether to train with AADNet's MDE-AT loss instead of plain cross-entropy.
        self_prediction: The Self-Prediction loss, where objects are learned; None for the paper's.
    """

    seed: int = 0
    device: str = "auto"
    fields: tuple[str, ...] | None = None
    objects: tuple[int | str, ...] | None = None
    backbone: BackboneName | None = None
    width: int | None = None
    blocks: tuple[int, ...] | None = None
    epochs: int | None = None
    encoder: bool | None = None
    lads: bool = True
    mde_at: bool = True
    self_prediction: SelfPrediction | None = None

    def __post_init__(self) -> None:
        backbones = get_args(BackboneName)
        require(
            self.backbone in (None, *backbones), "backbone", self.backbone, f"one of {', '.join(backbones)}"
        )
        for name, lowest in (("seed", 0), ("epochs", 1), ("width", 1)):
            if (value := getattr(self, name)) is not None or name == "seed":
                whole = isinstance(value, Integral) and lowest <= int(value) < 2**32
                require(whole, name, value, f"a whole number from {lowest} to {2**32 - 1:,}")
                object.__setattr__(self, name, int(value))
        for name in ("encoder", "lads", "mde_at"):
            allowed = (True, False, None) if name == "encoder" else (True, False)
            require(getattr(self, name) in allowed, name, getattr(self, name), "True or False")
        if self.backbone in (None, "moments", "mixing") and (self.width or self.blocks):
            raise FewpointError("width and blocks size the papers' backbones. Choose one, such as pointnext.")
        for name in ("fields", "objects", "blocks"):
            object.__setattr__(self, name, listed(getattr(self, name)))

    def refuse_unused(self, backbone: BackboneName, *, learns_objects: bool) -> None:
        """Refuse a setting that would change nothing in this backbone."""
        if self.blocks and backbone != "pointnext":
            raise FewpointError(f"--blocks sets the depth of pointnext, not of {backbone}. Leave it out.")
        if self.encoder is not None and backbone != "moments":
            raise FewpointError(
                f"The {backbone} backbone has no encoder to switch on or off. Leave out that setting."
            )
        if self.encoder is False and learns_objects:
            raise FewpointError("Objects are learned by fine-tuning the encoder. Leave out --no-encoder.")
        if self.self_prediction is not None and not learns_objects:
            raise FewpointError(
                "--self-prediction acts only where objects are learned, which takes labels with object ids "
                "and a backbone other than moments. Leave it out."
            )

    def refuse_without_labels(self) -> None:
        """Refuse a setting that only says how to learn, since whoever gives one meant to give labels too."""
        usual, needless = vars(Settings()), ("seed", "device", "objects")
        for name, value in vars(self).items():
            if name not in needless and value != usual[name]:
                raise FewpointError(
                    f"No labels were given, so the setting '{name}' has nothing to act on. Add --labels "
                    "clicks.csv or --label-field NAME, or leave it out for the built-in classes."
                )

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Self:
        """Settings from keyword arguments, of which a misspelt one is an error."""
        if unknown := options.keys() - cls.__dataclass_fields__:
            raise FewpointError(
                f"There is no setting '{min(unknown)}'. Choose from: {', '.join(cls.__dataclass_fields__)}."
            )
        return cls(**options)
