"""Levels of detail: dividing points into nodes, and choosing the nodes for a view.

Each point falls at random in one level, so that the levels up to any one are an even sample, four times as
large as those before it. A level is cut into nodes along a Morton curve. Each chunk of a file is divided on
its own, so a scan of any size can be drawn while it is still being read.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

POINT = np.dtype([("xyz", "<f4", 3), ("gap", "<f4"), ("index", "<u4")])
"""As the page reads it. `gap` is the usual distance between the scan's points thereabouts."""
NODE = np.dtype(
    [("level", "i4"), ("parent", "i4"), ("count", "i4"), ("gap", "f4"), ("low", "f4", 3), ("high", "f4", 3)]
)

_COARSEST_POINTS, _NODE_POINTS = 80_000, 2048
_RUN = 128  # points along the curve that share a gap


@dataclass(frozen=True)
class Frustum:
    """What a camera sees.

    Attributes:
        planes: (P, 4) half-spaces. A visible point has ax + by + cz + d >= 0 in each.
        eye: Where it stands; None if it has no perspective.
    """

    planes: np.ndarray = field(default_factory=lambda: np.zeros((0, 4)))
    eye: np.ndarray | None = None

    def holds(self, xyz: np.ndarray) -> np.ndarray:
        return np.asarray((xyz @ self.planes[:, :3].T + self.planes[:, 3] >= 0).all(1))


def depth_for(count: int) -> int:
    """The finest level of a scan with this many points."""
    return max(0, math.ceil(math.log(count / _COARSEST_POINTS, 4)))


def divide(points: np.ndarray, depth: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The points in the order of their nodes and with their gaps, and those nodes. A root's parent is -1."""
    points = points.take(_morton_order(points["xyz"]))
    points["gap"] = _gaps(points["xyz"])
    shares = 4.0 ** np.arange(-depth, 1)
    levels = np.searchsorted(shares, rng.random(len(points)))
    expected = np.diff(shares, prepend=0) * len(points)
    parts = 2 ** np.ceil(np.log2(np.maximum(expected / _NODE_POINTS, 1))).astype(np.int64)
    firsts = np.cumsum(parts) - parts
    node_of = (firsts[levels] + np.arange(len(points)) * parts[levels] // len(points)).astype(np.uint16)
    points = points.take(np.argsort(node_of, kind="stable"))

    nodes = np.zeros(parts.sum(), NODE)
    nodes["level"] = level = np.repeat(np.arange(depth + 1), parts)
    above = firsts[level - 1] + (np.arange(len(nodes)) - firsts[level]) * parts[level - 1] // parts[level]
    nodes["parent"], nodes["count"] = np.where(level, above, -1), np.bincount(node_of, minlength=len(nodes))
    held = nodes["count"] > 0
    starts = (np.cumsum(nodes["count"]) - nodes["count"])[held]
    nodes["low"][held] = np.minimum.reduceat(points["xyz"], starts)
    nodes["high"][held] = np.maximum.reduceat(points["xyz"], starts)
    nodes["gap"][held] = np.add.reduceat(points["gap"], starts) / nodes["count"][held]
    return points, nodes


class Choice(NamedTuple):
    """The nodes to draw, the most needed first.

    Attributes:
        growth: The factor on the gaps of each one's points.
        widest_gap: That which the budget leaves open in the view; with perspective, at a distance of one.
    """

    nodes: np.ndarray
    growth: np.ndarray
    widest_gap: float


def choose(nodes: np.ndarray, depth: int, view: Frustum, budget: int) -> Choice:
    """Choose the nodes for a view.

    The coarsest level is always drawn. Then come the nodes in view whose gaps look widest, up to `budget`
    points. A scan that fits in the budget is drawn whole.
    """
    need = nodes["gap"] * 2.0 ** (depth - nodes["level"])
    if view.eye is not None:
        distance = np.linalg.norm(view.eye.clip(nodes["low"], nodes["high"]) - view.eye, axis=1)
        need /= distance + need + 1e-30
    need[~meets(nodes, view.planes)] = -1
    need[nodes["level"] == 0] = np.inf
    order = np.lexsort((nodes["level"], -need))
    total = np.cumsum(nodes["count"][order])
    wanted = np.isinf(need[order]) | ((total <= budget) & ((need[order] >= 0) | (total[-1] <= budget)))
    chosen = order[wanted & (nodes["count"][order] > 0)]

    finest = np.zeros(len(nodes), np.int32)
    finest[chosen] = nodes["level"][chosen]
    for level in range(depth, 0, -1):
        children = nodes["level"] == level
        np.maximum.at(finest, nodes["parent"][children], finest[children])
    return Choice(chosen, 2.0 ** (depth - finest[chosen]), 2 * float(need[order[~wanted]].max(initial=0)))


def meets(nodes: np.ndarray, planes: np.ndarray) -> np.ndarray:
    """Which nodes' boxes reach into all of these half-spaces."""
    normals = planes[:, :3].T
    farthest = nodes["high"] @ normals.clip(min=0) + nodes["low"] @ normals.clip(max=0)
    return np.asarray((farthest + planes[:, 3] >= 0).all(1))


def _morton_order(xyz: np.ndarray) -> np.ndarray:
    low, high = np.quantile(xyz[:: len(xyz) // 2000 + 1], [0.001, 0.999], axis=0)
    scale = 65535 / max((high - low).max(), 1e-30)
    cells = np.arange(65536)
    spread = sum((cells >> bit & 1) << 3 * bit for bit in range(16))
    along = [((xyz[:, axis] - low[axis]) * scale).clip(0, 65535).astype(np.intp) for axis in range(3)]
    return np.argsort(
        np.take(spread, along[0]) | np.take(spread, along[1]) << 1 | np.take(spread, along[2]) << 2
    )


def _gaps(xyz: np.ndarray) -> np.ndarray:
    """Of points along the curve, a lowish distance to the next but one in each run."""
    if len(xyz) < 3:
        return np.zeros(len(xyz))
    steps = xyz[2:] - xyz[:-2]
    squares = np.pad(np.einsum("ij,ij->i", steps, steps), (0, 2 + -len(xyz) % _RUN), "symmetric")
    return np.repeat(np.sqrt(np.sort(squares.reshape(-1, _RUN))[:, 2 * _RUN // 5]), _RUN)[: len(xyz)]
