"""The report's views, each as an HTML figure with its picture inside it."""

from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass
from html import escape

import numpy as np

from fewpoint.core.cloud import Prediction
from fewpoint.products.mapping import MapFrame
from fewpoint.ui.colours import css, object_colours, ramp, stretched
from fewpoint.ui.report.overlays import coordinates, numbered, scale_bar
from fewpoint.ui.report.picture import Picture, png
from fewpoint.ui.wording import counted


@dataclass(frozen=True, eq=False)
class Subject:
    """What is drawn: (N, 3) finite points with their prediction and own colours, clicks, and places to check.

    All lie in the frame of the `view`.
    """

    xyz: np.ndarray
    view: MapFrame
    prediction: Prediction
    colours: np.ndarray | None
    clicks_xyz: np.ndarray
    clicks_classes: np.ndarray
    click_count: int
    places_xyz: np.ndarray
    names: Mapping[int, str]
    palette: np.ndarray


def figures(subject: Subject) -> str:
    prediction = subject.prediction
    shown = under_any_ceiling(subject.xyz)
    xyz, cut = subject.xyz[shown], "" if shown.all() else " The ceiling is cut away."
    classes = subject.palette[prediction.classes[shown]]
    top, oblique = Picture(xyz), Picture(xyz, bearing=-28, elevation=36, size=(1500, 850))
    own = stretched("grey", xyz[:, 2]) if subject.colours is None else subject.colours[shown]
    stops = ",".join(map(css, ramp("confidence", np.linspace(0, 1, 9))))
    scale = f'0 <span class="ramp" style="background:linear-gradient(90deg,{stops})"></span> 1'
    confidence = ramp("confidence", prediction.confidence[shown])
    unit = subject.view.frame.metres_per_unit
    axes, bar = coordinates(top, subject.view) + scale_bar(top, unit), scale_bar(oblique, unit)
    places = axes + numbered(top, subject.places_xyz)
    parts = [
        _figure("Classes", f"The result, seen at a slant.{cut}", oblique, classes, bar, wide=True),
        _figure(
            "Clicks" if subject.click_count else "Scan",
            _clicks_caption(subject),
            top,
            own,
            axes + _markers(subject, top),
        ),
        _figure("Top view", f"The predicted classes.{cut}", top, classes, axes),
        _figure("Confidence", f"{scale}. The numbers are the places to check next.", top, confidence, places),
    ]
    if prediction.instance is not None:
        colours = object_colours(prediction.instance[shown])
        parts.append(_figure("Objects", "One colour for each object. Grey is no object.", top, colours, axes))
    else:
        parts.append(
            _figure("Confidence at a slant", "Also shows the sides of things.", oblique, confidence, bar)
        )
    return "\n".join([*parts, _side_view(subject)])


def under_any_ceiling(xyz: np.ndarray) -> np.ndarray:
    """An (N,) mask that leaves out the top of a scan which is covered over, as a room is."""
    low, high = np.percentile(xyz, [1, 99], axis=0)
    under = xyz[:, 2] < high[2] - 0.15 * (high[2] - low[2])
    shares = (xyz[:, :2] - low[:2]) / np.maximum(high - low, 1e-12)[:2]
    cells = (16 * shares).clip(0, 15).astype(int) @ (16, 1)
    covered = np.isin(cells[under], cells[~under])
    return under if under.mean() > 0.4 and covered.mean() > 0.9 else np.ones(len(xyz), bool)


def _side_view(subject: Subject) -> str:
    """A slice along the longer side, since a view of everything would show only the nearest things."""
    low, high = np.percentile(subject.xyz[:, :2], [2, 98], axis=0)
    thin = int(np.argmin(high - low))
    off_middle = np.abs(subject.xyz[:, thin] - np.median(subject.xyz[:, thin]))
    tall = np.ptp(np.percentile(subject.xyz[:, 2], [2, 98])) > 0.7 * (high - low).max()
    shown = off_middle <= (np.inf if tall else max(0.15 * (high - low)[thin], off_middle.min()))
    picture = Picture(subject.xyz[shown], bearing=0 if thin else 90, elevation=0, size=(1500, 700))
    caption = f"{'Everything' if tall else 'A slice through the middle'}, with {'yx'[thin]} to the right."
    colours = subject.palette[subject.prediction.classes[shown]]
    return _figure(
        "Side view",
        caption,
        picture,
        colours,
        scale_bar(picture, subject.view.frame.metres_per_unit),
        wide=True,
    )


def _clicks_caption(subject: Subject) -> str:
    shown, count = len(subject.clicks_xyz), subject.click_count
    some = f"{shown:,} of " if shown < count else ""
    backdrop = "heights" if subject.colours is None else "colours"
    if not count:
        return f"Its own {backdrop}."
    return f"{some}{counted(count, 'click')}, over the scan's {backdrop}."


def _markers(subject: Subject, picture: Picture) -> str:
    radius = 7 if len(subject.clicks_xyz) <= 300 else 4.5
    return "".join(
        f'<circle cx="{x:.0f}" cy="{y:.0f}" r="{radius}" fill="{css(subject.palette[code])}">'
        f"<title>{escape(subject.names.get(code, str(code)))}</title></circle>"
        for (x, y, _), code in zip(
            picture.project(subject.clicks_xyz), subject.clicks_classes.tolist(), strict=True
        )
    )


def as_uri(picture: Picture, colours: np.ndarray) -> str:
    return "data:image/png;base64," + b64encode(png(picture.paint(colours))).decode()


def _figure(
    title: str, caption: str, picture: Picture, colours: np.ndarray, overlay: str, *, wide: bool = False
) -> str:
    size = f"{picture.width} {picture.height}"
    return (
        f'<figure class="{"wide" if wide else "half"}"><figcaption><h2>{title}</h2>{caption}</figcaption>'
        f'<svg viewBox="0 0 {size}" role="img" aria-label="{title}"><image width="{picture.width}" '
        f'height="{picture.height}" href="{as_uri(picture, colours)}"/>{overlay}</svg></figure>'
    )
