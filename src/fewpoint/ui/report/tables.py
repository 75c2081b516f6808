"""The report's tables. Every cell passes through `escape` on its way in."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape

import numpy as np

from fewpoint.core.classes import ClassTable
from fewpoint.products.places import Place
from fewpoint.ui import wording
from fewpoint.ui.colours import css

_SWATCH = "display:inline-block;width:12px;height:12px;margin-right:8px;border-radius:3px;vertical-align:-1px"


def class_table(
    classes: ClassTable,
    clicks: Mapping[int, int],
    predicted: Mapping[int, int],
    doubtful: Mapping[int, int],
    palette: np.ndarray,
) -> str:
    """The counts are by code. With no clicks, that column and classes that were not found are left out."""
    names = titles(classes, predicted)
    names = {code: name for code, name in names.items() if clicks.get(code) or predicted.get(code)}
    rows = [
        [*row, f"{doubtful.get(code, 0) / predicted[code]:.1%}" if predicted.get(code) else ""]
        for code, row in zip(names, wording.class_rows(names, clicks, predicted), strict=True)
    ]
    table = [[*wording.CLASS_COLUMNS, "Doubtful"], *rows]
    swatches = [f'<span style="{_SWATCH};background:{css(palette[code])}"></span>' for code in names]
    return _table(table if clicks else [row[:2] + row[3:] for row in table], swatches)


def places_table(places: Sequence[Place], names: Mapping[int, str], *, reviewed: bool) -> str:
    header = ["Class", *["Looks like", "Mended"] * reviewed, "Points", "Confidence", "x", "y", "z"]
    rows = (
        [
            f"{number}. {names[place.was]}",
            *[names[place.looks_like], f"{place.mended:,}"] * reviewed,
            *(f"{place.points:,}", f"{place.confidence:.2f}", *(f"{value:.10g}" for value in place.xyz)),
        ]
        for number, place in enumerate(places, 1)
    )
    return _table([header, *rows], [""] * len(places))


def titles(classes: ClassTable, predicted: Mapping[int, int]) -> dict[int, str]:
    """A name for each class of a model, and for any other code in its result."""
    return ClassTable({code: str(code) for code, count in predicted.items() if count} | classes).titles()


def _table(rows: Sequence[Sequence[str]], marks: Iterable[str]) -> str:
    """The first row is the header. `marks` are HTML, to start each of the others with."""
    lines = ["".join(f"<th>{escape(cell)}</th>" for cell in rows[0])]
    for mark, (first, *others) in zip(marks, rows[1:], strict=True):
        lines.append(
            f"<td>{mark}{escape(first)}</td>" + "".join(f"<td>{escape(cell)}</td>" for cell in others)
        )
    return "<table>\n" + "".join(f"<tr>{line}</tr>\n" for line in lines) + "</table>"
