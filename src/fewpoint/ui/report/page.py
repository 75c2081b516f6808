"""The report's page. Every piece of a user's text passes through `escape` on its way in."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from importlib.resources import files
from os import PathLike
from pathlib import Path
from string import Template
from typing import TYPE_CHECKING

import numpy as np

from fewpoint.core.cloud import Cloud, Prediction, has_position
from fewpoint.core.labels import ScanLabels
from fewpoint.data.plan import Plan
from fewpoint.data.subsets import points_at, sample_index
from fewpoint.inference.stored import StoredPrediction
from fewpoint.io import atomic, crs
from fewpoint.io.fields import COLOURS
from fewpoint.model import Model
from fewpoint.products.mapping import MapFrame
from fewpoint.products.places import UNSURE, Place, doubtful_counts, unsure_places
from fewpoint.ui import wording
from fewpoint.ui.class_list import chosen_colours
from fewpoint.ui.colours import own_colours
from fewpoint.ui.report.figures import Subject, figures
from fewpoint.ui.report.tables import class_table, places_table, titles

if TYPE_CHECKING:
    from fewpoint.api.review import Review

_MOST_POINTS, _MOST_CLICKS, _MOST_PLACES = 600_000, 2000, 10


def report_on(
    path: str | PathLike[str],
    model: Model,
    result: StoredPrediction,
    labels: ScanLabels,
    label_files: Iterable[Path] = (),
) -> None:
    """Classes have the colours that the labeller gave them in `label_files`."""
    count, places = sum(model.clicks.values()), unsure_places(result, MapFrame.of(result))
    how = f"from {wording.counted(count, 'click')}" if count else "with no clicks"
    summary = f"classified by fewpoint {how}. {wording.estimate_sentence(model.estimate, model.plan)}"
    _report(path, result, summary, model.clicks, labels, places, reviewed=False, label_files=label_files)


def report_on_review(path: str | PathLike[str], review: "Review") -> None:
    summary = f"reviewed by fewpoint, which mended {sum(review.mended.values()):,} of them."
    none = ScanLabels.none()
    _report(path, review.stored, summary, {}, none, review.places, reviewed=True)


def _report(
    path: str | PathLike[str],
    result: StoredPrediction,
    summary: str,
    clicks: Mapping[int, int],
    labels: ScanLabels,
    places: Sequence[Place],
    *,
    reviewed: bool,
    label_files: Iterable[Path] = (),
) -> None:
    """Write the report from a sample of the points and of the clicks, so that a scan of any size has one."""
    scan, shown = result.scan, sample_index(len(labels), _MOST_CLICKS, np.random.default_rng(0))
    cloud, prediction = result.sample(_MOST_POINTS, [name for name in COLOURS if name in scan.field_names])
    write_report(
        path,
        title=scan.name,
        summary=summary,
        cloud=cloud,
        view=MapFrame.of(result),
        prediction=prediction,
        clicks_xyz=points_at(scan, labels.index[shown]).xyz,
        clicks_classes=labels.classes[shown],
        plan=result.plan,
        clicks=clicks,
        predicted=result.counts(),
        doubtful=doubtful_counts(result),
        places=places[:_MOST_PLACES],
        reviewed=reviewed,
        label_files=label_files,
    )


def write_report(
    path: str | PathLike[str],
    *,
    title: str,
    summary: str,
    cloud: Cloud,
    view: MapFrame,
    prediction: Prediction,
    clicks_xyz: np.ndarray,
    clicks_classes: np.ndarray,
    plan: Plan,
    clicks: Mapping[int, int],
    predicted: Mapping[int, int],
    doubtful: Mapping[int, int],
    places: Sequence[Place] = (),
    reviewed: bool = False,
    label_files: Iterable[Path] = (),
) -> None:
    """Write the page to `path`. Its `summary` follows the number of points.

    `cloud` with its `prediction`, and the (K, 3) `clicks_xyz`, may be samples, in the scan's coordinates.
    `clicks`, `predicted` and `doubtful` count all such points of each class code.
    """
    palette, names = (
        plan.classes.palette(wording.class_codes(plan.classes, predicted)),
        titles(plan.classes, predicted),
    )
    for code, colour in chosen_colours(label_files, plan.classes).items():
        palette[code] = colour
    xyz = view.frame.apply(cloud.xyz)
    facts, pictures = [("Coordinates", crs.title(view.crs) if view.crs else "no system is declared")], ""
    if (placed := has_position(xyz)).any():
        colours = own_colours(cloud)
        subject = Subject(
            xyz=xyz[placed],
            view=view,
            prediction=prediction[placed],
            colours=None if colours is None else colours[placed],
            clicks_xyz=view.frame.apply(clicks_xyz),
            clicks_classes=clicks_classes,
            click_count=sum(clicks.values()),
            places_xyz=view.frame.apply(np.reshape([place.xyz for place in places], (-1, 3))),
            names=names,
            palette=palette,
        )
        pictures, spans = figures(subject), zip("xyz", cloud.xyz[placed].T, strict=True)
        facts += [(axis, f"{values.min():.10g} to {values.max():.10g}") for axis, values in spans]
    page = Template(files(__package__).joinpath("page.html").read_text("utf-8")).substitute(
        title=escape(title),
        summary=escape(f"{wording.counted(sum(predicted.values()), 'point')} {summary}"),
        classes=class_table(plan.classes, clicks, predicted, doubtful, palette),
        unsure=UNSURE,
        plan="\n".join(
            f"<tr><th>{k}</th><td>{escape(v)}</td></tr>" for k, v in facts + wording.plan_rows(plan)
        ),
        figures=pictures,
        places=places_table(places, names, reviewed=reviewed) if places else "<p>None stands out.</p>",
    )
    with atomic(path) as temporary:
        temporary.write_text(page, "utf-8", errors="replace")
