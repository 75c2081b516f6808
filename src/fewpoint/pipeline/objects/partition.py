"""From affinities between nodes to objects."""

from dataclasses import dataclass

import numpy as np

from fewpoint.geometry.agglomerate import Agglomeration
from fewpoint.geometry.graphs import means

TOGETHER = 0.5
_FRAGMENT, _ABSORB, _CRUMB = 0.15, 0.02, 0.1
_LEVEL_WEIGHT = 2.0


@dataclass(frozen=True, eq=False)
class Reading:
    """N points, the M nodes that stand for them, and E pairs of nodes.

    Attributes:
        probabilities: (N, classes) float32.
        points: (M,) the point that each node is.
        node_of: (N,) each point's node.
        position: (M, 3) float32, in node voxels, with heights flattened.
        pairs: (E, 2).
        level: (E,) the level that each pair comes from. Its length doubles with each.
        affinity: (E,) the chance that a pair lies on one object.
    """

    probabilities: np.ndarray
    points: np.ndarray
    node_of: np.ndarray
    position: np.ndarray
    pairs: np.ndarray
    level: np.ndarray
    affinity: np.ndarray


def partition(reading: Reading, object_size: np.ndarray) -> np.ndarray:
    """(M,) each node's object, with 0 for none. `object_size` is each class's typical one, in nodes."""
    probabilities = reading.probabilities[reading.points]
    inside = probabilities[:, object_size > 0].sum(1) > 0.2
    used = inside[reading.pairs].all(1)
    clusters = Agglomeration(
        len(inside), reading.pairs[used], reading.affinity[used], _LEVEL_WEIGHT ** reading.level[used]
    )

    def share_of_typical(cluster: np.ndarray) -> np.ndarray:
        sizes = np.bincount(cluster)
        return (
            sizes
            / object_size.clip(1)[(means(cluster, probabilities, len(sizes)) * (object_size > 0)).argmax(1)]
        )

    clusters.merge_above(TOGETHER)
    clusters.absorb(lambda cluster: share_of_typical(cluster) < _FRAGMENT, _ABSORB)
    return (clusters.cluster + 1) * (
        inside & (share_of_typical(clusters.cluster) >= _CRUMB)[clusters.cluster]
    )
