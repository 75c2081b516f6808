"""``fewpoint evaluate``."""

import json
from pathlib import Path
from typing import Annotated

import typer


def evaluate(
    predicted: Annotated[Path, typer.Argument(help="A classified scan, or a folder of them.")],
    truth: Annotated[Path, typer.Argument(help="The same points with true classes. Folders pair by name.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")] = False,
    label_field: Annotated[str, typer.Option(help="The truth's field of classes.")] = "classification",
    instance_field: Annotated[
        str | None, typer.Option(help="The truth's field of object ids, if not 'instance'.")
    ] = None,
    unlabelled: Annotated[
        list[float] | None,
        typer.Option(help="A true value to leave out. Repeatable. Default: 0, unless negatives occur."),
    ] = None,
) -> None:
    """Score a result against the truth: mIoU, accuracy, calibration and objects, in percent."""
    from fewpoint.api import evaluate as scoring
    from fewpoint.ui import console

    with console.showing_progress():
        scores = scoring.evaluate(
            predicted,
            truth,
            label_field=label_field,
            instance_field=instance_field,
            unlabelled=unlabelled or None,
        )
    if as_json:
        print(json.dumps(scores.as_dict(), indent=1))
    else:
        console.print_scores(scores)
