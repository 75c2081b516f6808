"""From affinities between nodes to objects."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from fewpoint.geometry.agglomerate import Agglomeration
from fewpoint.geometry.graphs import commonest
from fewpoint.geometry.neighbours import PointTree

_BAR = 0.87  # as a share of the usual affinity within an object
_FAINT = 0.01  # the least affinity that still draws a fragment to a neighbour
_CRUMB, _SPECK = 0.5, 0.2  # as shares of a small object
_LEVEL_WEIGHT = 1.25
_CONTACT = 1.0


@dataclass(frozen=True, eq=False)
class Reading:
    """What is believed about N points, the M nodes that stand for them, and E pairs of nodes.

    Attributes:
        probabilities: (N, classes) float32.
        points: (M,) the point that each node is.
        node_of: (N,) each point's node.
        position: (M, 3) float32, in node voxels, with heights flattened.
        pairs: (E, 2).
        level: (E,) the level that each pair comes from. Its length doubles with each.
        affinity: (E,) from 0 to 1, how likely a pair is to lie on one object.
    """

    probabilities: np.ndarray
    points: np.ndarray
    node_of: np.ndarray
    position: np.ndarray
    pairs: np.ndarray
    level: np.ndarray
    affinity: np.ndarray


def partition(reading: Reading, small: np.ndarray, cohesion: float) -> np.ndarray:
    """(M,) each node's object, with 0 for none.

    Nodes of one class merge by average linkage. The smaller a piece is beside the training objects, the less
    affinity it needs to join a neighbour, and a crumb that finds none is no object.

    Args:
        reading: The classes and affinities.
        small: (classes,) the nodes of a small training object, with 0 for a class that has none.
        cohesion: The mean affinity within training objects.
    """
    learned, probabilities = small > 0, reading.probabilities[reading.points]
    if not learned.any():
        return np.zeros(len(reading.points), np.int64)
    classes = np.where(learned, probabilities, -1).argmax(1)
    inside = probabilities[:, learned].sum(1) > 0.2
    used = inside[reading.pairs].all(1)
    pairs, affinity = reading.pairs[used], reading.affinity[used]
    weight = _LEVEL_WEIGHT ** reading.level[used].astype(float)
    alike = classes[pairs[:, 0]] == classes[pairs[:, 1]]

    def smaller(limits: np.ndarray, cluster: np.ndarray) -> np.ndarray:
        sizes = np.bincount(cluster)
        return sizes < limits[commonest(cluster, classes, len(sizes))]

    clusters = Agglomeration(len(inside), pairs[alike], affinity[alike], weight[alike])
    clusters.merge_above(_BAR * cohesion, contact=_CONTACT)
    for ease in np.linspace(1, 0, 9)[1:]:
        clusters.absorb(partial(smaller, small * max(_CRUMB, ease)), max(_BAR * cohesion * ease, _FAINT))

    pieces, least = clusters.cluster, small[learned].min()
    clusters = Agglomeration(pieces.max() + 1, pieces[pairs], affinity, weight)  # specks may cross classes
    clusters.absorb(lambda cluster: np.bincount(cluster[pieces]) < _SPECK * least, _FAINT)
    objects = clusters.cluster[pieces]
    # The root spares a large object, such as a table, of which little can be seen.
    return (objects + 1) * (inside & ~smaller(_CRUMB * np.sqrt(small * least), objects)[objects])


def point_ids(reading: Reading, ids: np.ndarray) -> np.ndarray:
    """(N,) each point's object: its node's among the (M,) `ids` or, if their classes differ, a neighbour's."""
    classes = reading.probabilities.argmax(1)
    node_classes, node = classes[reading.points], reading.node_of.copy()
    odd = np.flatnonzero(node_classes[node] != classes)
    near = PointTree(reading.position).nearest(reading.position[node[odd]], 8)[0]
    node[odd] = near[np.arange(len(odd)), (node_classes[near] == classes[odd, None]).argmax(1)]
    return ids[node]
