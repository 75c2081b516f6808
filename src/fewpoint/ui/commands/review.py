"""``fewpoint review``."""

from pathlib import Path
from typing import Annotated

import typer

from fewpoint.ui.commands import options as o

_SHOWN = 10


def review(
    context: typer.Context,
    scan: Annotated[Path, typer.Argument(help="The classified scan.", show_default=False)],
    output: Annotated[Path, typer.Option("--output", "-o", help="The mended scan.", show_default=False)],
    places: Annotated[
        Path | None, o.extra_output("List the doubtful places, largest first: .csv, .gpkg, .geojson or .shp.")
    ] = None,
    unlabelled: o.Unlabelled = None,
    keep_classes: o.KeepClasses = None,
    report: o.Report = None,
    save_model: o.SaveModel = None,
    terrain: o.TerrainFile = None,
    canopy: o.CanopyFile = None,
    height: o.Height = False,
    object_table: o.TableFile = None,
    resolution: o.Resolution = None,
    ground_classes: o.GroundClasses = None,
    objects: o.Objects = None,
    fields: o.Fields = None,
    seed: o.Seed = 0,
    device: o.Device = "auto",
    up: o.Up = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Mend a classified scan's likely mistakes, and list the doubtful places."""
    from fewpoint.io import check_outputs, finishing_all, open_scan, recording
    from fewpoint.ui import console
    from fewpoint.ui.wording import counted

    wanted = o.deliverables_of(context.params)
    with console.showing_progress(), finishing_all():
        opened = open_scan(scan, up=up)
        check_outputs(
            [(output, opened), (places, "layer"), (report, "report"), (save_model, "model"), *wanted.files],
            [],
            overwrite=overwrite,
        )
        from fewpoint.api import review as reviewing

        found = reviewing.review(
            opened,
            output,
            places=places,
            unlabelled=unlabelled or None,
            keep_classes=keep_classes,
            overwrite=overwrite,
            **{name: context.params[name] for name in reviewing.SETTINGS},
            **vars(wanted),
        )
        if save_model:
            found.model.write_checked(save_model, overwrite=overwrite)
        if report:
            from fewpoint.ui.report import report_on_review

            with recording(report, overwrite=overwrite):
                report_on_review(report, found)
    names, mended = found.model.plan.classes.titles(), sum(found.mended.values())
    if mended:
        rows = ([f"{names[old]} to {names[new]}", f"{count:,}"] for (old, new), count in found.mended.items())
        console.stderr.print(console.table(["Commonest changes", "Points"], list(rows)[:_SHOWN]))
    console.say(
        f"Mended {counted(mended, 'point')} ({mended / opened.count:.2%}), and found "
        f"{counted(len(found.places), 'doubtful place')}."
        + " To list them, add --places FILE."
        * (not places)
    )
    console.print_written([output, places, report, save_model, *(path for path, _ in wanted.files)])
