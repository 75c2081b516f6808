"""``fewpoint label``."""

from pathlib import Path
from typing import Annotated

import typer

from fewpoint.core.settings import Settings
from fewpoint.ui.commands import options as o


def label(
    scan: Annotated[Path, typer.Argument(help="The scan to label.", show_default=False)],
    labels: Annotated[
        Path | None, typer.Option(help="The clicks file to resume and save to. Default: SCAN-clicks.csv.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="What Export writes. Default: SCAN-classified.")
    ] = None,
    save_model: Annotated[
        Path | None, typer.Option(help="The model that Export writes. Default: SCAN-classified.model.")
    ] = None,
    model: Annotated[Path | None, typer.Option(help="A model to start from and mend.")] = None,
    audit: Annotated[
        Path | None, typer.Option(help="The points of suggest --audit, to answer. Default: SCAN-audit.csv.")
    ] = None,
    places: Annotated[
        Path | None, typer.Option(help="Places to step through: those of review, or any table of x, y and z.")
    ] = None,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=64_000, help="The first port to try; 0 for any.")] = 8080,
    browser: Annotated[bool, typer.Option(help="Open the page in a browser.")] = True,
    points: Annotated[int, typer.Option(min=1000, help="The most points to draw at once.")] = 500_000,
    objects: o.Objects = None,
    fields: o.Fields = None,
    seed: o.Seed = 0,
    backbone: o.Backbone = None,
    device: o.Device = "auto",
    up: o.Up = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Click a scan in a browser, and watch the classes follow."""
    from fewpoint.ui import console
    from fewpoint.ui.labeller import Files, run

    settings = Settings.of(
        {"seed": seed, "device": device, "fields": fields, "objects": objects, "backbone": backbone}
    )
    with console.showing_log():
        files = Files.beside(
            scan,
            clicks=labels,
            result=output,
            model=save_model,
            audit=audit,
            start=model,
            places=places,
            overwrite=overwrite,
        )
        run(files, settings, up=up, host=host, port=port, browser=browser, most_points=points)
