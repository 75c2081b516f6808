"""The papers' experiments, each as one value with the published settings."""

from dataclasses import dataclass, field
from typing import Literal, Self

from fewpoint.core.errors import FewpointError
from fewpoint.core.settings import SelfPrediction, require
from fewpoint.networks.points import Architecture
from fewpoint.recipes.overrides import overridden
from fewpoint.recipes.sparse_labels import ClickRule
from fewpoint.training.crops.method import Augmentation, CropMethod, Sampling
from fewpoint.training.optimiser import Optimisation


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """An experiment.

    Attributes:
        dataset: The benchmark.
        split: What to test on: for S3DIS "area1" to "area6" or "6-fold", and otherwise "val" or "test".
        labels: Which training points keep their labels.
        label_file: ScanNet's official ``points20`` file, or another like it, to take the clicks from instead.
        method: The network and its training.
        passes: Over the training scenes in an epoch.
        smallest_object: Found objects below this share of their class's mean training size are dropped.
        seed: Of the clicks, the weights and the batches.
    """

    dataset: Literal["s3dis", "scannet", "semantickitti", "shapenet"]
    split: str
    labels: ClickRule = field(default_factory=ClickRule)
    label_file: str | None = None
    method: CropMethod
    passes: int = 1
    smallest_object: float = 0.0
    seed: int = 0

    def __post_init__(self) -> None:
        require(self.passes >= 1, "passes", self.passes, "1 or more")
        require(self.seed >= 0, "seed", self.seed, "0 or more")
        require(self.smallest_object >= 0, "smallest_object", self.smallest_object, "0 or more")
        if self.label_file and self.labels != ClickRule():
            raise FewpointError("A label file fixes the clicks. Leave out the rate, count and pattern.")
        rule = self.labels
        if rule.pattern not in ("uniform", "per-object") and not (rule.label_rate or rule.label_count):
            raise FewpointError(f"The pattern '{rule.pattern}' needs --label-rate or --label-count too.")

    def override(self, **settings: object) -> Self:
        """A copy with other settings, each under its own field's name and given as a value or as text.

        Another way to choose the clicks takes the place of the recipe's own rate.
        """
        chooses = any(name in settings for name in ("label_rate", "label_count", "label_file"))
        if chooses or settings.get("pattern") == "per-object":
            settings = {"label_rate": None, "label_count": None, "label_file": None} | settings
        return overridden(self, settings)


_AADNET = CropMethod(
    architecture=Architecture(backbone="pointnext", radius=0.1),
    sampling=Sampling(voxel=0.04, points=24_000, test_points=500_000, test_passes=None),
    optimisation=Optimisation(epochs=100, lr=0.01, final_lr=1e-5, weight_decay=1e-4, clip=10),
    augmentation=Augmentation(contrast=0.2, scale=0.1, rotate=True, jitter=0.005, colour_drop=0.2),
    inputs=("channels", "height"),
    hidden=32,
    dropout=0.5,
    batch=8,
    loss="mde-at",
    label_smoothing=0.2,
)
_AADNET_S3DIS = Recipe(
    dataset="s3dis", split="area5", labels=ClickRule(label_rate=0.0001), method=_AADNET, passes=30
)

_SELF_PREDICTION = CropMethod(
    architecture=Architecture(backbone="pointnet++", radius=0.1),
    sampling=Sampling(block=1.0, stride=0.5, points=4096),
    optimisation=Optimisation(
        epochs=100, optimiser="sgd", lr=0.01, decay="steps", factor=0.5, milestones=(0.2, 0.4, 0.6, 0.8)
    ),
    inputs=("xyz", "channels", "room"),
    dropout=0.5,
    batch=8,
    self_prediction=SelfPrediction(groups=8),
)

RECIPES = {
    "aadnet-s3dis": _AADNET_S3DIS,
    "aadnet-scannet": _AADNET_S3DIS.override(
        dataset="scannet", split="val", label_rate=0.01, voxel=0.02, points=64_000, radius=0.05,
        inputs=("xyz", "channels", "height"), lr=0.001, decay="steps", milestones=(0.7, 0.9), clip=None,
        batch=16, passes=6, label_smoothing=0,
    ),
    "aadnet-semantickitti": _AADNET_S3DIS.override(
        dataset="semantickitti", split="val", label_rate=0.001, voxel=0.06, points=64_000, radius=0.4,
        inputs=("height",), contrast=0, colour_drop=0, passes=1, test_passes=1,
    ),
    "self-prediction-s3dis": Recipe(
        dataset="s3dis", split="area5", method=_SELF_PREDICTION, smallest_object=0.25
    ),
    "self-prediction-shapenet": Recipe(dataset="shapenet", split="test", method=_SELF_PREDICTION).override(
        block=None, points=2048, radius=0.2, inputs=("xyz", "category"), groups=4, optimiser="adam", lr=0.001,
        batch=16, epochs=200, milestones=tuple(tenth / 10 for tenth in range(1, 10)),
    ),
}  # fmt: skip


def find_recipe(name: str) -> Recipe:
    require(name in RECIPES, "The recipe", name, f"one of {', '.join(RECIPES)}")
    return RECIPES[name]
