"""``fewpoint segment``."""

from pathlib import Path
from typing import Annotated

import typer

from fewpoint.ui.commands import options as o


def segment(
    context: typer.Context,
    scan: Annotated[Path, typer.Argument(help="The scan to classify.", show_default=False)],
    output: Annotated[Path, typer.Option("--output", "-o", help="The classified scan.", show_default=False)],
    labels: o.LabelFiles = None,
    label_field: o.LabelField = None,
    instance_field: o.InstanceField = None,
    unlabelled: o.Unlabelled = None,
    model: Annotated[
        Path | None,
        typer.Option(help="A saved model to start from, which the labels mend.", rich_help_panel="Labels"),
    ] = None,
    audit: o.Audit = None,
    keep_classes: o.KeepClasses = None,
    change: o.Change = None,
    min_confidence: o.MinConfidence = 0.0,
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
    backbone: o.Backbone = None,
    width: o.Width = None,
    blocks: o.Blocks = None,
    epochs: o.Epochs = None,
    encoder: o.Encoder = None,
    lads: o.Lads = True,
    mde_at: o.MdeAt = True,
    self_prediction: o.SelfPredictions = None,
    device: o.Device = "auto",
    up: o.Up = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Classify all of a scan: from a few labels, or with none into the built-in classes."""
    from fewpoint.io import check_outputs, finishing_all, label_paths, open_scan, recording
    from fewpoint.ui import console, wording

    settings, wanted = o.settings_of(context.params), o.deliverables_of(context.params)
    with console.showing_progress(), finishing_all():
        opened = open_scan(scan, up=up)
        check_outputs(
            [(output, opened), (report, "report"), (save_model, "model"), *wanted.files],
            [*label_paths(labels), audit, model],
            overwrite=overwrite,
        )
        found = o.labels_of(context.params, [opened], optional=True)
        from fewpoint.model import load
        from fewpoint.session import Session

        session = Session(
            opened,
            found,
            model=load(model, device=device) if model else None,
            change=change,
            **vars(settings),
        )
        answers = session.held_out(audit) if audit else None
        console.print_plan(session.plan)
        result = session.save(
            output,
            model=save_model,
            keep_classes=keep_classes,
            min_confidence=min_confidence,
            overwrite=overwrite,
            **vars(wanted),
        )
        if report:
            from fewpoint.ui.report import report_on

            with recording(report, overwrite=overwrite):
                report_on(report, session.model, result, session.labels.scans[0], label_paths(labels))
    console.print_model(session.model, result.counts())
    if result.clicked_ids:
        console.say(wording.clicked_objects_sentence(result.clicked_ids, session.labels.object_names))
    if answers:
        from fewpoint.products import audit as auditing

        console.say(wording.audit_sentence(auditing.audit(result, answers)))
    console.print_written([output, report, save_model, *(path for path, _ in wanted.files)])
