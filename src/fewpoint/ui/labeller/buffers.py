"""The arrays that the page draws, as bytes. A cloud is its `POINT`s, and then their colours."""

from collections.abc import Sequence

import numpy as np

from fewpoint.ui.labeller.guesses import GUESS, own_number
from fewpoint.ui.labeller.looks import Height
from fewpoint.ui.labeller.painter import label_palette, with_alpha
from fewpoint.ui.labeller.workspace import Workspace


def node_points(work: Workspace, nodes: Sequence[int]) -> bytes:
    return work.points.of_nodes(nodes).tobytes()


def node_colours(work: Workspace, nodes: Sequence[int]) -> bytes:
    with work.lock:
        painter = work.painter()
    return painter.paint(work.points.of_nodes(nodes), work.learner.guesses.get(nodes)).tobytes()


def pins(work: Workspace) -> bytes:
    """A cloud of the clicks. A pin is hidden, or stands back, with its point."""
    with work.lock:
        revision, painter = work.revision, work.painter()
    clicked = [row.points[0] for row in revision.labelling if len(row.points) == 1 and painter.display.labels]
    index = np.unique(np.array(clicked, np.int64))
    labels = revision.labels.scans[0].among(index)
    points, guesses = work.points.at(index[labels.index]), np.zeros(len(labels), GUESS)
    guesses["number"] = [own_number(revision.codes[code]) for code in labels.classes.tolist()]
    colours = with_alpha(label_palette(revision)[labels.classes], painter.paint(points, guesses)[:, 3])
    return points.tobytes() + colours.tobytes()


def cutout(work: Workspace) -> bytes:
    """A cloud of the present question's surroundings, in the scan's own colours or else by height."""
    with work.lock:
        question, look = work.review.question, work.looks[work.plain_look]
    if not question:
        return b""
    points = question.cutout.points
    look = Height(work.points, points) if isinstance(look, Height) else look
    return points.tobytes() + with_alpha(look.colours(look.values(points))).tobytes()
