"""A result as a map: the frame in which it is measured, and the way back to the scan's own system."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from fewpoint.core.cloud import Prediction, has_position
from fewpoint.inference.result import ScanResult
from fewpoint.io import Frame
from fewpoint.io.crs import parse_crs
from fewpoint.io.fields import is_withheld

if TYPE_CHECKING:
    from pyproj import CRS


@dataclass(frozen=True)
class MapFrame:
    """Coordinates with z up and one unit, whose axes are those of the scan's own system.

    Attributes:
        spacing: The distance between points, in its unit.
    """

    frame: Frame
    spacing: float
    crs: "CRS | None" = None

    @classmethod
    def of(cls, result: ScanResult) -> "MapFrame":
        """Longitude and latitude are only stretched to metres, so that a grid is one in degrees too."""
        frame, plan = result.frame, result.plan
        if frame.projection and not frame.is_earth_centred:
            probe = frame.undo(result.middle[None]).round(2)
            steps = frame.apply(probe + 1e-5 * np.eye(3)) - frame.apply(probe)
            east, north = np.linalg.norm(steps[:2], axis=1) / 1e-5
            frame = replace(frame, projection=f"+proj=affine +s11={east:.0f} +s22={north:.0f}")
        units = frame.metres_per_unit, plan.metres_per_unit
        scale = units[1] / units[0] if units[0] and units[1] else 1
        return cls(frame, plan.spacing * scale, parse_crs(result.scan.crs, result.scan.name))

    @property
    def metre(self) -> float:
        """In its unit, where a scan that declares none is taken to be in metres."""
        return 1 / (self.frame.metres_per_unit or 1)

    def on_map(self, xyz: np.ndarray) -> np.ndarray:
        """(N, 2) or (N, 3) positions as a GIS file has them: in the scan's system, but upright."""
        padded = np.pad(xyz, ((0, 0), (0, 3 - xyz.shape[1])))
        return replace(self.frame, up="z").undo(padded)[:, : xyz.shape[1]]

    def chunks(self, results: Sequence[ScanResult]) -> Iterator[tuple[np.ndarray, Prediction]]:
        """The (N, 3) positions and the prediction of the points that have a position and are not withheld."""
        for result in results:
            flags = [name for name in result.scan.field_names if name == "withheld"]
            for cloud, prediction, counted in result.mapped(flags):
                xyz = self.frame.apply(cloud.xyz)
                if (usable := has_position(xyz) & ~is_withheld(cloud) & counted).any():
                    yield xyz[usable], prediction[usable]
            if len(results) > 1:
                result.scan.release()
