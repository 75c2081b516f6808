"""The default backbone's input: one row of numbers per point, read off the pyramid.

A row depends only on the points within `reach`, and is unchanged when the scan is turned about z along with
the grid. Lengths are in voxels, so a row does not depend on the scan's units either.
"""

import numpy as np

from fewpoint.geometry import moments, outliers, terrain
from fewpoint.geometry.grid import Cells, Ladder, View
from fewpoint.geometry.kernels import kernel, run_split, squash
from fewpoint.geometry.moments import CENTROID
from fewpoint.geometry.terrain import COUNT, GROUND, HIGH, LOW, MEAN_LOW, SLOPE_X, SLOPE_Y

LEVELS = 7
OFFSETS = ("height", "over_lowest", "over_highest", "over_mean_low", "over_centroid", "off_centre")
"""Where the point lies, on each level: above the terrain, above the columns around, and from the centroid."""
HEIGHT_BINS, BINNED_LEVELS = 14, 2
"""Height above the finest terrains is also given as soft bins, since many classes are bands of height."""

_PER_LEVEL = len(OFFSETS)


def feature_names(channels: list[str], levels: int) -> list[str]:
    """The name of each column of a row."""
    statistics = [f"{kind}_{name}" for name in channels for kind in ("mean", "spread")]
    return [
        *channels,
        *(f"{name}.{level}" for level in range(levels) for name in OFFSETS),
        *(f"bin{step}.{level}" for level in range(BINNED_LEVELS) for step in range(HEIGHT_BINS)),
        *(f"{name}.{level}" for level in range(levels) for name in ("column", *moments.SHAPE, *statistics)),
    ]


def feature_count(channels: int, levels: int) -> int:
    return len(feature_names([""] * channels, levels))


def reach(voxel: float, levels: int, *, aligned: bool = False) -> float:
    """How far, along x or y, a point's row can see in any view.

    With `aligned`: how far beyond a tile whose borders are those of top-level cells, in the default view.
    """
    top, around = 2.0 ** (levels - 1), 2.0 ** max(moments.TEXTURE_LEVEL, *outliers.COMPANY)
    return voxel * ((top + around) if aligned else (2 * top + around) * 1.6)  # 1.6 > √2 × the largest scale


class Pyramid:
    """The tables from which the rows of some points are read, a few at a time.

    Args:
        xyz: (N, 3) float64 and finite, measured from the grid's anchor.
        channels: (N, C) float32.
        asked: (M,) the points that need rows. The others are context.
        voxel: The side of the finest voxel.
        levels: The number of levels, at least 2.
        view: How the grid is laid.
    """

    def __init__(
        self, xyz: np.ndarray, channels: np.ndarray, asked: np.ndarray, voxel: float, levels: int, view: View
    ) -> None:
        self.asked = np.ascontiguousarray(asked, np.int64)
        self.position = view.place(xyz, voxel, levels)
        self.channels = np.ascontiguousarray(channels, np.float32)
        self.width = feature_count(channels.shape[1], levels)
        self.voxels = Cells.around(self.position).stack(levels)
        self.ladder = Ladder.above(self.asked, self.voxels)
        self.shapes, self.whole_levels = moments.neighbourhoods(
            self.position, self.channels, self.voxels, self.ladder
        )
        columns = self.voxels[0].columns().stack(levels)
        self.column_ladder = Ladder.above(self.ladder.cells[0], columns)
        voxel_of = self.voxels[0].of
        column_of, solid = columns[0].of[voxel_of], outliers.in_company(self.voxels)[voxel_of]
        self.columns = terrain.columns(self.position, column_of, solid, columns, self.column_ladder)

    def rows(self, part: slice | np.ndarray = slice(None), width: int = 0) -> np.ndarray:
        """Float32 rows for this part of the asked points. A larger `width` leaves columns to fill."""
        asked, first = self.asked[part], self.ladder.first[part]
        out = np.empty((len(asked), max(width, self.width)), np.float32)
        voxels = first, self.ladder.up, self.shapes
        columns = self.column_ladder.first, self.column_ladder.up, self.columns
        run_split(
            _read, len(asked), asked, self.position, self.channels, len(self.voxels), *voxels, *columns, out
        )
        return out


def describe(
    xyz: np.ndarray, channels: np.ndarray, asked: np.ndarray, voxel: float, levels: int, view: View
) -> np.ndarray:
    """The (M, F) rows of the asked points. The arguments are `Pyramid`'s."""
    return Pyramid(xyz, channels, asked, voxel, levels, view).rows()


@kernel
def _read(
    start: int,
    stop: int,
    asked: np.ndarray,
    position: np.ndarray,
    channels: np.ndarray,
    levels: int,
    first_voxel: np.ndarray,
    voxel_up: np.ndarray,
    shapes: np.ndarray,
    first_column: np.ndarray,
    column_up: np.ndarray,
    columns: np.ndarray,
    out: np.ndarray,
) -> None:
    # Indices are unsigned in the inner loops, which otherwise check for negative ones and do not vectorise.
    index = np.uint64
    own, copied = channels.shape[1], shapes.shape[1] - CENTROID
    bins = own + _PER_LEVEL * levels
    for i in range(start, stop):
        point, v = asked[i], first_voxel[i]
        x, y, z, c = position[point, 0], position[point, 1], position[point, 2], first_column[v]
        for k in range(own):
            out[i, k] = channels[point, k]
        for level in range(levels):
            at = index(own + _PER_LEVEL * level)
            ground = columns[c, GROUND] + columns[c, SLOPE_X] * x + columns[c, SLOPE_Y] * y
            out[i, at] = 4 * (z - ground)
            out[i, at + index(1)] = 4 * (z - columns[c, LOW])
            out[i, at + index(2)] = 4 * (z - columns[c, HIGH])
            out[i, at + index(3)] = 4 * (z - columns[c, MEAN_LOW])
            out[i, at + index(4)] = 4 * (z - shapes[v, 2])
            out[i, at + index(5)] = np.sqrt((x - shapes[v, 0]) ** 2 + (y - shapes[v, 1]) ** 2) / (1 << level)
            at = index(bins + HEIGHT_BINS * BINNED_LEVELS + (1 + copied) * level)
            out[i, at] = columns[c, COUNT]
            for k in range(copied):
                out[i, at + index(1 + k)] = shapes[v, index(CENTROID + k)]
            v, c = voxel_up[v], column_up[c]
        for k in range(bins):
            out[i, k] = squash(out[i, k])
        for level in range(BINNED_LEVELS):
            height = np.float32(2) * out[i, own + _PER_LEVEL * level] + np.float32(0.5)
            for k in range(HEIGHT_BINS):
                step = min(np.float32(1), max(np.float32(0), height - np.float32(k)))
                out[i, index(bins + HEIGHT_BINS * level + k)] = step
