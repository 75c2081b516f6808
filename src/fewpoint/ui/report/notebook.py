"""A prediction as a notebook shows it: a picture, and the table of its classes."""

import numpy as np

from fewpoint.core.classes import ClassTable
from fewpoint.core.cloud import Prediction
from fewpoint.products.places import is_doubtful
from fewpoint.ui.report.figures import as_uri, under_any_ceiling
from fewpoint.ui.report.picture import Picture
from fewpoint.ui.report.tables import class_table
from fewpoint.ui.wording import counted


def as_html(prediction: Prediction) -> str:
    """A part of a prediction has no picture, since it no longer knows its points."""
    glimpse, picture = prediction.glimpse, ""
    classes = glimpse.classes if glimpse else ClassTable()
    predicted, doubtful = (
        dict(enumerate(np.bincount(each).tolist()))
        for each in (prediction.classes, prediction.classes[is_doubtful(prediction)])
    )
    palette = classes.palette(code for code, count in predicted.items() if count)
    if glimpse and len(glimpse.xyz):
        shown = under_any_ceiling(glimpse.xyz)
        view = Picture(glimpse.xyz[shown], bearing=-28, elevation=36, size=(900, 520))
        source = as_uri(view, palette[prediction.classes[glimpse.index[shown]]])
        picture = f'<img src="{source}" alt="The classes" style="max-width:100%;background:#1b1f26">'
    objects = np.count_nonzero(np.unique(prediction.instance)) if prediction.instance is not None else None
    summary = counted(len(prediction), "point") + (
        "" if objects is None else f", {counted(int(objects), 'object')}"
    )
    return f"<div>{picture}<p>{summary}</p>{class_table(classes, {}, predicted, doubtful, palette)}</div>"
