"""``fewpoint suggest``."""

from pathlib import Path
from typing import Annotated

import typer

from fewpoint.core.errors import FewpointError
from fewpoint.ui.commands import options as o

_DOUBTS_SHOWN = 20


def suggest(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="[MODEL] SCAN", help="The model, if there is one yet, and the scan."),
    ],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The clicks file to fill in: next.csv, or audit.csv."),
    ] = None,
    labels: o.LabelFiles = None,
    label_field: o.LabelField = None,
    unlabelled: o.Unlabelled = None,
    count: Annotated[
        int | None, typer.Option("--count", "-n", help="How many points: 50, or 100 for an audit.")
    ] = None,
    audit: Annotated[
        bool,
        typer.Option(
            "--audit", help="Draw the points at random, so that their answers measure the accuracy."
        ),
    ] = False,
    seed: o.Seed = 0,
    device: o.Device = "auto",
    up: o.Up = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Propose the points most worth labelling next, and list clicks that look mistaken."""
    if len(paths) > 2:
        raise FewpointError(f"Got {len(paths)} files. Give a model and one scan, or one scan alone.")
    from fewpoint.api import suggest as suggesting
    from fewpoint.ui import console
    from fewpoint.ui.wording import counted

    model = paths[0] if len(paths) == 2 else None
    output = output or Path("audit.csv" if audit else "next.csv")
    with console.showing_progress():
        found = suggesting.suggest(
            model,
            paths[-1],
            labels,
            output,
            label_field=label_field,
            unlabelled=unlabelled or None,
            count=count,
            audit=audit,
            seed=seed,
            device=device,
            up=up,
            overwrite=overwrite,
        )
    if found.doubts:
        worst = f" The worst {_DOUBTS_SHOWN}:" if len(found.doubts) > _DOUBTS_SHOWN else ""
        console.say(
            f"Worth a second look: {counted(len(found.doubts), 'click')} that the others contradict.{worst}"
        )
        rows = ([d.given, d.guess, *(f"{v:.12g}" for v in d.xyz)] for d in found.doubts[:_DOUBTS_SHOWN])
        console.stderr.print(console.table(["Clicked as", "Looks like", "x", "y", "z"], rows))
    then = f"--audit {output} to your segment command" if audit else f"--labels {output} to your next run"
    console.say(
        f"Wrote {counted(len(found), 'random point' if audit else 'suggestion')} to {output}. "
        f"Fill in its 'class' column, then add {then}."
    )
