"""``fewpoint predict``."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from fewpoint.core.errors import FewpointError, first_few
from fewpoint.ui.commands import options as o


def predict(
    context: typer.Context,
    paths: Annotated[
        list[Path],
        typer.Argument(
            help="A file from fewpoint train, if any, and then scans or folders of them.",
            metavar="[MODEL] SCANS...",
            show_default=False,
        ),
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The folder for results.", show_default=False)
    ],
    tiles: o.Tiles = False,
    keep_classes: o.KeepClasses = None,
    change: o.Change = None,
    min_confidence: o.MinConfidence = 0.0,
    objects: o.Objects = None,
    terrain: o.TerrainFile = None,
    canopy: o.CanopyFile = None,
    height: o.Height = False,
    object_table: o.TableFile = None,
    resolution: o.Resolution = None,
    ground_classes: o.GroundClasses = None,
    object_tables: Annotated[
        bool,
        typer.Option(
            "--object-tables",
            help="Write a CSV of objects for each scan, or survey.",
            rich_help_panel="Result",
        ),
    ] = False,
    workers: Annotated[int | None, typer.Option(help="Start this many Dask processes.", metavar="N")] = None,
    scheduler: Annotated[
        str | None, typer.Option(help="Use a running Dask cluster.", metavar="ADDRESS")
    ] = None,
    device: o.Device = "auto",
    up: o.Up = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Classify scans with a model, or with none into the built-in classes.

    Results that are already finished are skipped.
    """
    from fewpoint.api import predict as predicting
    from fewpoint.core.built_in import EVERY
    from fewpoint.io.formats import is_scan
    from fewpoint.model import is_model, load
    from fewpoint.ui import console
    from fewpoint.ui.wording import counted

    first, wanted = paths[0], o.deliverables_of(context.params)
    is_scans = (first.is_dir() or is_scan(first)) and not is_model(first)
    model = first if len(paths) > 1 and not is_scans else None
    if is_model(paths[-1]):
        raise FewpointError(f"{paths[-1]} is a model. Name the scans to classify after it.")
    with console.showing_progress():
        outcomes = predicting.predict(
            model,
            paths[1:] if model else paths,
            output,
            tiles=tiles,
            keep_classes=keep_classes,
            change=change,
            min_confidence=min_confidence,
            objects=objects,
            object_tables=object_tables,
            workers=workers,
            scheduler=scheduler,
            device=device,
            up=up,
            overwrite=overwrite,
            **vars(wanted),
        )
    failed, skipped = [each for each in outcomes if each.error], sum(each.skipped for each in outcomes)
    if written := len(outcomes) - len(failed) - skipped:
        counts = sum((each.counts for each in outcomes), Counter())
        loaded = load(model, device="cpu") if model else None
        console.print_classes(
            loaded.plan.classes if loaded else EVERY, loaded.clicks if loaded else {}, counts
        )
        console.say(f"Wrote {counted(written, 'result')} in {output}")
    if skipped:
        console.say(f"Skipped {counted(skipped, 'result')} already finished with this model.")
    if wanted.files and len(failed) < len(outcomes):
        console.say(f"Up to date: {', '.join(str(path) for path, _ in wanted.files)}")
    if failed:
        names = first_few([each.scan.name for each in failed])
        raise FewpointError(f"No result for {len(failed):,} of {counted(len(outcomes), 'scan')}: {names}")
