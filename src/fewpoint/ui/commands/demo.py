"""``fewpoint demo``."""

import shlex
from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from fewpoint.core.errors import FewpointError
from fewpoint.ui.commands import options as o

_FILES = ("scan.laz", "truth.laz", "clicks.csv", "result.laz", "objects.csv", "report.html")
_OBJECTS = ("building", "high vegetation", "car", "pole")


def demo(
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The folder for its files. Default: fewpoint-demo.")
    ] = None,
    seed: o.Seed = 0,
) -> None:
    """Simulate a scan and some clicks, classify it, and score the result. Nothing is downloaded."""
    import numpy as np

    from fewpoint.core.cloud import Cloud
    from fewpoint.core.settings import Settings
    from fewpoint.io import Clicks, check_output, open_scan, read_labels, write, write_clicks
    from fewpoint.pipeline.simulate import CLASS_NAMES, simulate_clicks, simulate_scan
    from fewpoint.ui import console

    settings, folder = Settings(seed=seed, objects=_OBJECTS), _free_folder(output)
    scan, truth, clicks, result, objects, report = (folder / name for name in _FILES)
    check_output(scan, [])
    cloud = simulate_scan(seed=seed, size=126, density=20)
    picks = simulate_clicks(cloud, seed=seed)
    console.say(f"Simulated a scan of {len(cloud):,} points, and {len(picks)} clicks on it.")
    console.say("The first run after installing takes longer, since it compiles.", style="dim")
    with console.showing_progress():
        placed = cloud.xyz + np.array([500_000, 5_400_000, 100])  # map coordinates, as in a real survey
        blank = {name: v for name, v in cloud.fields.items() if name not in ("classification", "instance")}
        write(truth, Cloud(placed, cloud.fields, crs="EPSG:32632"))
        write(scan, Cloud(placed, blank, crs="EPSG:32632"))
        names = [CLASS_NAMES[code] for code in cloud.fields["classification"][picks]]
        write_clicks(clicks, Clicks(placed[picks].round(3), names))

        from fewpoint.pipeline.evaluate import evaluate
        from fewpoint.pipeline.results import Rules, write_object_table
        from fewpoint.pipeline.train import Training
        from fewpoint.ui.commands.segment import report_on

        opened = open_scan(scan)
        labels = read_labels(opened, clicks)
        training = Training([opened], labels, settings)
        console.print_plan(training.plan)
        model = training.fit()
        outcome = training.predict(model, Rules())
        outcome.write(result)
        write_object_table([outcome], objects)
        report_on(report, model, outcome, labels.scans[0])
        scores = evaluate(result, truth)
    console.print_classes(model.plan.classes, model.clicks, outcome.counts())
    console.print_estimate(model.estimate)
    console.say("\nThe true score, in percent:", style="bold")
    console.print_scores(scores, CLASS_NAMES)
    console.say(f"\nOpen {report} to see the result. To repeat this, or to click for yourself:")
    given = [str(scan), "--labels", str(clicks)]
    console.say(
        f"  fewpoint segment {shlex.join([*given, '--objects', ','.join(_OBJECTS), '-o', str(result)])}"
    )
    console.say(f"  fewpoint label {shlex.join(given)}")


def _free_folder(wanted: Path | None) -> Path:
    """A folder in which the demo replaces nothing: even its own clicks may have been added to since."""
    if wanted is None:
        names = (Path("fewpoint-demo" + f"-{number}" * (number > 1)) for number in count(1))
        return next(name for name in names if not name.exists())
    if taken := [name for name in _FILES if (wanted / name).exists()]:
        raise FewpointError(
            f"{wanted} already holds {', '.join(taken)}. Choose another folder, or remove them."
        )
    return wanted
