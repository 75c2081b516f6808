"""Objects for the labeller to show at once. Learning them, as an export does, takes too long for that."""

from collections.abc import Collection

import numpy as np
from scipy.spatial import cKDTree

from fewpoint.ui.labeller.learner import Guess
from fewpoint.ui.labeller.shown import Shown


def preview_objects(shown: Shown, guess: Guess, split: Collection[str]) -> np.ndarray:
    """(N,) ids: the connected pieces of the classes in `split`, shared among the objects clicked on them."""
    from fewpoint.data.plan import Plan
    from fewpoint.instances.connected import connected_objects

    points, spacing = shown.stage.points.astype(np.float64), shown.stage.spacing
    plan = Plan(spacing=spacing, voxel=spacing, levels=1)
    pieces = connected_objects(points, guess.classes, np.array([name in split for name in guess.names]), plan)
    clicks = [click for click in guess.revision.clicks if click.instance]
    places = shown.find([click.point for click in clicks])
    places, given = places[places >= 0], np.array([click.instance for click in clicks], np.int64)[places >= 0]
    ids = np.where(pieces > 0, pieces + given.max(initial=0), 0)
    for piece in set(pieces[places].tolist()) - {0}:
        members, on_it = np.flatnonzero(pieces == piece), pieces[places] == piece
        ids[members] = given[on_it][cKDTree(points[places[on_it]]).query(points[members])[1]]
    return ids
