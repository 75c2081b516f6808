"""``fewpoint reproduce``."""

import os
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fewpoint.core.errors import FewpointError
from fewpoint.ui.commands import options as o

if TYPE_CHECKING:
    from fewpoint.recipes.experiment import Result

_RECIPES = (
    "aadnet-s3dis, aadnet-scannet, aadnet-semantickitti, self-prediction-s3dis or self-prediction-shapenet."
)


def reproduce(
    recipe: Annotated[str, typer.Argument(help=_RECIPES)],
    dataset: Annotated[Path | None, typer.Argument(help="The data set's folder, as downloaded.")] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            help="The folder for results, where a stopped run resumes. Default: runs/RECIPE.",
        ),
    ] = None,
    label_rate: Annotated[
        str | None, typer.Option(help="The share of raw points with a label, such as 0.01%.")
    ] = None,
    label_count: Annotated[int | None, typer.Option(help="Clicks in each scene, instead of a rate.")] = None,
    label_file: Annotated[
        Path | None, typer.Option(help="ScanNet's points20 file, instead of a rate.")
    ] = None,
    pattern: Annotated[
        str | None, typer.Option(help="Of the clicks: uniform, per-object, clustered, viewpoints or easy.")
    ] = None,
    split: Annotated[
        str | None, typer.Option(help="For S3DIS area1 to area6 or 6-fold; for the others val or test.")
    ] = None,
    backbone: Annotated[str | None, typer.Option(help="pointnet, pointnet++, dgcnn or pointnext.")] = None,
    epochs: Annotated[int | None, typer.Option(help="The length of training; schedules scale to it.")] = None,
    seed: Annotated[int | None, typer.Option(help="Of the clicks, the weights and the batches.")] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Change any setting. Repeatable.")
    ] = None,
    show: Annotated[bool, typer.Option("--show", help="List the settings and stop.")] = False,
    device: Annotated[str, typer.Option(help="auto, cpu, or a GPU such as cuda:1.")] = "auto",
    mixed_precision: Annotated[
        bool | None,
        typer.Option(
            "--mixed-precision/--full-precision", help="Train in bfloat16. Default: on a GPU that has it."
        ),
    ] = None,
    curves: Annotated[bool, typer.Option("--curves", help="Write curves for TensorBoard.")] = False,
    workers: Annotated[
        int | None, typer.Option(help="Threads that prepare batches. Default: 4 beside a GPU, else 0.")
    ] = None,
    cache: Annotated[
        Path | None, typer.Option(help="A folder for parsed scenes that runs can share.")
    ] = None,
    checkpoint_seconds: Annotated[float, typer.Option(help="The time between checkpoints.")] = 120.0,
    overwrite: o.Overwrite = False,
) -> None:
    """Run a paper's experiment on a downloaded benchmark: train, predict and score."""
    from fewpoint.recipes import experiment
    from fewpoint.recipes.overrides import as_text, settings_of
    from fewpoint.recipes.recipe import find_recipe
    from fewpoint.ui import console

    named = {
        "label_rate": label_rate, "label_count": label_count, "label_file": label_file, "pattern": pattern,
        "split": split, "backbone": backbone, "epochs": epochs, "seed": seed,
    }  # fmt: skip
    changes = {name: value for name, value in named.items() if value is not None}
    for setting in settings or []:
        name, equals, value = setting.partition("=")
        if not equals:
            raise FewpointError(f"--set {setting} has no value. Write it as --set NAME=VALUE.")
        changes[name.strip().replace("-", "_")] = value
    chosen = find_recipe(recipe).override(**changes)
    if show:
        print("\n".join(f"{name}={as_text(value)}" for name, value in settings_of(chosen).items()))
        return
    if dataset is None:
        raise FewpointError(f"Give the data set's folder: fewpoint reproduce {recipe} DATASET_DIR.")

    output, speaks = output or Path("runs", recipe), os.environ.get("RANK", "0") == "0"
    with console.showing_progress() if speaks else nullcontext():
        result = experiment.reproduce(
            chosen, dataset, output, device=device, cache=cache, curves=curves,
            mixed_precision=mixed_precision, workers=workers, checkpoint_seconds=checkpoint_seconds,
            overwrite=overwrite,
        )  # fmt: skip
    if speaks:
        _print(result, experiment.scores_file(output, chosen))


def _print(result: "Result", scores: Path) -> None:
    from fewpoint.ui import console

    if result.scores:
        rows = [(name, "n/a" if iou is None else f"{iou:.1f}") for name, iou in result.iou.items()]
        console.stdout.print(console.table(["Class", "IoU"], rows))
        print("  ".join(f"{name} {value:.1f}" for name, value in result.scores.items()))
    if not result.complete:
        console.say("The data set is incomplete, so this is not the benchmark's result.", style="yellow")
    console.say(f"Predicted {result.predicted:,} points. Wrote {result.submission or scores}")
