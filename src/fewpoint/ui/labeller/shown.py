"""The points that the browser shows: real points of the scan, so that a click always lands on one."""

from collections.abc import Sequence

import numpy as np

from fewpoint.core.cloud import has_position
from fewpoint.core.errors import FewpointError
from fewpoint.data.subsets import points_at, sample_index
from fewpoint.io import Scan, metric_frame
from fewpoint.io.fields import COLOURS, is_withheld
from fewpoint.ui.colours import own_colours, stretched
from fewpoint.ui.labeller.stage import Stage


class Shown:
    """The scan, or a sample of about `most` points with the `clicked` ones. Withheld points are left out.

    Attributes:
        index: (N,) ascending positions in the scan.
        xyz: (N, 3) in the scan's own coordinates.
        looks: (N, 3) colours by what the scan holds, of "colour", "height" and "intensity".
    """

    def __init__(self, scan: Scan, clicked: Sequence[int], most: int) -> None:
        index = np.union1d(
            sample_index(scan.count, most, np.random.default_rng(0)), np.array(clicked, np.int64)
        )
        cloud = points_at(
            scan, index, [f for f in (*COLOURS, "intensity", "withheld") if f in scan.field_names]
        )
        frame = metric_frame(scan)
        placed = frame.apply(cloud.xyz)
        kept = has_position(placed) & ~is_withheld(cloud)
        if not kept.any():
            raise FewpointError(f"{scan.name} has no point with a position. Check how it was exported.")
        self.scan, self.index, self.xyz = scan, index[kept], cloud.xyz[kept]
        self.stage, self.metres_per_unit = Stage(placed[kept]), frame.metres_per_unit
        self.looks = {} if (colours := own_colours(cloud)) is None else {"colour": colours[kept]}
        self.looks["height"] = stretched("height", placed[kept, 2])
        if (intensity := cloud.fields.get("intensity")) is not None and (intensity != intensity[0]).any():
            self.looks["intensity"] = stretched("grey", intensity[kept])

    def find(self, points: Sequence[int | None]) -> np.ndarray:
        """Where these points of the scan are among the shown ones, or -1."""
        wanted = np.array(points, np.int64)
        places = np.searchsorted(self.index, wanted).clip(max=len(self.index) - 1)
        return np.where(self.index[places] == wanted, places, -1)
