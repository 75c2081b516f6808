"""Marking, selecting, joining and splitting objects. Each edit is only labels with object ids."""

from dataclasses import replace

import numpy as np

from fewpoint.core.errors import FewpointError
from fewpoint.ui.labeller.actions.classes import entry_of
from fewpoint.ui.labeller.actions.labels import checked, labelled
from fewpoint.ui.labeller.labels.revision import Revision
from fewpoint.ui.labeller.objects import ObjectMap
from fewpoint.ui.labeller.workspace import Workspace

_NO_OBJECTS = "No class is split into objects yet. Tick Objects in a class's menu, or press O and click one."
_ANCHORS = 8


def new_object(work: Workspace) -> None:
    """Give the labels that follow one new object id."""
    work.revision.with_id(work.chosen)
    work.review.ask(None)
    work.instance = work.revision.free_instance()
    work.show(selected=None, isolated=False)


def select(work: Workspace, point: int) -> None:
    checked(work, [point])
    if not (work.revision.split or work.revision.mends):
        raise FewpointError(_NO_OBJECTS)
    work.review.ask(None)
    work.instance = ""
    work.show(selected=point)


def join(work: Workspace, point: int) -> None:
    """Make a point, and the object that it is on, part of the selected object."""
    revision, name, instance = _claimed(work)
    absorbed = set(_marked_on(work, int(checked(work, [point])[0])))
    anchors = np.setdiff1d(_anchors(work, [work.display.selected, point]), revision.labels.scans[0].index)
    rows = (
        row.labelled(name, instance) if len(row.points) and row.instance in absorbed else row
        for row in revision.rows
    )
    revision = labelled(work, replace(revision, rows=tuple(rows)), anchors.tolist(), name, instance)
    work.history.commit(labelled(work, revision, [point], name, instance))


def split(work: Workspace, point: int) -> None:
    """Start another object than the selected one at a point. It takes the paint that is nearest to it."""
    if point == work.display.selected:
        raise FewpointError(
            "That is the point that holds the selection. Click the part that does not belong."
        )
    revision, name, instance = _claimed(work)
    own, new = (
        [row.points for row in revision.labelling if row.instance == instance],
        revision.free_instance(),
    )
    clicks = np.concatenate([checked(work, [point]), *(each for each in own if len(each) == 1)])
    paint = np.concatenate([clicks[:0], *(each for each in own if len(each) > 1)])
    offsets = work.points.at(paint)["xyz"][:, None] - work.points.at(clicks)["xyz"]
    revision = labelled(work, revision, paint[np.square(offsets).sum(2).argmin(1) == 0].tolist(), name, new)
    work.history.commit(labelled(work, revision, [point], name, new))


def next_doubtful(work: Workspace) -> None:
    """Select the least sure object that has not been shown yet, and go there."""
    if work.display.look != "Objects":
        work.show(look="Objects", hidden_values=frozenset())

    def step(objects: ObjectMap) -> None:
        seen = work.review.objects_seen
        if not len(members := objects.most_doubtful(seen)):
            seen.clear()
            work.tell("That was every object. D starts again." if objects.count else _NO_OBJECTS)
            return
        xyz = work.points.at(members)["xyz"]
        seen.append(int(members[np.square(xyz - xyz.mean(0)).sum(1).argmin()]))
        select(work, seen[-1])
        work.fly_to(xyz.min(0), xyz.max(0))

    if "objects" not in work.busy:
        work.slowly("objects", "Looking for a doubtful object", work.learner.separate, step)


def isolate_object(work: Workspace) -> None:
    work.show(isolated=work.display.selected is not None and not work.display.isolated)


def hide_object(work: Workspace) -> None:
    if (selected := work.display.selected) is not None:
        work.show(hidden_objects=(*work.display.hidden_objects, selected), selected=None, isolated=False)


def _claimed(work: Workspace) -> tuple[Revision, str, str]:
    """A revision in which the selected point has a click with an object id, and that click's class and id."""
    point, objects, revision = work.display.selected, work.learner.objects, work.revision
    if point is None or objects is None or not objects.id_at(point):
        raise FewpointError("Select an object first: press S and click one.")
    if not (revision.can_learn or revision.mends):
        raise FewpointError(
            "Objects follow your clicks once two classes have labels. Keep the prediction first."
        )
    name = entry_of(work, objects.class_number(point)).name
    own = [row.instance for row in revision.labelling if row.instance and point in row.points]
    instance = next(iter(own or _marked_on(work, point)), revision.free_instance())
    return labelled(work, revision, [point], name, instance), name, instance


def _anchors(work: Workspace, points: list[int | None]) -> np.ndarray:
    """A few points of the objects at these points. Labelled, they keep a joined object from losing parts."""
    objects, rng = work.learner.objects, np.random.default_rng(0)
    assert objects
    return np.concatenate([rng.permutation(objects.members(p))[:_ANCHORS] for p in points if p is not None])


def _marked_on(work: Workspace, point: int) -> list[str]:
    """The ids of the labels on the object that a point is on."""
    objects = work.learner.objects
    if objects is None or not (wanted := objects.id_at(point)):
        return []
    marked = (row for row in work.revision.labelling if row.instance)
    return [row.instance for row in marked if (objects.ids(row.points) == wanted).mean() > 0.5]
