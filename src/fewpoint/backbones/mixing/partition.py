"""From affinities between nodes to objects."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from fewpoint.backbones.mixing.agglomerate import Agglomeration
from fewpoint.geometry.graphs import commonest
from fewpoint.geometry.neighbours import PointTree

_BAR = 0.87  # as a share of the usual affinity within an object
_FAINT = 0.01  # the least affinity that still draws a fragment to a neighbour
_FRAGMENT, _SPECK = 0.5, 0.2  # as shares of a small object
_GAP, _WIDEST_GAP = 0.4, 32.0  # that a fragment may be joined over: in widths of a small object, and in nodes
_CONTACT = 1.0  # as in `Agglomeration.merge_above`


@dataclass(frozen=True, eq=False)
class AffinityGraph:
    """What is believed about N points, the M nodes that stand for them, and E pairs of nodes.

    Attributes:
        probabilities: (N, classes) float32.
        points: (M,) the point that each node is.
        node_of: (N,) each point's node.
        position: (M, 3) float32, in node voxels, with heights flattened.
        pairs: (E, 2).
        affinity: (E,) from 0 to 1, how likely a pair is to lie on one object.
    """

    probabilities: np.ndarray
    points: np.ndarray
    node_of: np.ndarray
    position: np.ndarray
    pairs: np.ndarray
    affinity: np.ndarray


def partition(graph: AffinityGraph, small: np.ndarray, cohesion: float) -> np.ndarray:
    """(M,) each node's object, with 0 for none.

    Nodes of one class merge by average linkage. The smaller a piece is beside the training objects, the less
    affinity it needs to join a neighbour, and a fragment that finds none nearby is no object.

    Args:
        graph: The classes and affinities.
        small: (classes,) the nodes of a small training object, with 0 for a class that has none.
        cohesion: The mean affinity within training objects.
    """
    learned, probabilities = small > 0, graph.probabilities[graph.points]
    if not learned.any():
        return np.zeros(len(graph.points), np.int64)
    classes = np.where(learned, probabilities, -1).argmax(1)
    inside = probabilities[:, learned].sum(1) > 0.2
    used = inside[graph.pairs].all(1)
    pairs, affinity = graph.pairs[used], graph.affinity[used]
    alike = classes[pairs[:, 0]] == classes[pairs[:, 1]]

    def smaller(limits: np.ndarray, cluster: np.ndarray) -> np.ndarray:
        sizes = np.bincount(cluster)
        return sizes < limits[commonest(cluster, classes, len(sizes))]

    clusters = Agglomeration(len(inside), pairs[alike], affinity[alike])
    clusters.merge_above(_BAR * cohesion, contact=_CONTACT)
    for ease in np.linspace(1, 0, 9)[1:]:
        clusters.absorb(partial(smaller, small * max(_FRAGMENT, ease)), max(_BAR * cohesion * ease, _FAINT))

    pieces, least = clusters.cluster, small[learned].min()
    clusters = Agglomeration(pieces.max() + 1, pieces[pairs], affinity)  # specks may cross classes
    clusters.absorb(lambda cluster: np.bincount(cluster[pieces]) < _SPECK * least, _FAINT)
    objects = clusters.cluster[pieces]
    fragments = _FRAGMENT * np.sqrt(
        small * least
    )  # the root spares a large object of which little can be seen
    fragment = smaller(fragments, objects)[objects]
    for number in np.flatnonzero(learned):
        own = inside & (classes == number)
        gap = min(_GAP * np.sqrt(small[number]), _WIDEST_GAP)
        objects = _bridge(graph.position, objects, own & fragment, own & ~fragment, gap)
    return (objects + 1) * (inside & ~smaller(fragments, objects)[objects])


def _bridge(
    position: np.ndarray, objects: np.ndarray, loose: np.ndarray, solid: np.ndarray, gap: float
) -> np.ndarray:
    """Each object of `loose` nodes joins that of the nearest `solid` node, if it is within `gap`."""
    if not loose.any() or not solid.any():
        return objects
    found, squares = (values[:, 0] for values in PointTree(position[solid]).nearest(position[loose], 1))
    order = np.argsort(squares)[: np.count_nonzero(squares < gap**2)]
    joining, first = np.unique(objects[loose][order], return_index=True)
    joined = np.arange(objects.max() + 1)
    joined[joining] = objects[solid][found[order[first]]]
    return np.unique(joined[objects], return_inverse=True)[1]


def point_ids(graph: AffinityGraph, ids: np.ndarray) -> np.ndarray:
    """(N,) each point's object: its node's in the (M,) `ids` or, if their classes differ, a neighbour's."""
    classes = graph.probabilities.argmax(1)
    node_classes, node = classes[graph.points], graph.node_of.copy()
    odd = np.flatnonzero(node_classes[node] != classes)
    near = PointTree(graph.position).nearest(graph.position[node[odd]], 8)[0]
    node[odd] = near[np.arange(len(odd)), (node_classes[near] == classes[odd, None]).argmax(1)]
    return ids[node]
