"""Every point of a scan that has a position and is not withheld, ready to be drawn."""

from collections.abc import Iterator, Sequence

import numpy as np

from fewpoint.core.cloud import has_position
from fewpoint.core.errors import FewpointError
from fewpoint.core.spill import Shelf, Spill
from fewpoint.io import Scan, metric_frame
from fewpoint.io.fields import COLOURS, is_withheld
from fewpoint.ui.labeller.points import levels
from fewpoint.ui.labeller.points.column import ScanColumn
from fewpoint.ui.labeller.points.levels import NODE, POINT


class ScanPoints:
    """One thread reads the scan while others fetch what has been read so far.

    The page's coordinates are those of the scan's frame, less `origin`, so that float32 holds them.

    Attributes:
        nodes: The `NODE`s so far.
        sample: The `POINT`s of the coarsest level, which are an even sample.
        read_so_far: The number of the file's points that have been read.
        stored: The file's own coordinates.
        rgb: Its own colours, if it has those fields.
    """

    def __init__(self, scan: Scan) -> None:
        self.scan, self.frame, self.depth = scan, metric_frame(scan), levels.depth_for(scan.count)
        self.nodes, self.sample, self.origin = np.zeros(0, NODE), np.zeros(0, POINT), np.zeros(3)
        self.spill, self.read_so_far = Spill(), 0
        self.stored = ScanColumn(self.spill, 3)
        self.rgb = ScanColumn(self.spill, 3) if set(COLOURS) <= set(scan.field_names) else None
        self._shelves: list[Shelf] = []

    def read(self) -> Iterator[None]:
        """Read the scan, with a pause after each chunk from the first that has something to draw."""
        rng = np.random.default_rng(0)
        fields = [name for name in (*COLOURS, "withheld") if name in self.scan.field_names]
        for cloud in self.scan.chunks(fields):
            self.stored.append(cloud.xyz)
            if self.rgb:
                self.rgb.append(np.column_stack([cloud.fields[name] for name in COLOURS]))
            xyz = self.frame.apply(cloud.xyz)
            if len(usable := np.flatnonzero(has_position(xyz) & ~is_withheld(cloud))):
                self._add(xyz.take(usable, 0), self.read_so_far + usable, rng)
            self.read_so_far += len(cloud)
            if len(self.sample):
                yield
        if not len(self.sample):
            raise FewpointError(f"{self.scan.name} has no point with a position. Check how it was exported.")

    def of_nodes(self, nodes: Sequence[int] | np.ndarray) -> np.ndarray:
        """The `POINT`s of these nodes, end to end."""
        return self.spill.get(*(self._shelves[node] for node in nodes)) if len(nodes) else np.zeros(0, POINT)

    def at(self, index: np.ndarray) -> np.ndarray:
        """The `POINT`s at these positions in the scan, with the gap that is usual in it."""
        points = np.zeros(len(index), POINT)
        points["xyz"], points["index"] = self.on_page(self.stored.take(index)), index
        points["gap"] = np.median(self.sample["gap"])
        return points

    def on_page(self, xyz: np.ndarray) -> np.ndarray:
        """(N, 3) of the file's coordinates, as the page's."""
        return self.frame.apply(xyz) - self.origin if len(xyz) else xyz

    def around(self, centre: np.ndarray, radius: float, enough: int) -> np.ndarray:
        """The `POINT`s in a square about `centre`: all, or an even sample of `enough` or more."""
        x, y = centre[:2]
        square = np.array([[1, 0, 0, -x], [-1, 0, 0, x], [0, 1, 0, -y], [0, -1, 0, y]], float)
        square[:, 3] += radius
        near, found = levels.meets(self.nodes, square), np.zeros(0, POINT)
        for level in range(self.depth + 1):
            points = self.of_nodes(np.flatnonzero(near & (self.nodes["level"] == level)))
            found = np.r_[found, points[(np.abs(points["xyz"][:, :2] - centre[:2]) <= radius).all(1)]]
            if len(found) >= enough:
                break
        found["gap"] *= 2.0 ** (self.depth - level)
        return found

    def _add(self, xyz: np.ndarray, index: np.ndarray, rng: np.random.Generator) -> None:
        if not len(self.nodes):
            self.origin = np.median(xyz[:: len(xyz) // 1000 + 1], axis=0)
        points = np.empty(len(xyz), POINT)
        points["xyz"], points["index"] = xyz - self.origin, index
        points, nodes = levels.divide(points, self.depth, rng)
        nodes["parent"][nodes["parent"] >= 0] += len(self.nodes)
        shelf, ends = self.spill.put(points), np.cumsum(nodes["count"]).tolist()
        self._shelves += [shelf.part(start, end) for start, end in zip([0, *ends], ends, strict=False)]
        self.sample = np.r_[self.sample, points[: nodes["count"][nodes["level"] == 0].sum()]]
        self.nodes = np.r_[self.nodes, nodes]
