"""``fewpoint train``."""

from pathlib import Path
from typing import Annotated

import typer

from fewpoint.ui.commands import options as o


def train(
    context: typer.Context,
    scans: o.Scans,
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file.", show_default=False)],
    labels: o.LabelFiles = None,
    label_field: o.LabelField = None,
    instance_field: o.InstanceField = None,
    unlabelled: o.Unlabelled = None,
    tiles: o.Tiles = False,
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
    """Learn a model from the labels of one scan or many."""
    from fewpoint.io import check_output, label_paths, open_scans
    from fewpoint.ui import console

    settings = o.settings_of(context.params)
    with console.showing_progress():
        opened = open_scans(scans, up=up)
        inputs = [*(scan.path for scan in opened), *label_paths(labels)]
        check_output(output, inputs, "model", overwrite=overwrite)
        found = o.labels_of(context.params, opened)
        from fewpoint.api.train import plan_training

        plan, fit = plan_training(opened, found, settings, tiles=tiles)
        console.print_plan(plan)
        model = fit()
        model.write_checked(output, overwrite=overwrite)
    console.print_model(model)
    console.say(f"Wrote {output}")
