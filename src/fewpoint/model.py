"""A trained model, and its file: the network's tensors as safetensors, with all else as JSON metadata."""

import hashlib
import json
import os
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import nn

from fewpoint.backbones import backbone_of, guessed, infer, moments
from fewpoint.core.classes import ClassTable
from fewpoint.core.cloud import Prediction
from fewpoint.core.errors import FewpointError
from fewpoint.core.settings import Settings
from fewpoint.data.compatibility import open_scene
from fewpoint.data.labelled_tiles import LabelledTiles
from fewpoint.data.plan import Channel, Plan
from fewpoint.data.scene import Posterior, Tile
from fewpoint.inference.rules import Rules
from fewpoint.inference.tiles import predict_scene, predict_tile
from fewpoint.inference.workers import local_workers
from fewpoint.io import ScanLike, atomic, check_output, open_scan, recording
from fewpoint.semantic.estimate import Estimate
from fewpoint.semantic.first_guess import FirstGuess
from fewpoint.semantic.training_set import TrainingScans
from fewpoint.training.devices import pick_device

FORMAT, OLDEST_FORMAT = 3, 2
"""Raise the format when a feature, a layer or a field of the plan changes its meaning, and migrate."""
_LARGEST_WEIGHT = (
    1e12  # far above any that is learned, and below a third of the floats that random bytes make
)


@dataclass(eq=False)
class Model:
    """All that is needed to classify a scan.

    Attributes:
        plan: The classes, and every size that was derived from the training scans.
        network: The trained network, on the device where it runs.
        clicks: The number of labelled points of each class code.
        estimate: Its accuracy on the training scans' points, or None if that cannot be told.
    """

    plan: Plan
    network: nn.Module = field(repr=False)
    clicks: dict[int, int]
    estimate: Estimate | None = None

    @classmethod
    def fit(
        cls, tiles: LabelledTiles, plan: Plan, settings: Settings, scans: TrainingScans | None = None
    ) -> "Model":
        """`scans` spares the default backbone the work that it did for earlier labels."""
        if scans:
            network, estimate = moments.train(tiles, plan, settings, scans)
        else:
            network, estimate = backbone_of(plan).train(tiles, plan, settings)
        return cls(
            plan, network.eval(), dict(zip(plan.classes, tiles.clicks.tolist(), strict=True)), estimate
        )

    @classmethod
    def from_guess(
        cls, guess: FirstGuess, tiles: LabelledTiles, settings: Settings, scans: TrainingScans | None = None
    ) -> "Model":
        """From the `tiles` that `guessed.planned` gives."""
        counts = zip(tiles.plan.classes, tiles.clicks.tolist(), strict=True)
        clicks = {code: count + guess.clicks.get(code, 0) for code, count in counts}
        return cls(tiles.plan, guessed.train(guess, tiles, settings, scans).eval(), clicks)

    def infer(self, tile: Tile) -> Posterior:
        return infer(self.network, self.plan, tile)

    def predict(
        self,
        scan: ScanLike,
        output: str | os.PathLike | None = None,
        *,
        keep_classes: Collection[int | str] = (),
        change: Collection[int | str] | None = None,
        min_confidence: float = 0.0,
        up: str | None = None,
        overwrite: bool = False,
    ) -> Prediction:
        """Classify a file, a `Cloud`, an (N, 3) array, a laspy `LasData` or a data frame.

        Args:
            scan: The points.
            output: Where to write the scan with its classes too, in the format that the extension names.
            keep_classes: Points that already have one of these classes keep it.
            change: Only points that now have one of these classes may change, and only to a clicked class.
            min_confidence: Points whose class is less sure than this, from 0 to 1, are left unclassified.
            up: As for `train`.
            overwrite: Whether to replace a file that is not fewpoint's own unedited output.
        """
        opened = open_scan(scan, up=up)
        rules = Rules.of(self.plan.classes, keep_classes, min_confidence, change, self.clicks)
        check_output(output, [], opened, overwrite=overwrite)
        rules.check(opened)
        scene = open_scene(self.plan, [opened], keep_classes=bool(rules.kept))
        with local_workers(
            partial(predict_tile, partial(infer, self.network)), len(scene.tiles())
        ) as workers:
            (stored,) = predict_scene(scene, workers, rules)
        if output is not None:
            stored.write(output, overwrite=overwrite)
        return stored.whole()

    def save(self, path: str | os.PathLike, *, overwrite: bool = False) -> None:
        """Write the model as one file. `overwrite` is as for `predict`."""
        check_output(path, [], "model", overwrite=overwrite)
        self.write_checked(path, overwrite=overwrite)

    def write_checked(self, path: str | os.PathLike, *, overwrite: bool) -> None:
        """`save`, to a path that was checked before training. Whatever came there since, no work is lost."""
        with recording(path, overwrite=overwrite), atomic(path) as temporary:
            temporary.write_bytes(self.to_bytes())

    def to_bytes(self) -> bytes:
        facts = {
            "format": FORMAT,
            "plan": asdict(self.plan),
            "clicks": self.clicks,
            "estimate": self.estimate and asdict(self.estimate),
        }
        tensors = {name: each.detach().cpu().contiguous() for name, each in self.network.state_dict().items()}
        facts["checksum"] = _checksum(facts, tensors)
        return safetensors.torch.save(tensors, {"fewpoint": json.dumps(facts)})


def load(path: str | os.PathLike, *, device: str = "auto") -> Model:
    """Open a model file. That never runs code from it."""
    if not Path(path).is_file():
        raise FewpointError(
            f"There is no model file {path}. Check the path, or make one with fewpoint train."
        )
    try:
        model = _read(path)
    except OSError as error:
        raise FewpointError(f"Cannot read {path}: {error}. Check its permissions.") from error
    except (
        safetensors.SafetensorError,
        KeyError,
        TypeError,
        ValueError,
        RuntimeError,
        AttributeError,
    ) as error:
        raise FewpointError(
            f"{path} is not a fewpoint model, or is damaged. Give the file that fewpoint train wrote, "
            "before any scans, or copy it again."
        ) from error
    model.network.to(pick_device(device)).eval()
    return model


def is_model(path: Path) -> bool:
    """Whether a file starts as a model does, whatever its name."""
    try:
        with safetensors.safe_open(path, "pt") as file:
            return "fewpoint" in (file.metadata() or {})
    except (OSError, safetensors.SafetensorError):
        return False


def _read(path: str | os.PathLike) -> Model:
    with safetensors.safe_open(path, "pt") as file:
        facts = json.loads((file.metadata() or {})["fewpoint"])
        tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
    if not OLDEST_FORMAT <= facts["format"] <= FORMAT:
        raise FewpointError(
            f"{path} has model format {facts['format']}, but this fewpoint reads {OLDEST_FORMAT} to "
            f"{FORMAT}. {'Upgrade fewpoint' if facts['format'] > FORMAT else 'Train it again'}."
        )
    if facts["format"] > 2 and facts.pop("checksum") != _checksum(facts, tensors):
        raise ValueError("its checksum is wrong")
    plan = _plan(_plan_of_format_2(facts["plan"]) if facts["format"] == 2 else facts["plan"])
    with torch.random.fork_rng([]):
        network = backbone_of(plan).build(plan)
    network.load_state_dict(tensors)
    if not all((tensor.abs() < _LARGEST_WEIGHT).all() for tensor in tensors.values()):
        raise ValueError("its weights are out of range")
    if not all(size > 0 for size in (plan.spacing, plan.voxel, plan.levels)):
        raise ValueError("its sizes are not positive")
    estimate = Estimate.of_sample if facts["format"] == 2 else Estimate  # format 2 scored held-out clicks
    return Model(
        plan, network, _by_code(facts["clicks"]), facts["estimate"] and estimate(**facts["estimate"])
    )


def _checksum(facts: Mapping[str, Any], tensors: Mapping[str, torch.Tensor]) -> str:
    total = hashlib.sha256(json.dumps(facts).encode())
    for name, tensor in sorted(tensors.items()):
        total.update(f"{name} {tensor.dtype} {list(tensor.shape)}".encode())
        total.update(tensor.reshape(-1).view(torch.uint8).numpy().tobytes())
    return total.hexdigest()


def _plan(stored: dict[str, Any]) -> Plan:
    converted: dict[str, Any] = {
        "classes": ClassTable(_by_code(stored["classes"])),
        "channels": tuple(
            Channel(**each | {"quantiles": tuple(each.get("quantiles", ()))}) for each in stored["channels"]
        ),
        "object_classes": tuple(stored["object_classes"]),
        "marked_radii": tuple(stored.get("marked_radii", ())),
        "blocks": tuple(stored["blocks"]),
        "landmarks": tuple(map(tuple, stored.get("landmarks", ()))),
    }
    return Plan(**stored | converted)


def _plan_of_format_2(stored: dict[str, Any]) -> dict[str, Any]:
    """Format 2 holds the backbone's sizes apart, with each stage's blocks under a name of its own."""
    sizes = stored.pop("sizes")
    blocks = [sizes.pop(name) for name in list(sizes) if name.endswith("_blocks")]
    encoded = bool(sizes.pop("encoders", 0))
    return (
        stored
        | sizes
        | {"encoder": encoded, "first_encoder": encoded, "blocks": blocks, "by_connectivity": True}
    )


def _by_code(stored: dict[str, Any]) -> dict[int, Any]:
    return {int(code): value for code, value in stored.items()}
