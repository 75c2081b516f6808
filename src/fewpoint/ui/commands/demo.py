"""``fewpoint demo``."""

import shlex
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fewpoint.ui.commands import options as o

if TYPE_CHECKING:
    from fewpoint.core.cloud import Cloud

_FILES = ("scan.laz", "truth.laz", "clicks.csv", "result.laz", "objects.csv", "report.html")
_ORIGIN = (500_000, 5_400_000, 100)
_OBJECTS = ("building", "high vegetation", "car", "pole")


def demo(
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The folder for its files. Default: fewpoint-demo.")
    ] = None,
    seed: o.Seed = 0,
    overwrite: o.Overwrite = False,
) -> None:
    """Simulate a scan and some clicks, classify it, and score the result. Nothing is downloaded."""
    from fewpoint.core.settings import Settings
    from fewpoint.io import Clicks, check_outputs, recording, write, write_clicks
    from fewpoint.simulation import CLASS_NAMES, simulate_clicks
    from fewpoint.ui import console

    settings, folder = Settings(seed=seed, objects=_OBJECTS), output or _free_folder()
    scan, truth, clicks, result, objects, report = (folder / name for name in _FILES)
    check_outputs([(folder / name, "other") for name in _FILES], [], overwrite=overwrite)
    cloud, blank = demo_scan(seed)
    picks = simulate_clicks(cloud, seed=seed)
    console.say(f"Simulated a scan of {len(cloud):,} points, and {len(picks)} clicks on it.")
    console.say("The first run after installing takes longer, since it compiles.", style="dim")
    with console.showing_progress():
        for path, points in ((truth, cloud), (scan, blank)):
            with recording(path, overwrite=overwrite):
                write(path, points)
        names = [CLASS_NAMES[code] for code in cloud.fields["classification"][picks]]
        with recording(clicks, overwrite=overwrite):
            write_clicks(clicks, Clicks(cloud.xyz[picks].round(3), names))

        from fewpoint.api.evaluate import evaluate
        from fewpoint.session import Session
        from fewpoint.ui.report import report_on

        session = Session(scan, clicks, **vars(settings))
        console.print_plan(session.plan)
        model, outcome = session.model, session.save(result, object_table=objects, overwrite=overwrite)
        with recording(report, overwrite=overwrite):
            report_on(report, model, outcome, session.labels.scans[0])
        scores = evaluate(result, truth)
    console.print_model(model, outcome.counts())
    console.say("\nThe true score, in percent:", style="bold")
    console.print_scores(scores, CLASS_NAMES)
    console.say(f"\nOpen {report} to see the result. To repeat this, or to click for yourself:")
    given = [str(scan), "--labels", str(clicks)]
    console.say(
        f"  fewpoint segment {shlex.join([*given, '--objects', ','.join(_OBJECTS), '-o', str(result)])}"
    )
    console.say(f"  fewpoint label {shlex.join(given)}")


def demo_scan(seed: int = 0) -> tuple["Cloud", "Cloud"]:
    """A suburb in map coordinates, as in a real survey: with its true classes and objects, and without."""
    from fewpoint.simulation import simulate_scan

    cloud = simulate_scan(seed=seed, size=126, density=20)
    truth = replace(cloud, xyz=cloud.xyz + _ORIGIN, crs="EPSG:32632")
    blank = {name: v for name, v in truth.fields.items() if name not in ("classification", "instance")}
    return truth, replace(truth, fields=blank)


def _free_folder() -> Path:
    """A new folder, since the clicks of an earlier demo may have been added to."""
    names = (Path("fewpoint-demo" + f"-{number}" * (number > 1)) for number in count(1))
    return next(name for name in names if not name.exists())
