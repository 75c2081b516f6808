"""Casting rays at a height map and at convex bodies, some of which let a ray in as leaves do."""

import numpy as np
from scipy.ndimage import maximum_filter

from fewpoint.geometry.kernels import kernel
from pretraining.bodies import Bodies
from pretraining.hierarchy import DEEPEST, Hierarchy
from pretraining.terrain import Terrain

NOTHING, GROUND = -2, -1
_BLOCK = 8
_FAR = 1e9
_INVERSE, _ROUND, _DOME, _SLOPE, _HOLLOW, _DEPTH, _COVER = 3, 12, 15, 16, 18, 19, 20  # the table's columns

Vector = tuple[float, float, float]


class Caster:
    """Finds what rays hit first. A ray stops at a random depth in grass and in leaves.

    Args:
        cover: (B,) the chance that a ray notices each body at all.
    """

    def __init__(self, terrain: Terrain, bodies: Bodies, cover: np.ndarray) -> None:
        is_ball = (bodies.shape[:, :3] >= 1).all(1, keepdims=True)
        extent = np.where(is_ball, np.linalg.norm(bodies.axes, axis=2), np.abs(bodies.axes).sum(2))
        self._tree = Hierarchy.around(bodies.centre, extent)
        x, y, z = np.moveaxis(bodies.axes, 2, 0)
        inverse = np.hstack([np.cross(y, z), np.cross(z, x), np.cross(x, y)])
        inverse /= (inverse[:, :3] * x).sum(1, keepdims=True)
        self._table = np.column_stack([bodies.centre, inverse, bodies.shape, bodies.depth, cover])[
            self._tree.order
        ]
        tops, starts = terrain.floor + terrain.grass, np.arange(0, len(terrain.floor), _BLOCK)
        tops = np.maximum.reduceat(np.maximum.reduceat(maximum_filter(tops, 3), starts, 0), starts, 1)
        self._maps = terrain.floor, terrain.grass, tops, terrain.pixel

    def cast(
        self, origin: np.ndarray, direction: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """For (N, 3) origins and unit directions: the distance, and the body, `GROUND` or `NOTHING`."""
        origin, direction = (
            np.array(each, float, order="C") for each in np.broadcast_arrays(origin, direction)
        )
        direction[direction == 0] = 1e-12
        distance, hit = np.full(len(origin), _FAR), np.full(len(origin), NOTHING)
        _to_ground(origin, direction, *self._maps, rng.random(len(origin)) ** 2, distance, hit)
        _to_bodies(origin, direction, *self._tree, self._table, rng, distance, hit)
        return distance, hit


@kernel
def _gap(floor: np.ndarray, grass: np.ndarray, share: float, o: Vector, d: Vector, t: float) -> float:
    """How far a ray, whose x and y are in pixels, is above the floor and this share of the grass."""
    x, y = o[0] + t * d[0], o[1] + t * d[1]
    i, j = max(0, min(int(x), len(floor) - 2)), max(0, min(int(y), len(floor) - 2))
    near = floor[i, j] + (y - j) * (floor[i, j + 1] - floor[i, j])
    far = floor[i + 1, j] + (y - j) * (floor[i + 1, j + 1] - floor[i + 1, j])
    return o[2] + t * d[2] - near - (x - i) * (far - near) - share * grass[i, j]


@kernel
def _to_ground(
    origin: np.ndarray,
    direction: np.ndarray,
    floor: np.ndarray,
    grass: np.ndarray,
    tops: np.ndarray,
    pixel: float,
    share: np.ndarray,
    distance: np.ndarray,
    hit: np.ndarray,
) -> None:
    """Leap over the blocks of pixels whose tops a ray clears, and cross the others a pixel at a time."""
    half, highest, lowest = (len(floor) - 1) / 2, tops.max(), floor.min() - 1
    for i in range(len(origin)):
        o = origin[i, 0] / pixel, origin[i, 1] / pixel, origin[i, 2]
        d = direction[i, 0] / pixel, direction[i, 1] / pixel, direction[i, 2]
        t = max(0.0, (highest - o[2]) / d[2] if d[2] < 0 else 0.0)
        end = ((lowest if d[2] < 0 else highest) - o[2]) / d[2]
        for k in range(2):
            t = max(t, (half - o[k]) / d[k] - half / abs(d[k]))
            end = min(end, (half - o[k]) / d[k] + half / abs(d[k]))
        if t < end and _gap(floor, grass, 0.0, o, d, t) < -1e-3:  # it starts underground, or comes in there
            distance[i] = 0
            continue
        stride = 0.8 / np.hypot(d[0], d[1])
        while t < end:
            u, v = (int(o[0] + (t + 1e-6) * d[0]) // _BLOCK, int(o[1] + (t + 1e-6) * d[1]) // _BLOCK)
            over = o[2] + t * d[2] - tops[max(0, min(u, len(tops) - 1)), max(0, min(v, len(tops) - 1))]
            if over > 1e-3:
                leave = min(
                    ((u + (d[0] > 0)) * _BLOCK - o[0]) / d[0], ((v + (d[1] > 0)) * _BLOCK - o[1]) / d[1]
                )
                t = max(t + 1e-5, min(leave, t - over / d[2]) if d[2] < 0 else leave)
                continue
            after = min(t + stride, end)
            if _gap(floor, grass, share[i], o, d, after) <= 0:
                while after - t > 1e-3 * min(pixel, 0.1):
                    middle = (t + after) / 2
                    t, after = (
                        (t, middle) if _gap(floor, grass, share[i], o, d, middle) <= 0 else (middle, after)
                    )
                distance[i], hit[i] = after, GROUND
                break
            t = after


@kernel
def _clipped(near: float, far: float, value: float, rate: float) -> tuple[float, float]:
    """The part of an interval of t in which value + rate t <= 0."""
    return (near, min(far, -value / rate)) if rate > 0 else (max(near, value / (1e-30 - rate)), far)


@kernel
def _crossing(table: np.ndarray, b: int, o: Vector, d: Vector) -> tuple[float, float]:
    """Where a ray enters and leaves a body. It misses if the first is not the smaller."""
    x, y, z = o[0] - table[b, 0], o[1] - table[b, 1], o[2] - table[b, 2]
    near, far, aa, ab, bb, u, du, lid = -_FAR, _FAR, 1e-18, 0.0, -1.0, 0.0, 0.0, 0.0
    for k in (2, 1, 0):
        row = _INVERSE + 3 * k
        p = table[b, row] * x + table[b, row + 1] * y + table[b, row + 2] * z
        q = table[b, row] * d[0] + table[b, row + 1] * d[1] + table[b, row + 2] * d[2]
        slope = table[b, _SLOPE + k] if k < 2 else 0.0
        near, far = _clipped(near, far, p + slope * u - 1, q + slope * du)
        near, far = _clipped(near, far, slope * u - p - 1, slope * du - q)
        if k == 2:
            u, du, lid = (p + 1) / 2, q / 2, near if q < 0 else -_FAR
        roundness = table[b, _ROUND + k]
        aa, ab, bb = aa + roundness * q * q, ab + roundness * p * q, bb + roundness * p * p
    ab, bb = ab + table[b, _DOME] * du / 2, bb + table[b, _DOME] * u
    if near >= far or ab * ab <= aa * bb:
        return 0.0, 0.0
    root = -ab - np.copysign(np.sqrt(ab * ab - aa * bb), ab)  # in this form, a tiny aa loses no digits
    near, far = max(near, min(root / aa, bb / root)), min(far, max(root / aa, bb / root))
    return (far - 1e-4 if table[b, _HOLLOW] and near == lid and near < far else near), far


@kernel
def _entry(boxes: np.ndarray, node: int, o: Vector, inverse: Vector) -> float:
    near, far = 0.0, _FAR
    for k in range(3):
        a, b = (boxes[node, 0, k] - o[k]) * inverse[k], (boxes[node, 1, k] - o[k]) * inverse[k]
        near, far = max(near, min(a, b)), min(far, max(a, b))
    return near if near <= far else _FAR


@kernel
def _to_bodies(
    origin: np.ndarray,
    direction: np.ndarray,
    boxes: np.ndarray,
    links: np.ndarray,
    order: np.ndarray,
    table: np.ndarray,
    rng: np.random.Generator,
    distance: np.ndarray,
    hit: np.ndarray,
) -> None:
    """Visit the nearer child first, and no box that starts beyond the nearest hit so far."""
    nodes, entries = np.zeros(DEEPEST + 2, np.int32), np.zeros(DEEPEST + 2)
    for i in range(len(origin)):
        o, d = (origin[i, 0], origin[i, 1], origin[i, 2]), (direction[i, 0], direction[i, 1], direction[i, 2])
        inverse, nearest = (1 / d[0], 1 / d[1], 1 / d[2]), distance[i]
        nodes[0], entries[0], waiting = 0, 0.0, 1
        while waiting:
            waiting -= 1
            if entries[waiting] >= nearest:
                continue
            first, stop = links[nodes[waiting], 0], links[nodes[waiting], 1]
            if stop < 0:
                left, right = _entry(boxes, first, o, inverse), _entry(boxes, first + 1, o, inverse)
                nodes[waiting], entries[waiting] = first + (left < right), max(left, right)
                nodes[waiting + 1], entries[waiting + 1] = first + (left >= right), min(left, right)
                waiting += 2
            for b in range(first, stop):
                near, far = _crossing(table, b, o, d)
                far = min(far, nearest)
                if max(near, 0.0) >= far or (
                    table[b, _COVER] < 1 and (near < 0 or rng.random() > table[b, _COVER])
                ):
                    continue
                near = max(near, 0.0) + (
                    table[b, _DEPTH] * rng.standard_exponential() if table[b, _DEPTH] else 0.0
                )
                if near < far:
                    nearest, hit[i] = near, order[b]
        distance[i] = nearest
