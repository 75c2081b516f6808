"""A bounding volume hierarchy, so that a ray tries only the few bodies near its way."""

from typing import NamedTuple

import numpy as np

from fewpoint.geometry.kernels import kernel

DEEPEST = 60
_LEAF = 3


class Hierarchy(NamedTuple):
    """A binary tree of boxes, whose root is node 0.

    Attributes:
        boxes: (nodes, 2, 3), the lowest and the highest corner.
        links: (nodes, 2). A leaf holds ``order[start:stop]``. Any other has its first child, and -1.
        order: The bodies, leaf by leaf.
    """

    boxes: np.ndarray
    links: np.ndarray
    order: np.ndarray

    @classmethod
    def around(cls, centre: np.ndarray, extent: np.ndarray) -> "Hierarchy":
        return cls(*_build(np.ascontiguousarray(centre), np.ascontiguousarray(extent)))


@kernel
def _build(centre: np.ndarray, extent: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Halve each node where its bodies' centres spread the most, then fit the boxes from the leaves up."""
    order, most = np.arange(len(centre)), 2 * len(centre) + 1
    links, level = np.empty((most, 2), np.int32), np.zeros(most, np.int32)
    links[0, 0], links[0, 1], node, nodes = 0, len(centre), 0, 1
    while node < nodes:
        start, stop = links[node, 0], links[node, 1]
        if stop - start > _LEAF and level[node] < DEEPEST:
            split = _partition(centre, order, start, stop)
            links[nodes, 0], links[nodes, 1] = start, split
            links[nodes + 1, 0], links[nodes + 1, 1] = split, stop
            level[nodes] = level[nodes + 1] = level[node] + 1
            links[node, 0], links[node, 1] = nodes, -1
            nodes += 2
        node += 1
    boxes = np.empty((nodes, 2, 3))
    for node in range(nodes - 1, -1, -1):
        first, stop = links[node, 0], links[node, 1]
        for k in range(3):
            low, high = 1e30, -1e30
            for i in range(first, stop):
                low = min(low, centre[order[i], k] - extent[order[i], k])
                high = max(high, centre[order[i], k] + extent[order[i], k])
            if stop < 0:
                low = min(boxes[first, 0, k], boxes[first + 1, 0, k])
                high = max(boxes[first, 1, k], boxes[first + 1, 1, k])
            boxes[node, 0, k], boxes[node, 1, k] = low, high
    return boxes, links[:nodes], order


@kernel
def _partition(centre: np.ndarray, order: np.ndarray, start: int, stop: int) -> int:
    axis, widest, middle = 0, -1.0, 0.0
    for k in range(3):
        low, high = np.inf, -np.inf
        for i in range(start, stop):
            low, high = min(low, centre[order[i], k]), max(high, centre[order[i], k])
        if high - low > widest:
            axis, widest, middle = k, high - low, (low + high) / 2
    split = start
    for i in range(start, stop):
        if centre[order[i], axis] < middle:
            order[i], order[split] = order[split], order[i]
            split += 1
    return split if start < split < stop else (start + stop) // 2
