"""Everything that decides how a point backbone learns from crops, as one value."""

from dataclasses import dataclass, field
from typing import Literal

from fewpoint.core.settings import SelfPrediction, require
from fewpoint.networks.heads import Network
from fewpoint.networks.points import Architecture
from fewpoint.training.optimiser import Optimisation

Input = Literal["xyz", "channels", "height", "room", "category"]


def _require_positive(name: str, value: float | None) -> None:
    require(value is None or value > 0, name, value, "above 0")


@dataclass(frozen=True, kw_only=True)
class Sampling:
    """How a scene is cut into samples: into crops of voxels, into square blocks, or with neither, not at all.

    Attributes:
        points: The points in a sample.
        voxel: A crop is one point from each of the voxels of this side that lie nearest to its centre.
        lads: Whether a voxel gives a labelled point if it has one.
        centre: Where a training crop is centred: on any voxel, on any whose crop holds a label, or on a
            labelled one.
        test_points: The points in a crop at prediction, for a local backbone; None for `points`.
        test_passes: How many of each voxel's points are predicted themselves, the others taking the first
            one's answer; None for all.
        block: The side of a block.
        stride: The step between blocks, which must divide their side.
    """

    points: int
    voxel: float | None = None
    lads: bool = True
    centre: Literal["anywhere", "near-label", "on-label"] = "anywhere"
    test_points: int | None = None
    test_passes: int | None = 1
    block: float | None = None
    stride: float = 0.5

    def __post_init__(self) -> None:
        for name in ("points", "voxel", "test_points", "test_passes", "block", "stride"):
            _require_positive(name, getattr(self, name))
        if self.block:
            require(self.voxel is None, "voxel", self.voxel, "none where scenes are cut into blocks")
            steps = self.block / self.stride
            whole = round(steps) >= 1 and abs(steps - round(steps)) < 1e-6
            require(whole, "block", self.block, f"a whole multiple of the stride, {self.stride}")


@dataclass(frozen=True, kw_only=True)
class Augmentation:
    """Random changes to each training sample. The defaults change nothing.

    Attributes:
        rotate: Whether to turn it about z.
        scale: The largest change of size, as a share.
        jitter: The standard deviation of the noise on positions, which is clipped at four times that.
        contrast: The chance to blend its channels with a copy stretched to span 0 to 1.
        colour_drop: The chance to set its channels to 0.
    """

    rotate: bool = False
    scale: float = 0.0
    jitter: float = 0.0
    contrast: float = 0.0
    colour_drop: float = 0.0

    def __post_init__(self) -> None:
        require(self.jitter >= 0, "jitter", self.jitter, "0 or more")
        for name in ("scale", "contrast", "colour_drop"):
            require(0 <= getattr(self, name) <= 1, name, getattr(self, name), "from 0 to 1")


@dataclass(frozen=True, kw_only=True)
class CropMethod:
    """A network, what it is fed, and how it is trained.

    Attributes:
        inputs: Each point's features. "xyz" is its position in the sample, "height" the z of that, "room"
            its position in the scene from 0 to 1, and "channels" the scene's. "category" gives the channels
            to the heads instead.
        unit: The length that counts as 1 in "xyz" and "height".
        hidden: The width of the heads.
        dropout: The share of the semantic head that training drops.
        batch: The samples in a step, over all processes.
        loss: The semantic loss. "mde" is MDE-AT without its calibrating epochs.
        label_smoothing: That of the semantic loss.
        self_prediction: None trains no instance head.
        graph_points: The most points of a sample that Self-Prediction draws; None for all.
    """

    architecture: Architecture
    sampling: Sampling
    optimisation: Optimisation
    augmentation: Augmentation = field(default_factory=Augmentation)
    inputs: tuple[Input, ...]
    unit: float = 1.0
    hidden: int = 128
    dropout: float = 0.0
    batch: int
    loss: Literal["cross-entropy", "mde", "mde-at"] = "cross-entropy"
    label_smoothing: float = 0.0
    self_prediction: SelfPrediction | None = None
    graph_points: int | None = None

    def __post_init__(self) -> None:
        for name in ("unit", "hidden", "batch", "graph_points"):
            _require_positive(name, getattr(self, name))
        for name in ("dropout", "label_smoothing"):
            require(0 <= getattr(self, name) < 1, name, getattr(self, name), "0 or more, and below 1")
        require(bool(set(self.inputs) - {"category"}), "inputs", self.inputs, "at least one for the backbone")

    def build(self, channels: int, classes: int) -> Network:
        """An untrained network for scenes with so many channels."""
        widths = {"xyz": 3, "channels": channels, "height": 1, "room": 3, "category": 0}
        return Network(
            self.architecture.build(sum(widths[name] for name in self.inputs)),
            classes,
            objects=self.self_prediction is not None,
            hidden=self.hidden,
            dropout=self.dropout,
            extra=channels if "category" in self.inputs else 0,
        )
