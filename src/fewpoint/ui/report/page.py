"""The report's page. Every piece of a user's text passes through `escape` on its way in."""

from collections.abc import Mapping
from html import escape
from importlib.resources import files
from os import PathLike
from string import Template

import numpy as np

from fewpoint.core.cloud import Cloud, Prediction
from fewpoint.io import atomic, metric_frame, open_scan
from fewpoint.pipeline.plan import Plan
from fewpoint.ui import wording
from fewpoint.ui.colours import class_palette, css, own_colours
from fewpoint.ui.report.figures import Subject, figures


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
    estimate: wording.Estimate | None,
) -> None:
    """Write the page to `path`.

    `cloud` and its `prediction` may be a sample of the scan. The (K, 3) `clicks_xyz` are in the cloud's
    coordinates. `clicks` and `predicted` count the labelled and the predicted points of each class code.
    """
    codes = wording.class_codes(plan.classes, predicted)
    palette = class_palette(codes)
    placed = np.isfinite(cloud.xyz).all(1)
    pictures = ""
    if placed.any():
        frame, colours = metric_frame(open_scan(cloud)), own_colours(cloud)
        ids = None if prediction.instance is None else prediction.instance[placed]
        subject = Subject(
            xyz=frame.apply(cloud.xyz[placed]),
            prediction=Prediction(prediction.classes[placed], prediction.confidence[placed], ids),
            colours=None if colours is None else colours[placed],
            clicks_xyz=frame.apply(np.reshape(clicks_xyz, (-1, 3))),
            clicks_classes=np.asarray(clicks_classes),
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
    points, labels = wording.counted(sum(predicted.values()), "point"), sum(clicks.values())
    page = Template(files(__package__).joinpath("page.html").read_text("utf-8")).substitute(
        title=escape(title),
        summary=f"{points} classified by fewpoint from {wording.counted(labels, 'click')}. "
        + wording.estimate_sentence(estimate),
        classes="\n".join(f"<tr>{row}</tr>" for row in rows),
        plan="\n".join(f"<tr><th>{k}</th><td>{escape(v)}</td></tr>" for k, v in wording.plan_rows(plan)),
        figures=pictures,
    )
    with atomic(path) as temporary:
        temporary.write_text(page, "utf-8", errors="replace")
