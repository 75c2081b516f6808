"""The report's page. Every piece of a user's text passes through `escape` on its way in."""

from collections.abc import Iterable, Mapping
from html import escape
from importlib.resources import files
from os import PathLike
from pathlib import Path
from string import Template

import numpy as np

from fewpoint.core.cloud import Cloud, Prediction, has_position
from fewpoint.core.labels import ScanLabels
from fewpoint.data.plan import Plan
from fewpoint.data.subsets import points_at, sample_index
from fewpoint.inference.stored import StoredPrediction
from fewpoint.io import atomic
from fewpoint.io.fields import COLOURS
from fewpoint.model import Model
from fewpoint.semantic.estimate import Estimate
from fewpoint.ui import wording
from fewpoint.ui.class_list import chosen_colours
from fewpoint.ui.colours import css, own_colours
from fewpoint.ui.report.figures import Subject, figures

_MOST_POINTS, _MOST_CLICKS = 600_000, 2000


def report_on(
    path: str | PathLike[str],
    model: Model,
    result: StoredPrediction,
    labels: ScanLabels,
    label_files: Iterable[Path] = (),
) -> None:
    """Write the report from a sample of the points and of the clicks, so that a scan of any size has one.

    Classes have the colours that the labeller gave them in `label_files`.
    """
    scan, shown = result.scan, sample_index(len(labels), _MOST_CLICKS, np.random.default_rng(0))
    cloud, prediction = result.sample(_MOST_POINTS, [name for name in COLOURS if name in scan.field_names])
    write_report(
        path,
        title=scan.name,
        cloud=Cloud(result.frame.apply(cloud.xyz), cloud.fields),
        prediction=prediction,
        clicks_xyz=result.frame.apply(points_at(scan, labels.index[shown]).xyz),
        clicks_classes=labels.classes[shown],
        plan=model.plan,
        clicks=model.clicks,
        predicted=result.counts(),
        estimate=model.estimate,
        label_files=label_files,
    )


def write_report(
    path: str | PathLike[str],
    *,
    title: str,
    cloud: Cloud,
    prediction: Prediction,
    clicks_xyz: np.ndarray,
    clicks_classes: np.ndarray,
    plan: Plan,
    clicks: Mapping[int, int],
    predicted: Mapping[int, int],
    estimate: Estimate | None,
    label_files: Iterable[Path] = (),
) -> None:
    """Write the page to `path`.

    `cloud` with its `prediction`, and the (K, 3) `clicks_xyz`, may be samples, and have one unit on every
    axis. `clicks` and `predicted` count all the labelled and the predicted points of each class code.
    """
    codes = wording.class_codes(plan.classes, predicted)
    palette, labels = plan.classes.palette(codes), sum(clicks.values())
    for code, colour in chosen_colours(label_files, plan.classes).items():
        palette[code] = colour
    placed = has_position(cloud.xyz)
    pictures = ""
    if placed.any():
        colours = own_colours(cloud)
        subject = Subject(
            xyz=cloud.xyz[placed],
            prediction=prediction[placed],
            colours=None if colours is None else colours[placed],
            clicks_xyz=clicks_xyz,
            clicks_classes=clicks_classes,
            click_count=labels,
            names=plan.classes,
            palette=palette,
        )
        pictures = figures(subject)
    rows = ["".join(f"<th>{column}</th>" for column in wording.CLASS_COLUMNS)]
    for code, (name, *numbers) in zip(
        codes, wording.class_rows(plan.classes, clicks, predicted), strict=True
    ):
        swatch = f'<span class="swatch" style="background:{css(palette[code])}"></span>'
        rows.append("".join(f"<td>{cell}</td>" for cell in [swatch + escape(name), *numbers]))
    points = wording.counted(sum(predicted.values()), "point")
    page = Template(files(__package__).joinpath("page.html").read_text("utf-8")).substitute(
        title=escape(title),
        summary=f"{points} classified by fewpoint from {wording.counted(labels, 'click')}. "
        + wording.estimate_sentence(estimate, plan),
        classes="\n".join(f"<tr>{row}</tr>" for row in rows),
        plan="\n".join(f"<tr><th>{k}</th><td>{escape(v)}</td></tr>" for k, v in wording.plan_rows(plan)),
        figures=pictures,
    )
    with atomic(path) as temporary:
        temporary.write_text(page, "utf-8", errors="replace")
