"""How large, and how slender, the labelled objects are. A few clicks on each are enough to tell."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fewpoint.geometry.graphs import means
from fewpoint.geometry.neighbours import PointTree
from fewpoint.pipeline.scene import Scene


class Extent(NamedTuple):
    """The typical object.

    Attributes:
        radius: The root mean square distance of its points from its centre, once heights are flattened.
        flatten: The factor on heights, at most 1, that makes a tall object about as high as it is wide.
    """

    radius: float
    flatten: float


def typical_extent(scenes: Sequence[Scene], spacing: float) -> Extent:
    """The median over all objects. With one click on each, the gaps between clicks stand in for their size."""
    variances, gaps = [np.zeros((0, 3))], [np.zeros(0)]
    for scene in scenes:
        if scene.instance is None or not scene.instance.any():
            continue
        xyz = scene.xyz[scene.instance > 0]
        xyz = xyz - xyz[0]
        _, owner, counts = np.unique(
            scene.instance[scene.instance > 0], return_inverse=True, return_counts=True
        )
        centres = means(owner, xyz, len(counts))
        squares = means(owner, (xyz - centres[owner]) ** 2, len(counts))
        variances.append((squares * (counts / (counts - 1).clip(1))[:, None])[counts > 1])
        if len(centres) > 1:
            gaps.append(np.sqrt(PointTree(centres).nearest(centres, 2)[1][:, 1]))
    variance, gap = np.concatenate(variances), np.concatenate(gaps)
    if not len(variance):
        return Extent(float(np.clip(np.median(gap) / 3 if len(gap) else np.inf, spacing, 10 * spacing)), 1.0)
    across, up = variance[:, :2].sum(1) + spacing**2, variance[:, 2] + spacing**2
    flatten = float(np.sqrt(np.median(across / up)).clip(0.1, 1))
    return Extent(float(np.sqrt(np.median(across + flatten**2 * up))), flatten)
