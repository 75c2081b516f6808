"""How large, and how slender, the labelled objects are. A few clicks on each are enough to tell."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fewpoint.data.plan import Plan
from fewpoint.data.scene import Scene
from fewpoint.geometry.graphs import means
from fewpoint.geometry.neighbours import PointTree
from fewpoint.instances.masks import Masks

_FLATTENINGS = (1.0, 0.5, 0.25)
_SAMPLED = 8  # points of each object
_CLEAR_GAIN = 0.04


class Extent(NamedTuple):
    """The typical object.

    Attributes:
        radius: The root mean square distance of its points from its centre, once heights are flattened.
        flatten: The factor on heights, at most 1, under which a point's neighbours are on its own object
            most often. Trees that stand side by side ask for a low one.
    """

    radius: float
    flatten: float


def typical_extent(scenes: Sequence[Scene], plan: Plan) -> Extent:
    """The median over all objects. With one click on each, the gaps between clicks stand in for size."""
    spacing = plan.spacing
    samples = [sample for scene in scenes if len((sample := _sample(scene, plan))[0])]
    if not any(len(owner) > owner.max() + 1 for _, owner in samples):
        gaps = [np.sqrt(PointTree(xyz).nearest(xyz, 2)[1][:, 1]) for xyz, _ in samples if len(xyz) > 1]
        radius = np.median(np.concatenate(gaps)) / 3 if gaps else np.inf
        return Extent(float(np.clip(radius, spacing, 10 * spacing)), 1.0)

    purity = np.array([_purity(samples, flatten) for flatten in _FLATTENINGS])
    flatten = _FLATTENINGS[purity.argmax()] if purity.max() > purity[0] + _CLEAR_GAIN else 1.0
    variances = []
    for xyz, owner in samples:
        counts = np.bincount(owner)
        offsets = (xyz - means(owner, xyz, len(counts))[owner]) * [1, 1, flatten]
        variances.append(np.bincount(owner, (offsets**2).sum(1))[counts > 1] / (counts[counts > 1] - 1))
    return Extent(max(float(np.sqrt(np.median(np.concatenate(variances)))), spacing), flatten)


def _sample(scene: Scene, plan: Plan) -> tuple[np.ndarray, np.ndarray]:
    """A few points of each object, near the origin, and the number from 0 of the object that each is on."""
    instance = Masks.given(scene, plan).instance
    members = np.flatnonzero(instance > 0)
    if not len(members):
        return np.zeros((0, 3)), members
    members = np.random.default_rng(0).permutation(members)
    members = members[np.argsort(instance[members], kind="stable")]
    _, first, owner = np.unique(instance[members], return_index=True, return_inverse=True)
    kept = np.arange(len(members)) - first[owner] < _SAMPLED
    return scene.xyz[members[kept]] - scene.xyz[members[0]], owner[kept]


def _purity(samples: Sequence[tuple[np.ndarray, np.ndarray]], flatten: float) -> float:
    """How often a sampled point's two nearest are on its own object."""
    alike = []
    for xyz, owner in samples:
        flattened = xyz * [1, 1, flatten]
        alike.append(owner[PointTree(flattened).nearest(flattened, 3)[0][:, 1:]] == owner[:, None])
    return float(np.concatenate(alike).mean())
