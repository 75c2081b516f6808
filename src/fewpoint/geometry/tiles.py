"""Cutting the plane into tiles that each hold a bounded number of points."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass(frozen=True)
class Box:
    """The points with left <= x < right and bottom <= y < top. By default, the whole plane."""

    left: float = -math.inf
    bottom: float = -math.inf
    right: float = math.inf
    top: float = math.inf

    @classmethod
    def around(cls, xy: np.ndarray, margin: float) -> Self:
        return cls(*(xy[:, :2].min(0) - margin).tolist(), *(xy[:, :2].max(0) + margin).tolist())

    def grown(self, margin: float) -> "Box":
        return Box(self.left - margin, self.bottom - margin, self.right + margin, self.top + margin)

    def within(self, other: "Box") -> "Box":
        low = max(self.left, other.left), max(self.bottom, other.bottom)
        return Box(*low, min(self.right, other.right), min(self.top, other.top))

    def holds(self, xy: np.ndarray) -> np.ndarray:
        x, y = xy[:, 0], xy[:, 1]
        return (x >= self.left) & (x < self.right) & (y >= self.bottom) & (y < self.top)

    def meets(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """Which of the closed boxes with these (N, 2) corners touch this one."""
        across = (high[:, 0] >= self.left) & (low[:, 0] < self.right)
        return across & (high[:, 1] >= self.bottom) & (low[:, 1] < self.top)


def split(sample: np.ndarray, parts: int, step: float, box: Box | None = None) -> list[Box]:
    """Up to `parts` boxes that cover the plane once, with borders on multiples of `step`.

    Each holds about as many of the (N, 2) `sample` points, unless one square of `step` holds more.
    """
    box = box or Box()
    if parts <= 1:
        return [box]
    low, high = np.quantile(sample, [0.05, 0.95], axis=0)
    for axis in np.argsort(low - high):
        squares = np.floor(sample[:, axis] / step)
        if squares.min() == squares.max():
            continue
        wanted = np.round(np.quantile(sample[:, axis], (parts // 2) / parts) / step)
        border = np.clip(wanted, squares.min() + 1, squares.max())
        at, before = float(border * step), squares < border
        first, second = (Box(right=at), Box(left=at)) if axis == 0 else (Box(top=at), Box(bottom=at))
        share = int(np.clip(round(parts * before.mean()), 1, parts - 1))
        return [
            *split(sample[before], share, step, box.within(first)),
            *split(sample[~before], parts - share, step, box.within(second)),
        ]
    return [box]


def compact_order(xy: np.ndarray) -> np.ndarray:
    """An order of (N, 2) points in which any run of them lies close together: a 16-bit Morton curve."""
    low, high = np.quantile(xy[:: len(xy) // 1000 + 1], [0.002, 0.998], axis=0)
    scale = 255.99 / max((high - low).max(), 1e-30)
    spread = np.array([int(f"{cell:b}", 4) for cell in range(256)], np.uint16)
    x, y = (spread.take(np.clip((xy[:, k] - low[k]) * scale, 0, 255).astype(np.uint8)) for k in (0, 1))
    return np.argsort(2 * x + y, kind="stable")
