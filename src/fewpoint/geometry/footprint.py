"""Where a file's points lie in plan: a few boxes, so that a stray point or a slanting strip claims little."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from fewpoint.geometry.kernels import kernel
from fewpoint.geometry.voxels import group_by_voxel

_ACROSS, _MOST = 4, 128


@dataclass(frozen=True, eq=False)
class Footprint:
    """(B, 4) closed boxes, each as its left, bottom, right and top."""

    boxes: np.ndarray

    @classmethod
    def of(cls, xy: np.ndarray) -> Self:
        """Around one point or more."""
        low, high = np.quantile(xy[:: len(xy) // 1000 + 1, :2], [0.01, 0.99], axis=0)
        middle, side = (low + high) / 2, max((high - low).max() / (_ACROSS - 1), 1e-6)
        inner, far = np.tile([np.inf, np.inf, -np.inf, -np.inf], (_ACROSS**2, 1)), np.zeros(len(xy), bool)
        _enclose(np.ascontiguousarray(xy), middle - side * _ACROSS / 2, side, inner, far)
        return cls(np.r_[inner[np.isfinite(inner[:, 0])], _pooled(np.tile(xy[far, :2], 2), side)])

    @classmethod
    def union(cls, parts: Sequence["Footprint"]) -> Self:
        boxes = np.concatenate([np.zeros((0, 4)), *(part.boxes for part in parts)])
        return cls(boxes if len(boxes) <= _MOST else _pooled(boxes, np.median(boxes[:, 2] - boxes[:, 0])))

    @property
    def bounds(self) -> np.ndarray:
        """(4,) the box around all of them."""
        return np.r_[self.boxes[:, :2].min(0, initial=np.inf), self.boxes[:, 2:].max(0, initial=-np.inf)]

    def grown(self, margin: float) -> "Footprint":
        return Footprint(self.boxes + np.array([-1, -1, 1, 1]) * margin)

    def on_grid(self, corner: np.ndarray, side: float) -> "Footprint":
        """The whole cells that it touches, of the grid with this (2,) corner."""
        corners = np.tile(corner, 2)
        return Footprint((np.floor((self.boxes - corners) / side) + np.array([0, 0, 1, 1])) * side + corners)

    def meets(self, boxes: np.ndarray) -> np.ndarray:
        """Which of (M, 4) other boxes touch it."""
        near = touching(self.bounds, boxes)
        near[near] = touching(self.boxes[:, None], boxes[near]).any(0)
        return near

    def holds(self, xy: np.ndarray) -> np.ndarray:
        held = np.zeros(len(xy), bool)
        _hold(np.ascontiguousarray(xy), self.bounds, self.boxes, held)
        return held


def touching(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """For boxes along the last axis, with the others broadcast."""
    return np.asarray(((one[..., :2] <= other[..., 2:]) & (other[..., :2] <= one[..., 2:])).all(-1))


def _pooled(boxes: np.ndarray, side: float) -> np.ndarray:
    """One box around those in each square, of this side or as much larger as leaves few."""
    side = max(side, 1e-6)
    while len(boxes):
        order, starts = group_by_voxel(np.pad(boxes[:, :2], ((0, 0), (0, 1))), side)
        low, high = np.hsplit(boxes[order], 2)
        boxes = np.c_[np.minimum.reduceat(low, starts[:-1]), np.maximum.reduceat(high, starts[:-1])]
        if len(boxes) <= _MOST // 2:
            break
        side *= 2
    return boxes


@kernel
def _enclose(xy: np.ndarray, corner: np.ndarray, side: float, boxes: np.ndarray, far: np.ndarray) -> None:
    """Widen the box of each point's square, or mark the point as `far` from all of those."""
    for i in range(len(xy)):
        column, row = (xy[i, 0] - corner[0]) / side, (xy[i, 1] - corner[1]) / side
        if 0 <= column < _ACROSS and 0 <= row < _ACROSS:
            box = int(column) * _ACROSS + int(row)
            for k in range(2):
                boxes[box, k] = min(boxes[box, k], xy[i, k])
                boxes[box, k + 2] = max(boxes[box, k + 2], xy[i, k])
        else:
            far[i] = True


@kernel
def _hold(xy: np.ndarray, bounds: np.ndarray, boxes: np.ndarray, held: np.ndarray) -> None:
    last = 0  # the box of one point mostly holds the next too
    for i in range(len(xy)):
        x, y = xy[i, 0], xy[i, 1]
        if bounds[0] <= x <= bounds[2] and bounds[1] <= y <= bounds[3]:
            for _ in range(len(boxes)):
                if boxes[last, 0] <= x <= boxes[last, 2] and boxes[last, 1] <= y <= boxes[last, 3]:
                    held[i] = True
                    break
                last = last + 1 if last + 1 < len(boxes) else 0
