"""How large the labelled objects are. A few clicks on each are enough to tell."""

from collections.abc import Iterable

import numpy as np

from fewpoint.data.measuring import LABELS_OF_AN_OBJECT
from fewpoint.data.plan import Plan
from fewpoint.data.scene import Scene
from fewpoint.geometry.graphs import commonest, means


def object_radii(scenes: Iterable[Scene]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each labelled object, its class number, its labels, and their root mean square spread.

    The spread of a single label is NaN.
    """
    found = [(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))]
    for scene in scenes:
        if scene.instance is not None and len(members := np.flatnonzero(scene.instance > 0)):
            _, owner, counts = np.unique(scene.instance[members], return_inverse=True, return_counts=True)
            xyz = scene.xyz[members]
            squares = np.bincount(owner, np.square(xyz - means(owner, xyz, len(counts))[owner]).sum(1))
            radii = np.sqrt(squares / np.where(counts > 1, counts - 1, np.nan))
            found.append((commonest(owner, scene.target[members], len(counts)), counts, radii))
    classes, counts, radii = map(np.concatenate, zip(*found, strict=True))
    return classes, counts, radii


def marked_radii(scenes: Iterable[Scene], plan: Plan) -> tuple[float, ...]:
    """For each class to split, the lower quartile of its marked objects' spreads; 0 without two of those.

    Two clicks with one id mark no object: they only join two pieces.
    """
    classes, counts, radii = object_radii(scenes)
    marked = (counts >= LABELS_OF_AN_OBJECT) & (radii > 0)
    each = (radii[marked & (classes == n)] for n in plan.classes.numbers(np.array(plan.object_classes)))
    return tuple(float(np.quantile(own, 0.25)) if len(own) > 1 else 0.0 for own in each)


def typical_radius(scenes: Iterable[Scene], plan: Plan) -> float:
    """The median spread. With one click on each object, that of one that is a few points across."""
    radii = object_radii(scenes)[2]
    return max(float(np.median(radii[radii > 0])), plan.spacing) if (radii > 0).any() else 5 * plan.spacing
