"""``fewpoint segment``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fewpoint.core.errors import FewpointError
from fewpoint.ui.commands import options as o

if TYPE_CHECKING:
    from fewpoint.core.labels import ScanLabels
    from fewpoint.pipeline.model import Model
    from fewpoint.pipeline.results import Result

_REPORT_POINTS, _REPORT_CLICKS = 600_000, 2000


def segment(
    context: typer.Context,
    scan: Annotated[Path, typer.Argument(help="The scan to classify.", show_default=False)],
    output: Annotated[Path, typer.Option("--output", "-o", help="The classified scan.", show_default=False)],
    labels: o.LabelFiles = None,
    label_field: o.LabelField = None,
    instance_field: o.InstanceField = None,
    unlabelled: o.Unlabelled = None,
    keep_classes: o.KeepClasses = None,
    min_confidence: o.MinConfidence = 0.0,
    report: Annotated[Path | None, o.extra_output("Write an HTML page with pictures of the result.")] = None,
    save_model: Annotated[
        Path | None, o.extra_output("Write the model, to predict other scans with.")
    ] = None,
    object_table: Annotated[Path | None, o.extra_output("Write a CSV with a row for each object.")] = None,
    objects: o.Objects = None,
    self_prediction: o.SelfPredictions = None,
    fields: o.Fields = None,
    seed: o.Seed = 0,
    backbone: o.Backbone = None,
    width: o.Width = None,
    blocks: o.Blocks = None,
    epochs: o.Epochs = None,
    lads: o.Lads = True,
    mde_at: o.MdeAt = True,
    device: o.Device = "auto",
) -> None:
    """Learn from a few labels on a scan, and classify all of it."""
    from fewpoint.io import check_output, open_scan, read_labels
    from fewpoint.ui import console

    settings = o.settings_of(context.params)
    outputs = [path for path in (output, report, save_model, object_table) if path]
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise FewpointError(f"Two of the outputs are one file: {', '.join(map(str, outputs))}. Rename one.")
    with console.showing_progress():
        opened = open_scan(scan)
        for path in outputs:
            check_output(path, [opened, *(labels or ())], opened if path is output else None)
        found = read_labels(
            opened,
            labels,
            label_field=label_field,
            instance_field=instance_field,
            unlabelled=unlabelled or None,
        )
        from fewpoint.pipeline.results import Rules, require_objects, write_object_table
        from fewpoint.pipeline.train import Training

        rules = Rules.of(found.names, keep_classes or (), min_confidence)
        rules.check(opened)
        training = Training([opened], found, settings, keep_classes=bool(rules.keep))
        if object_table:
            require_objects(training.plan)
        console.print_plan(training.plan)
        model = training.fit()
        if save_model:
            model.save(save_model)
        result = training.predict(model, rules)
        result.write(output)
        if report:
            report_on(report, model, result, found.scans[0])
        if object_table:
            write_object_table([result], object_table)
    console.print_classes(model.plan.classes, model.clicks, result.counts())
    console.print_estimate(model.estimate)
    console.say(f"Wrote {', '.join(map(str, outputs))}")


def report_on(path: Path, model: "Model", result: "Result", labels: "ScanLabels") -> None:
    """Write the report from a sample of the points, so that a scan of any size has one."""
    from fewpoint.io.fields import COLOURS
    from fewpoint.pipeline.picked import points_at
    from fewpoint.ui.report import write_report

    scan, shown = result.scan, slice(None, None, len(labels) // _REPORT_CLICKS + 1)
    cloud, prediction = result.sample(_REPORT_POINTS, [name for name in COLOURS if name in scan.field_names])
    write_report(
        path,
        title=scan.name,
        cloud=cloud,
        prediction=prediction,
        clicks_xyz=points_at(scan, labels.index[shown]).xyz,
        clicks_classes=labels.classes[shown],
        plan=model.plan,
        clicks=model.clicks,
        predicted=result.counts(),
        estimate=model.estimate,
    )
