"""``fewpoint label``."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from fewpoint.core.errors import FewpointError
from fewpoint.core.settings import Settings, listed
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
    host: Annotated[str, typer.Option(help="The address to listen on. There is no password.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=64_000, help="The first port to try; 0 for any.")] = 8080,
    browser: Annotated[bool, typer.Option(help="Open the page in a browser.")] = True,
    points: Annotated[int, typer.Option(min=1000, help="The most points to show.")] = 500_000,
    objects: o.Objects = None,
    fields: o.Fields = None,
    seed: o.Seed = 0,
    device: o.Device = "auto",
    up: o.Up = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Click a scan in a browser, and watch the classes follow."""
    if find_spec("viser") is None:
        raise FewpointError(
            'Labelling in a browser needs viser. Install it with: pip install "fewpoint[label]"'
        )
    from fewpoint.ui import console
    from fewpoint.ui.labeller import Files, run

    settings = Settings(seed=seed, device=device, fields=listed(fields), objects=listed(objects))
    with console.showing_log():
        files = Files.beside(scan, clicks=labels, result=output, model=save_model, overwrite=overwrite)
        run(files, settings, up=up, host=host, port=port, browser=browser, most_points=points)
