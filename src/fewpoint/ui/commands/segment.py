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
    audit: o.Audit = None,
    keep_classes: o.KeepClasses = None,
    min_confidence: o.MinConfidence = 0.0,
    report: Annotated[Path | None, o.extra_output("Write an HTML page with pictures of the result.")] = None,
    save_model: Annotated[
        Path | None, o.extra_output("Write the model, to predict other scans with.")
    ] = None,
    object_table: Annotated[Path | None, o.extra_output("Write a CSV with a row for each object.")] = None,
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

    settings, others = o.settings_of(context.params), [p for p in (report, save_model, object_table) if p]
    with console.showing_progress(), finishing_all():
        opened = open_scan(scan, up=up)
        check_outputs(
            [(output, opened), (report, "report"), (save_model, "model"), (object_table, "table")],
            [*label_paths(labels), audit],
            overwrite=overwrite,
        )
        found = o.labels_of(context.params, [opened], optional=True)
        from fewpoint.session import Session

        session = Session(opened, found, **vars(settings))
        answers = session.held_out(audit) if audit else None
        console.print_plan(session.plan)
        result = session.save(
            output,
            model=save_model,
            object_table=object_table,
            keep_classes=keep_classes,
            min_confidence=min_confidence,
            overwrite=overwrite,
        )
        if report:
            from fewpoint.ui.report import report_on

            with recording(report, overwrite=overwrite):
                report_on(report, session.model, result, found.scans[0], label_paths(labels))
    console.print_model(session.model, result.counts())
    if answers:
        from fewpoint.products import audit as auditing

        console.say(wording.audit_sentence(auditing.audit(result, answers)))
    console.say(f"Wrote {', '.join(map(str, [output, *others]))}")
