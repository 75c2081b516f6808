"""One row for each object of a scan, gathered chunk by chunk in bounded memory."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike

import numpy as np

from fewpoint.core.cloud import Cloud, Prediction, has_position
from fewpoint.core.errors import FewpointError
from fewpoint.core.metrics import count_rows
from fewpoint.core.settings import UP_AXES
from fewpoint.data.plan import Plan
from fewpoint.geometry.voxels import group_by_voxel
from fewpoint.inference.stored import StoredPrediction
from fewpoint.io import Frame, write_csv

_GROUND = 2  # the LAS class
_MOST_CELLS = 1_000_000
_HEADER = "instance class name points x y z size_x size_y size_z height confidence".split()  # noqa: SIM905


@dataclass(frozen=True)
class ObjectRow:
    """An object.

    Attributes:
        instance: Its id.
        code: Its points' commonest class.
        points: Their number.
        centre: Their mean, in the scan's coordinates.
        size: The sides of their bounding box.
        height: That of its top above the ground around it.
        confidence: Their mean confidence.
    """

    instance: int
    code: int
    points: int
    centre: tuple[float, ...]
    size: tuple[float, ...]
    height: float
    confidence: float


class ObjectTable:
    """Sums up the objects of one scan, or of one survey.

    Args:
        frame: What sizes and heights are measured in.
        object_classes: The codes that were split. If 2 is among them, it does not stand for the ground.
    """

    def __init__(
        self,
        frame: Frame | None = None,
        *,
        object_classes: Collection[int] = (),
    ) -> None:
        self._frame, self._has_ground = frame or Frame(), _GROUND not in object_classes
        self._votes: Counter[tuple[int, ...]] = Counter()
        self._sums = np.zeros((0, 4))  # x, y, z, confidence
        self._least = np.zeros((0, 6))  # x, y, z, then their negatives
        self._ground, self._anything = _LowestPoints(), _LowestPoints()

    def add(self, cloud: Cloud, prediction: Prediction) -> None:
        """Take in a chunk of points and what was predicted for it."""
        position = self._frame.apply(cloud.xyz)
        placed = has_position(position)
        if prediction.instance is None or not placed.any():
            return
        xyz, classes = cloud.xyz[placed], prediction.classes[placed]
        ids, position = prediction.instance[placed].astype(np.int64), position[placed]
        self._anything.add(position)
        self._ground.add(position[(classes == _GROUND) & self._has_ground])
        self._votes.update(count_rows(ids, classes))
        more = ((0, max(0, ids.max() + 1 - len(self._sums))), (0, 0))
        self._sums, self._least = np.pad(self._sums, more), np.pad(self._least, more, constant_values=np.inf)
        for column, values in enumerate([*xyz.T, prediction.confidence[placed]]):
            self._sums[:, column] += np.bincount(ids, values, len(self._sums))
        for column, values in enumerate([*position.T, *-position.T]):
            np.minimum.at(self._least[:, column], ids, values)

    def rows(self) -> list[ObjectRow]:
        """The objects, in the order of their ids."""
        votes: defaultdict[int, Counter[int]] = defaultdict(Counter)
        for (instance, code), count in sorted(self._votes.items()):
            if instance:
                votes[instance][code] = count
        rows = []
        for instance, codes in votes.items():
            *centre, confidence = (self._sums[instance] / codes.total()).tolist()
            low, high = self._least[instance, :3], -self._least[instance, 3:]
            height = float(high[2] - self._ground_around(low, high))
            code, size = (
                codes.most_common(1)[0][0],
                tuple((high - low)[np.argsort(UP_AXES[self._frame.up][0])].tolist()),
            )
            rows.append(ObjectRow(instance, code, codes.total(), tuple(centre), size, height, confidence))
        return rows

    def write(self, path: str | PathLike[str], names: Mapping[int, str]) -> None:
        """Write the table as CSV, with `names` for the class codes."""
        lines = [
            [
                *(row.instance, row.code, names.get(row.code, ""), row.points),
                *(float(f"{value:.11g}") for value in row.centre),
                *(float(f"{value:.5g}") for value in (*row.size, row.height)),
                round(row.confidence, 3),
            ]
            for row in self.rows()
        ]
        write_csv(path, _HEADER, lines)

    def _ground_around(self, low: np.ndarray, high: np.ndarray) -> float:
        """The level of the ground class near a box; without any, that of the lower surfaces near it."""
        margin = (high - low)[:2].max() / 4
        low, high = low - margin, high + margin
        ground = self._ground.within(low, high)
        if len(ground):
            return float(np.median(ground))
        return float(min(low[2] + margin, np.quantile(self._anything.within(low, high), 0.25)))


class _LowestPoints:
    """The lowest point in each cell of a horizontal grid, which coarsens as it fills."""

    def __init__(self) -> None:
        self._points = np.zeros((0, 3))
        self._cells = np.zeros((0, 2), np.int64)  # sorted by x
        self._side = 0.0

    def add(self, xyz: np.ndarray) -> None:
        if not len(xyz):
            return
        if not self._side:  # about 30 points to a cell
            extent = np.ptp(np.quantile(xyz[:, :2], [0.05, 0.95], axis=0), axis=0).max()
            self._side = extent * np.sqrt(30 / len(xyz)) or 1.0
        self._keep_lowest(np.concatenate([self._points, xyz]))
        while len(self._points) > _MOST_CELLS:
            self._side *= 2
            self._keep_lowest(self._points)

    def within(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """The heights of the cells under a box and next to it."""
        if not self._side:
            return np.zeros(0)
        first, last = np.floor(low[:2] / self._side) - 1, np.floor(high[:2] / self._side) + 1
        strip = slice(*np.searchsorted(self._cells[:, 0], [int(first[0]), int(last[0]) + 1]))
        y = self._cells[strip, 1]
        return self._points[strip, 2][(y >= first[1]) & (y <= last[1])]

    def _keep_lowest(self, xyz: np.ndarray) -> None:
        order, bounds = group_by_voxel(xyz * [1, 1, 0], self._side)
        z = xyz[order, 2]
        self._points = xyz[order[bounds[:-1]]]
        self._points[:, 2] = np.minimum.reduceat(z, bounds[:-1])
        self._cells = np.asfortranarray(np.floor(self._points[:, :2] / self._side), np.int64)


def write_object_table(results: Sequence[StoredPrediction], path: str | PathLike) -> None:
    """Write a CSV with a row for each object of one scan, or of one survey."""
    table = ObjectTable(results[0].frame, object_classes=results[0].plan.object_classes)
    for result in results:
        for cloud, prediction in zip(result.scan.chunks(), result.chunks(), strict=True):
            table.add(cloud, prediction)
        result.scan.release()
    table.write(path, results[0].plan.classes)


def require_objects(plan: Plan) -> None:
    if not plan.object_classes:
        raise FewpointError(
            "There are no objects to make a table of. Train with --objects CLASS, or with object ids."
        )
