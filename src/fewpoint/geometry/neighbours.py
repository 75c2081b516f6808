"""Farthest-point sampling, ball query and nearest neighbours, all on one k-d tree.

They depend on positions alone, so they run on the host while a batch is prepared and leave the device to
the network. The kernels release the GIL, so that several samples can be prepared at once.
"""

import numpy as np

from fewpoint.geometry.kernels import kernel, run_split

_LEAF = 24


class PointTree:
    """A balanced k-d tree over (N, 3) points near the origin, N ≥ 1. Every search is exact.

    Node n has children 2n and 2n + 1, and the second half of the nodes are the leaves.
    """

    def __init__(self, xyz: np.ndarray) -> None:
        nodes = 2 << int(len(xyz) // _LEAF).bit_length()
        self._points = np.array(xyz.T, np.float32, order="C")
        self._order = np.arange(len(xyz), dtype=np.int32)
        self._spans = np.zeros((nodes, 2), np.int32)
        self._boxes = np.zeros((nodes, 2, 3), np.float32)
        _build(*self._arrays)

    @property
    def _arrays(self) -> tuple[np.ndarray, ...]:
        return self._points, self._order, self._spans, self._boxes

    def farthest(self, count: int) -> np.ndarray:
        """(count,) points, starting with point 0, each as far as can be from those before it; count ≤ N.

        Any prefix is itself a farthest-point sample, so one call serves every level of a network.
        """
        chosen = np.empty(count, np.int32)
        _farthest(*self._arrays, int(self._order.argmin()), chosen)
        return chosen

    def nearest(self, places: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The (M, count) points nearest to (M, 3) places, nearest first, and their squared distances.

        If the tree has too few points, the nearest is repeated.
        """
        return self._search(places, count, np.inf, by_distance=True)

    def within(self, places: np.ndarray, radius: float, count: int) -> np.ndarray:
        """Ball query: the (M, count) lowest-numbered points within `radius` of each of (M, 3) places.

        As in PointNet++, the first is repeated where there are too few, and an empty ball gives point 0.
        """
        return self._search(places, count, radius**2, by_distance=False)[0]

    def _search(
        self, places: np.ndarray, count: int, limit: float, *, by_distance: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        places = np.ascontiguousarray(places, np.float32)
        found, keys = np.zeros((len(places), count), np.int32), np.zeros((len(places), count))
        run_split(_search, len(places), *self._arrays, places, float(limit), by_distance, found, keys)
        return found, keys


def nearest_points(points: np.ndarray, places: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """`PointTree.nearest` for map coordinates, in 2 or 3 dimensions: (M, count) points and distances.

    Of points equally far the lowest-numbered comes first. If there are too few, the rest are infinitely far.
    """
    origin = np.median(points[:: len(points) // 1000 + 1], axis=0)
    local, wanted = (np.pad(each - origin, ((0, 0), (0, 3 - len(origin)))) for each in (points, places))
    found = PointTree(local).nearest(wanted, count)[0].astype(np.int64)
    distance = np.linalg.norm(points[found] - places[:, None], axis=2)  # the tree's own are float32
    distance[:, len(points) :] = np.inf
    order = np.lexsort((found, distance))
    return np.take_along_axis(found, order, 1), np.take_along_axis(distance, order, 1)


@kernel
def _build(points: np.ndarray, order: np.ndarray, spans: np.ndarray, boxes: np.ndarray) -> None:
    spans[1, 1] = len(order)
    for node in range(1, len(spans)):
        start, stop = spans[node, 0], spans[node, 1]
        axis, widest = 0, -1.0
        for k in range(3):
            low = high = points[k, start]
            for i in range(start, stop):
                low, high = min(low, points[k, i]), max(high, points[k, i])
            boxes[node, 0, k], boxes[node, 1, k] = low, high
            if high - low > widest:
                axis, widest = k, high - low
        if 2 * node < len(spans):
            middle = (start + stop) // 2
            _select(points, order, axis, start, stop - 1, middle)
            spans[2 * node, 0], spans[2 * node, 1] = start, middle
            spans[2 * node + 1, 0], spans[2 * node + 1, 1] = middle, stop


@kernel
def _select(points: np.ndarray, order: np.ndarray, axis: int, left: int, right: int, middle: int) -> None:
    """Hoare's selection: afterwards no point before `middle` lies beyond any from there on."""
    while left < right:
        pivot, i, j = points[axis, middle], left, right
        while i <= j:
            while points[axis, i] < pivot:
                i += 1
            while pivot < points[axis, j]:
                j -= 1
            if i <= j:
                order[i], order[j] = order[j], order[i]
                for k in range(3):
                    points[k, i], points[k, j] = points[k, j], points[k, i]
                i, j = i + 1, j - 1
        if j < middle:
            left = i
        if middle < i:
            right = j


@kernel
def _gap(boxes: np.ndarray, node: int, x: float, y: float, z: float) -> float:
    """The squared distance from a place to a node's box."""
    dx = min(max(x, boxes[node, 0, 0]), boxes[node, 1, 0]) - x
    dy = min(max(y, boxes[node, 0, 1]), boxes[node, 1, 1]) - y
    dz = min(max(z, boxes[node, 0, 2]), boxes[node, 1, 2]) - z
    return dx * dx + dy * dy + dz * dz


@kernel
def _farthest(
    points: np.ndarray, order: np.ndarray, spans: np.ndarray, boxes: np.ndarray, at: int, chosen: np.ndarray
) -> None:
    """Each node knows its farthest point, so a new choice visits only the nodes that it can bring nearer."""
    distance = np.full(len(order), np.inf, np.float32)
    best, queue = spans[:, 0].copy(), np.ones(len(spans), np.int32)
    for number in range(len(chosen)):
        chosen[number] = order[at]
        x, y, z = points[0, at], points[1, at], points[2, at]
        head, tail = 0, 1
        while head < tail:
            node = queue[head]
            head += 1
            for child in range(2 * node, min(2 * node + 2, len(spans))):
                if _gap(boxes, child, x, y, z) <= distance[best[child]]:
                    queue[tail] = child
                    tail += 1
        distance[at] = -1  # never chosen again, even among duplicates
        for place in range(tail - 1, -1, -1):
            node = queue[place]
            if 2 * node < len(spans):
                left, right = best[2 * node], best[2 * node + 1]
                best[node] = left if distance[left] >= distance[right] else right
                continue
            most = np.float32(-2)
            for i in range(spans[node, 0], spans[node, 1]):
                dx, dy, dz = points[0, i] - x, points[1, i] - y, points[2, i] - z
                distance[i] = min(distance[i], dx * dx + dy * dy + dz * dz)
                if distance[i] > most:
                    most, best[node] = distance[i], i
        at = best[1]


@kernel
def _search(
    start: int, stop: int, points: np.ndarray, order: np.ndarray, spans: np.ndarray, boxes: np.ndarray,
    places: np.ndarray, limit: float, by_distance: bool, found: np.ndarray, keys: np.ndarray,
) -> None:  # fmt: skip
    """Keep the points within `limit` that have the lowest keys: squared distances, or point numbers."""
    count, stack = found.shape[1], np.empty(64, np.int64)
    for row in range(start, stop):
        x, y, z = places[row, 0], places[row, 1], places[row, 2]
        reach, held, depth = limit, 0, 1
        stack[0] = 1
        while depth:
            depth -= 1
            node = stack[depth]
            if _gap(boxes, node, x, y, z) >= reach:
                continue
            if 2 * node < len(spans):
                near = 2 * node + (_gap(boxes, 2 * node + 1, x, y, z) < _gap(boxes, 2 * node, x, y, z))
                stack[depth], stack[depth + 1] = near ^ 1, near
                depth += 2
                continue
            for i in range(spans[node, 0], spans[node, 1]):
                dx, dy, dz = points[0, i] - x, points[1, i] - y, points[2, i] - z
                distance = dx * dx + dy * dy + dz * dz
                key = np.float64(distance) if by_distance else np.float64(order[i])
                if distance >= reach or (held == count and key >= keys[row, count - 1]):
                    continue
                slot = min(held, count - 1)
                held = slot + 1
                while slot and keys[row, slot - 1] > key:
                    keys[row, slot], found[row, slot] = keys[row, slot - 1], found[row, slot - 1]
                    slot -= 1
                keys[row, slot], found[row, slot] = key, order[i]
                if by_distance and held == count:
                    reach = keys[row, count - 1]
        for slot in range(held, count):
            keys[row, slot], found[row, slot] = keys[row, 0], found[row, 0]
