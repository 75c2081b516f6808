"""Running a recipe: train on each fold, predict every raw test point, and score."""

import hashlib
import json
import logging
import zipfile
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch

from fewpoint.core import progress
from fewpoint.core.errors import FewpointError
from fewpoint.data.scene import Tile
from fewpoint.geometry.graphs import commonest, means
from fewpoint.io import atomic, check_output, recording
from fewpoint.networks.heads import Network
from fewpoint.recipes.datasets.benchmark import Benchmark, Entry, Fold
from fewpoint.recipes.datasets.s3dis import open_s3dis
from fewpoint.recipes.datasets.scannet import open_scannet, read_label_file
from fewpoint.recipes.datasets.semantickitti import open_semantickitti
from fewpoint.recipes.datasets.shapenet import open_shapenet
from fewpoint.recipes.overrides import settings_of
from fewpoint.recipes.recipe import Recipe, find_recipe
from fewpoint.recipes.scores import Tally, score
from fewpoint.recipes.training_set import Census, TrainingScenes
from fewpoint.training import distributed
from fewpoint.training.checkpoints import LongRun
from fewpoint.training.crops.learning import learn
from fewpoint.training.crops.voting import predict_crops
from fewpoint.training.devices import pick_device

log = logging.getLogger(__name__)

_SCENES_KEPT = 256  # a larger data set is loaded and indexed anew for each sample
_AFTER_TRAINING = (
    "split",
    "test_points",
    "test_passes",
    "smallest_object",
)  # a checkpoint suits any of these


@dataclass(frozen=True, kw_only=True)
class Result:
    """What a run found. It is also saved as ``scores-<split>.json``.

    Attributes:
        scores: The benchmark's own, in percent; empty where it withholds the test labels.
        iou: Of each class, or of each category of shape; None for one in neither truth nor prediction.
        complete: Whether the whole data set was there.
        clicks: The training labels of each fold.
        predicted: The number of test points.
        submission: The archive to upload, where the test labels are withheld.
        settings: The recipe's.
    """

    scores: dict[str, float]
    iou: dict[str, float | None]
    complete: bool
    clicks: dict[str, int]
    predicted: int
    submission: str | None
    settings: dict[str, Any]


def reproduce(
    recipe: Recipe | str,
    dataset: str | PathLike[str],
    output: str | PathLike[str],
    *,
    device: str = "auto",
    cache: str | PathLike[str] | None = None,
    curves: bool = False,
    mixed_precision: bool | None = None,
    workers: int | None = None,
    checkpoint_seconds: float = LongRun.checkpoint_seconds,
    overwrite: bool = False,
) -> Result:
    """Run a paper's experiment, or resume it. The last step's weights are scored, never the best ones.

    Under torchrun every process calls this, and `output` and `cache` must be shared between machines.

    Args:
        recipe: A recipe or its name.
        dataset: The folder of the download.
        output: The folder for checkpoints, predictions and scores.
        device: As for `pick_device`.
        cache: The folder for parsed scenes; by default in `output`.
        curves: Whether to write curves for TensorBoard.
        mixed_precision: Whether to train in bfloat16; by default, on a GPU that has it.
        workers: Threads that prepare batches; by default 4 beside a GPU, and none on a CPU.
        checkpoint_seconds: The time between checkpoints.
        overwrite: Whether to replace scores or a submission that are not fewpoint's own unedited output.
    """
    recipe = find_recipe(recipe) if isinstance(recipe, str) else recipe
    output, chosen = Path(output), pick_device(device)
    if mixed_precision is None:
        mixed_precision = chosen.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    workers = 4 * (chosen.type != "cpu") if workers is None else workers
    run = LongRun(mixed_precision=mixed_precision, workers=workers, checkpoint_seconds=checkpoint_seconds)
    fixed = read_label_file(Path(recipe.label_file)) if recipe.label_file else None
    predictions = output / f"predictions-{recipe.split}"
    scores_path, submission = scores_file(output, recipe), output / "submission.zip"
    check_output(scores_path, [], "other", overwrite=overwrite)

    tallies, clicks = [], {}
    with distributed.process_group(chosen):
        benchmark = _open(recipe, Path(dataset), Path(cache or output / "cache") / recipe.dataset)
        if benchmark.hidden_truth:
            check_output(submission, [], "other", overwrite=overwrite)
        for fold in benchmark.folds:
            which = f" ({fold.name})" if len(benchmark.folds) > 1 else ""
            scenes = TrainingScenes(fold.train, recipe, fixed)
            census = scenes.census(f"Reading{which}")
            clicks[fold.name] = _count_clicks(census)
            run = replace(
                run,
                checkpoint=output / f"{fold.name}.safetensors",
                curves=output / "curves" / fold.name if curves else None,
                identity=_identity(recipe, fold, census),
            )
            network = learn(
                scenes, [scene.draws for scene in census], recipe.method, classes=len(benchmark.classes),
                seed=recipe.seed, passes=recipe.passes, device=chosen, run=run, task=f"Training{which}",
                keep=len(scenes) if len(scenes) <= _SCENES_KEPT else 0,
            )  # fmt: skip
            least = recipe.smallest_object * _mean_sizes(census, len(benchmark.classes))
            mine = distributed.share(fold.test)
            for done, entry in enumerate(mine, 1):
                tallies.append(_test(network, recipe, benchmark, entry, least, predictions))
                progress.report(f"Predicting{which}", done, len(mine))
        tallies = [tally for part in distributed.gather(tallies) for tally in part]
        leads = distributed.rank() == 0

    scores, iou = score(benchmark, tallies)
    result = Result(
        scores=scores,
        iou=iou,
        complete=benchmark.complete,
        clicks=clicks,
        predicted=sum(tally.points for tally in tallies),
        submission=str(submission) if benchmark.hidden_truth else None,
        settings=settings_of(recipe),
    )
    if leads and result.submission:
        with recording(submission, overwrite=overwrite):
            _archive(predictions, submission)
    if leads:
        with recording(scores_path, overwrite=overwrite), atomic(scores_path) as temporary:
            temporary.write_text(json.dumps(asdict(result), indent=1) + "\n")
    return result


def scores_file(output: Path, recipe: Recipe) -> Path:
    return output / f"scores-{recipe.split}.json"


def _open(recipe: Recipe, root: Path, cache: Path) -> Benchmark:
    if not root.is_dir():
        raise FewpointError(f"{root} is not a folder. Give the folder that the data set was unpacked into.")
    if recipe.dataset == "semantickitti":
        return open_semantickitti(root, recipe.split)
    readers = {"s3dis": open_s3dis, "scannet": open_scannet, "shapenet": open_shapenet}
    return readers[recipe.dataset](root, recipe.split, cache)


def _count_clicks(census: Sequence[Census]) -> int:
    clicks, points = sum(scene.clicks for scene in census), sum(scene.points for scene in census)
    if not clicks:
        raise FewpointError("No training point has a class that the benchmark scores. Check the label files.")
    log.info(
        f"Training on {clicks:,} clicks: {100 * clicks / points:.3g}% "
        f"of {points:,} points in {len(census):,} scene(s)."
    )
    return clicks


def _identity(recipe: Recipe, fold: Fold, census: Sequence[Census]) -> dict[str, Any]:
    data = [(entry.name, scene.points, scene.clicks) for entry, scene in zip(fold.train, census, strict=True)]
    settings = {name: value for name, value in settings_of(recipe).items() if name not in _AFTER_TRAINING}
    return settings | {
        "the digest of the training scenes": hashlib.sha256(repr(data).encode()).hexdigest()[:8]
    }


def _mean_sizes(census: Sequence[Census], classes: int) -> np.ndarray:
    objects = np.array([item for scene in census for item in scene.objects], np.int64).reshape(-1, 2)
    return means(objects[:, 0], objects[:, 1:], classes)[:, 0]


def _test(
    network: Network, recipe: Recipe, benchmark: Benchmark, entry: Entry, least: np.ndarray, folder: Path
) -> Tally:
    truth, parts = entry.load(), entry.parts or range(len(benchmark.classes))
    found = predict_crops(network, recipe.method, Tile(truth.xyz, truth.channels, np.arange(len(truth.xyz))))
    classes, objects = parts.start + found.probabilities[:, parts.start : parts.stop].argmax(1), found.objects
    if objects is not None:
        sizes = np.bincount(objects)
        objects = objects * (sizes >= least[commonest(objects, classes, len(sizes))])[objects]
    benchmark.write(folder, entry, classes, objects)
    return Tally.of(entry, truth, classes, objects)


def _archive(folder: Path, path: Path) -> None:
    """Zip a folder's contents, with the entries for folders that SemanticKITTI's server looks for."""
    with atomic(path) as temporary, zipfile.ZipFile(temporary, "w", zipfile.ZIP_DEFLATED) as archive:
        for item in sorted(folder.rglob("[!.]*")):
            archive.write(item, item.relative_to(folder))
