"""Writing a GeoTIFF, a block at a time."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fewpoint.io.gis import drop_indexes
from fewpoint.io.saving import atomic

if TYPE_CHECKING:
    from pyproj import CRS

NO_DATA = -9999.0
_CACHE_BYTES = 64 << 20


def write_raster(
    path: Path,
    blocks: Iterable[tuple[int, int, np.ndarray]],
    shape: tuple[int, int],
    bounds: tuple[float, float, float, float],
    crs: "CRS | None",
) -> None:
    """Write one band of floats atomically. What no block covers, or is NaN there, has no data.

    Args:
        blocks: The first row and column of each, counted from the north-west, and its values.
        shape: Rows and columns.
        bounds: West, south, east and north.
    """
    import rasterio
    from rasterio.windows import Window

    (rows, columns), (west, south, east, north) = shape, bounds
    profile = {
        "width": columns,
        "height": rows,
        "transform": rasterio.Affine((east - west) / columns, 0, west, 0, (south - north) / rows, north),
        "crs": crs and crs.to_wkt(),
        "driver": "GTiff",
        "count": 1,
        "dtype": "float32",
        "nodata": NO_DATA,
        "bigtiff": "if_safer",
        "tiled": True,
        "sparse_ok": True,
        "compress": "deflate",
        "predictor": 3,
    }
    with (
        atomic(path) as temporary,
        rasterio.Env(GDAL_PAM_ENABLED="NO", GDAL_CACHEMAX=_CACHE_BYTES),
        rasterio.open(temporary, "w", **profile) as raster,
    ):
        for row, column, values in blocks:
            window = Window(column, row, *values.shape[::-1])
            raster.write(np.nan_to_num(values, nan=NO_DATA).astype(np.float32), 1, window=window)
    drop_indexes(path)
