"""What is drawn over a picture, as SVG: coordinates, a scale bar and numbered places."""

import numpy as np
from matplotlib.ticker import MaxNLocator

from fewpoint.products.mapping import MapFrame
from fewpoint.ui.report.picture import Picture
from fewpoint.ui.wording import length


def coordinates(picture: Picture, view: MapFrame) -> str:
    """Ticks in the scan's own coordinates, along the upper and the left edge of a top view."""
    corners, marks = view.on_map(picture.plan_corners()), []
    if view.frame.is_earth_centred:
        return ""
    for axis, size in enumerate((picture.width, picture.height)):
        start, stop = corners[:, axis]
        for value in MaxNLocator(max(1, size // 110), steps=[1, 2, 5, 10]).tick_values(
            *sorted((start, stop))
        ):
            if 50 < (at := size * (value - start) / (stop - start)) < size - 50:
                place = f"translate(0 {at:.1f}) rotate(-90)" if axis else f"translate({at:.1f} 0)"
                text = f"{round(value, 9) + 0:.10g}"
                marks.append(f'<g transform="{place}"><path d="M0 0v9"/><text y="27">{text}</text></g>')
    return "".join(marks)


def scale_bar(picture: Picture, metres_per_unit: float | None) -> str:
    """A round length of up to a quarter of the picture's width. At a slant, it holds from left to right."""
    most = picture.width / 4 / picture.scale
    power = 10 ** np.floor(np.log10(most))
    size = float(max(step * power for step in (1, 2, 5) if step == 1 or step * power <= most))
    pixels, text = size * picture.scale, length(size, metres_per_unit) + " units" * (not metres_per_unit)
    return (
        f'<g class="scale" transform="translate({picture.width - 24 - pixels:.1f} {picture.height - 14})">'
        f'<path d="M0 -7v7h{pixels:.1f}v-7"/><text x="{pixels / 2:.1f}" y="-10">{text}</text></g>'
    )


def numbered(picture: Picture, xyz: np.ndarray) -> str:
    return "".join(
        f'<g transform="translate({x:.0f} {y:.0f})"><circle r="15" fill="#1d232b"/>'
        f'<text y="6">{number}</text></g>'
        for number, (x, y, _) in reversed(list(enumerate(picture.project(xyz), 1)))
    )
