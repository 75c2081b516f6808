"""``fewpoint sample-labels``."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any, cast

import typer

from fewpoint.ui.commands import options as o


def sample_labels(
    scans: Annotated[list[Path], typer.Argument(help="Fully labelled scans, or folders of them.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The clicks file to write, as CSV.")],
    rate: Annotated[
        str | None,
        typer.Option(
            "--rate", "--label-rate", help="The share of each scan's points to click, such as 0.01%."
        ),
    ] = None,
    count: Annotated[int | None, typer.Option("--count", "-n", help="The number of clicks in all.")] = None,
    pattern: Annotated[
        str, typer.Option(help="uniform, per-object, clustered, viewpoints or easy.")
    ] = "uniform",
    label_field: Annotated[str, typer.Option(help="The field of true classes.")] = "classification",
    instance_field: Annotated[
        str | None, typer.Option(help="The field of object ids, which the clicks then carry.")
    ] = None,
    unlabelled: o.Unlabelled = None,
    seed: Annotated[int, typer.Option(help="The same seed gives the same clicks.")] = 0,
    overwrite: o.Overwrite = False,
) -> None:
    """Draw a frozen clicks file from full labels, evenly or with a person's biases."""
    from fewpoint.io import check_output, recording, scan_paths, write_clicks
    from fewpoint.recipes import sample_labels as sampling
    from fewpoint.recipes.sparse_labels import parse_rate
    from fewpoint.ui import console

    with console.showing_progress():
        check_output(output, scan_paths(scans), "table", overwrite=overwrite)
        clicks = sampling.sample_labels(
            scans,
            rate=None if rate is None else parse_rate(rate),
            count=count,
            pattern=cast(Any, pattern),
            label_field=label_field,
            instance_field=instance_field,
            unlabelled=unlabelled or None,
            seed=seed,
        )
        with recording(output, overwrite=overwrite):
            write_clicks(output, clicks)
    rows = [(str(name), f"{number:,}") for name, number in Counter(clicks.classes).most_common()]
    console.stderr.print(console.table(["Class", "Clicks"], rows))
    console.say(f"Wrote {len(clicks):,} clicks to {output}")
