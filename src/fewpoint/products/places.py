"""The places that are worth a look: doubtful points, gathered into those that lie together."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from threading import Lock

import numpy as np

from fewpoint.core.classes import ClassTable
from fewpoint.core.cloud import Prediction
from fewpoint.data.subsets import points_at
from fewpoint.geometry.graphs import commonest, components
from fewpoint.inference.stored import StoredPrediction
from fewpoint.io import Scan
from fewpoint.io.crs import parse_crs
from fewpoint.io.gis import is_layer
from fewpoint.io.gis.features import Feature, write_features
from fewpoint.products.mapping import MapFrame

UNSURE = 0.7
"""A point whose confidence is lower is doubtful."""
CELL = 2.0
"""Doubtful points are one place if their cubes, of this many voxels, touch."""
FEWEST = 5
"""The points that make a place."""
_MOST_CELLS = 1_000_000
_COLUMNS = {
    "place": int,
    "x": float,
    "y": float,
    "z": float,
    "points": int,
    "was": str,
    "looks_like": str,
    "mended": int,
    "confidence": float,
}


@dataclass(frozen=True)
class Place:
    """Doubtful points that lie together.

    Attributes:
        index: The position in the scan of one near their middle.
        xyz: Its coordinates.
        points: Their number.
        was: The code that they had.
        looks_like: The code that most of them look like.
        mended: How many were changed.
        confidence: Their mean confidence in the result.
    """

    index: int
    xyz: tuple[float, ...]
    points: int
    was: int
    looks_like: int
    mended: int
    confidence: float


class PlaceFinder:
    """Sums doubtful points in cubes, from any thread. The cubes grow if there come to be too many."""

    def __init__(self, voxel: float) -> None:
        self._side, self._lock = CELL * voxel, Lock()
        self._cells = np.zeros((0, 5), np.int64)  # x, y, z, the old code, and the one that it looks like
        self._index, self._sums = np.zeros(0, np.int64), np.zeros((0, 3))  # points, mended, confidence

    def add(
        self,
        xyz: np.ndarray,
        index: np.ndarray,
        codes: np.ndarray,
        mended: np.ndarray,
        confidence: np.ndarray,
    ) -> None:
        """Take in M points, with their positions in the scan, and (M, 2) `codes` as in `Place`."""
        if not len(xyz):
            return
        sums = np.column_stack([np.ones(len(xyz)), mended, confidence])
        with self._lock:
            cells = np.c_[np.floor(xyz / self._side), codes].astype(np.int64)
            self._pool(np.r_[self._cells, cells], np.r_[self._index, index], np.r_[self._sums, sums])
            while len(self._cells) > _MOST_CELLS:
                self._side *= 2
                self._pool(self._cells // [2, 2, 2, 1, 1], self._index, self._sums)

    def places(self, scan: Scan) -> list[Place]:
        """The largest first."""
        from scipy.spatial import KDTree

        if not len(cells := self._cells):
            return []
        touching = KDTree(cells[:, :4] * [1, 1, 1, 2]).query_pairs(1, np.inf, output_type="ndarray")
        place, points = components(len(cells), touching), self._sums[:, 0]
        sums = np.stack([np.bincount(place, column) for column in self._sums.T], 1)
        middles = np.stack([np.bincount(place, axis * points) for axis in cells.T[:3]], 1) / sums[:, :1]
        order = np.lexsort((np.linalg.norm(cells[:, :3] - middles[place], axis=1), place))
        central = order[np.unique(place[order], return_index=True)[1]]
        looks_like = commonest(place, cells[:, 4], len(sums))
        listed = np.argsort(-sums[:, 0], kind="stable")[: np.count_nonzero(sums[:, 0] >= FEWEST)]
        index = self._index[central[listed]]
        columns = (
            index,
            points_at(scan, index).xyz,
            cells[central[listed], 3],
            looks_like[listed],
            sums[listed],
        )
        return [
            Place(at, tuple(xyz), round(count), was, like, round(mended), sure / count)
            for at, xyz, was, like, (count, mended, sure) in zip(*(c.tolist() for c in columns), strict=True)
        ]

    def _pool(self, cells: np.ndarray, index: np.ndarray, sums: np.ndarray) -> None:
        order = np.lexsort((index, *cells.T))
        starts = np.flatnonzero(np.diff(cells[order], axis=0, prepend=-1).any(1))
        self._cells, self._index = cells[order[starts]], index[order[starts]]
        self._sums = np.add.reduceat(sums[order], starts)


def unsure_places(result: StoredPrediction, view: MapFrame) -> list[Place]:
    """Where a prediction's confidence is low, the largest first."""
    finder, first = PlaceFinder(view.spacing * result.plan.voxel / result.plan.spacing), 0
    for cloud, chunk in zip(result.scan.chunks(), result.chunks(), strict=True):
        rows = np.flatnonzero(is_doubtful(chunk))
        xyz, own = view.frame.apply(cloud.xyz)[rows], chunk[rows]
        finder.add(xyz, first + rows, np.c_[own.classes, own.classes], np.zeros(len(rows)), own.confidence)
        first += len(chunk)
    return finder.places(result.scan)


def is_doubtful(prediction: Prediction) -> np.ndarray:
    """An (N,) mask. A point that is withheld or has no position has no confidence at all, and is not."""
    return (prediction.confidence > 0) & (prediction.confidence < UNSURE)


def doubtful_counts(result: StoredPrediction) -> Counter[int]:
    """The number of doubtful points of each class code."""
    counts = sum(np.bincount(chunk.classes[is_doubtful(chunk)], minlength=256) for chunk in result.chunks())
    return Counter(dict(enumerate(np.ravel(counts).tolist())))


def write_places(path: Path, places: list[Place], classes: ClassTable, scan: Scan) -> None:
    """Write them as CSV, or as a layer of points."""
    names = classes.titles()

    def feature(number: int, place: Place) -> Feature:
        cells: list[object] = [number, *(float(f"{value:.14g}") for value in place.xyz), place.points]
        cells += [names[place.was], names[place.looks_like], place.mended, round(place.confidence, 2)]
        if not is_layer(path):
            return Feature(cells)
        from shapely import Point

        return Feature(cells, Point(place.xyz))

    features = (feature(*each) for each in enumerate(places, 1))
    write_features(path, _COLUMNS, features, "Point Z", parse_crs(scan.crs, scan.name))
