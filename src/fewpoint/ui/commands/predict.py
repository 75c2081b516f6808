"""``fewpoint predict``."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from fewpoint.core.errors import FewpointError, first_few
from fewpoint.ui.commands import options as o


def predict(
    model: Annotated[Path, typer.Argument(help="A file from fewpoint train.", show_default=False)],
    scans: o.Scans,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The folder for results.", show_default=False)
    ],
    tiles: o.Tiles = False,
    keep_classes: o.KeepClasses = None,
    min_confidence: o.MinConfidence = 0.0,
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
    """Classify scans with a model. Results that are already finished are skipped."""
    from fewpoint.api import predict as predicting
    from fewpoint.model import load
    from fewpoint.ui import console
    from fewpoint.ui.wording import counted

    with console.showing_progress():
        outcomes = predicting.predict(
            model,
            scans,
            output,
            tiles=tiles,
            keep_classes=keep_classes,
            min_confidence=min_confidence,
            object_tables=object_tables,
            workers=workers,
            scheduler=scheduler,
            device=device,
            up=up,
            overwrite=overwrite,
        )
    failed, skipped = [each for each in outcomes if each.error], sum(each.skipped for each in outcomes)
    if written := len(outcomes) - len(failed) - skipped:
        loaded = load(model, device="cpu")
        console.print_classes(
            loaded.plan.classes, loaded.clicks, sum((each.counts for each in outcomes), Counter())
        )
        console.say(f"Wrote {counted(written, 'result')} in {output}")
    if skipped:
        console.say(f"Skipped {counted(skipped, 'result')} already finished with this model.")
    if failed:
        names = first_few([each.scan.name for each in failed])
        raise FewpointError(f"No result for {len(failed):,} of {counted(len(outcomes), 'scan')}: {names}")
