"""The measures of each object of a scan or survey, in bounded memory."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from fewpoint.core.cloud import Prediction
from fewpoint.core.spill import Shelf, Spill
from fewpoint.products.blocks import lowest_in_cells
from fewpoint.products.terrain import Terrain

MOST_POINTS = 1_000_000
"""Of a larger object, the outline, the base and the axis come from an even sample."""
BASE = 0.05
"""The share of its height that makes an object's base."""
_MOST_CELLS = 1_000_000


@dataclass(frozen=True, eq=False)
class Measures:
    """One object, in the frame that it was measured in.

    Attributes:
        instance: Its id.
        code: Its points' commonest class.
        points: Their number.
        xyz: (N, 3) those points, or a sample of them.
        centre, low, high: (3,) their mean, and the corners of their box.
        top: (3,) the highest of them.
        height: That of the top above the ground.
        confidence, outline_confidence: The means of its points'.
    """

    instance: int
    code: int
    points: int
    xyz: np.ndarray
    centre: np.ndarray
    low: np.ndarray
    high: np.ndarray
    top: np.ndarray
    height: float
    confidence: float
    outline_confidence: float | None

    def base(self) -> np.ndarray:
        """(3,) the middle of its lowest points, at the height of the very lowest."""
        z = self.xyz[:, 2]
        return np.r_[np.median(self.xyz[z <= z.min() + BASE * np.ptp(z), :2], axis=0), self.low[2]]

    def axis(self) -> tuple[float, float]:
        """Its length along its first principal axis, and that axis's degrees from the vertical."""
        local = self.xyz - self.centre
        direction = np.linalg.eigh(local.T @ local)[1][:, -1]
        return float(np.ptp(local @ direction)), float(np.degrees(np.arccos(min(abs(direction[2]), 1))))


def measure_objects(
    chunks: Iterable[tuple[np.ndarray, Prediction]], spacing: float, terrain: Terrain | None
) -> Iterator[Measures]:
    """The objects in the order of their ids, from chunks of (N, 3) positions and their predictions.

    With no terrain, the ground is the level of the lower surfaces around an object.
    """
    spill, surfaces, shelves, spans = (
        Spill(),
        _LowestPoints(spacing),
        list[Shelf](),
        [np.zeros((0, 4), np.int64)],
    )
    for xyz, prediction in chunks:
        assert prediction.instance is not None
        if terrain is None:
            surfaces.add(xyz)
        order = np.flatnonzero(prediction.instance)
        own = prediction[order := order[np.argsort(prediction.instance[order], kind="stable")]]
        outline = np.full(len(own), np.nan) if own.instance_confidence is None else own.instance_confidence
        ids, starts, counts = np.unique(prediction.instance[order], return_index=True, return_counts=True)
        spans.append(np.c_[ids, np.full(len(ids), len(shelves)), starts, starts + counts])
        shelves.append(spill.put(np.c_[xyz[order], own.confidence, outline, own.classes].ravel()))
    table = np.concatenate(spans)
    table = table[np.argsort(table[:, 0], kind="stable")]

    def ground(low: np.ndarray, high: np.ndarray, top: np.ndarray) -> float:
        return surfaces.level_around(low, high) if terrain is None else float(terrain.at(top[None])[0])

    for rows in np.split(table, np.flatnonzero(np.diff(table[:, 0])) + 1) if len(table) else ():
        parts = (
            spill.get(shelves[n].part(6 * start, 6 * stop)).reshape(-1, 6)
            for _, n, start, stop in rows.tolist()
        )
        yield _measured(int(rows[0, 0]), parts, int((rows[:, 3] - rows[:, 2]).sum()), ground)


def _measured(
    instance: int, parts: Iterable[np.ndarray], points: int, ground: Callable[..., float]
) -> Measures:
    """`parts` have columns x, y, z, confidence, the outline's confidence and the class."""
    sums, votes, sample, extremes = np.zeros(5), np.zeros(256), [], []
    for part in parts:
        sums, votes = sums + part[:, :5].sum(0), votes + np.bincount(part[:, 5].astype(int), minlength=256)
        sample.append(part[:: points // MOST_POINTS + 1, :3].copy())
        highest = part[part[:, 2] == part[:, 2].max(), :3]
        extremes += [
            highest[np.lexsort(highest.T)[-1]],
            *part[part[:, :3].argmin(0), :3],
            *part[part[:, :2].argmax(0), :3],
        ]
    corners, means = np.array(extremes), sums / points
    low, high, top = corners.min(0), corners.max(0), corners[np.lexsort(corners.T)[-1]]
    height, outline = float(top[2] - ground(low, high, top)), None if np.isnan(means[4]) else float(means[4])
    xyz = np.concatenate(sample)
    return Measures(
        instance,
        int(votes.argmax()),
        points,
        xyz,
        means[:3],
        low,
        high,
        top,
        height,
        float(means[3]),
        outline,
    )


class _LowestPoints:
    """The lowest point in each cell of a horizontal grid, which coarsens as it fills."""

    def __init__(self, spacing: float) -> None:
        self._points, self._side = np.zeros((0, 3)), 5 * spacing
        self._columns = np.zeros(0)  # of the points' cells, ascending

    def add(self, xyz: np.ndarray) -> None:
        self._points = lowest_in_cells(np.r_[self._points, xyz], self._side)
        while len(self._points) > _MOST_CELLS:
            self._side *= 2
            self._points = lowest_in_cells(self._points, self._side)
        self._columns = np.floor(self._points[:, 0] / self._side)

    def level_around(self, low: np.ndarray, high: np.ndarray) -> float:
        """That of the lower surfaces under an object's box and next to it."""
        margin = (high - low)[:2].max() / 4 + self._side
        first, last = np.floor((low[:2] - margin) / self._side), np.floor((high[:2] + margin) / self._side)
        strip = self._points[slice(*np.searchsorted(self._columns, [first[0], last[0] + 1]))]
        rows = np.floor(strip[:, 1] / self._side)
        return float(min(low[2], np.quantile(strip[(rows >= first[1]) & (rows <= last[1]), 2], 0.25)))
