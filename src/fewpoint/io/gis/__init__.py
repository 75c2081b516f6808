"""Files for a GIS: layers of features, and rasters. All but CSV need the `gis` extra."""

from contextlib import suppress
from pathlib import Path

from fewpoint.io.source import import_extra

DRIVERS = {".gpkg": "GPKG", ".geojson": "GeoJSON", ".json": "GeoJSON", ".shp": "ESRI Shapefile"}
"""GDAL's name for each format of layers."""


def is_layer(path: Path) -> bool:
    """Whether a table of this name holds geometry, and is not CSV."""
    return path.suffix.lower() in DRIVERS


def drop_indexes(path: Path) -> None:
    """Remove the overviews, statistics and indexes that a GIS made of the file that this one replaced."""
    stale = [Path(f"{path}{suffix}") for suffix in (".ovr", ".aux.xml")]
    if path.suffix.lower() == ".shp":
        stale += map(path.with_suffix, (".qix", ".sbn", ".sbx"))
    for file in stale:
        with suppress(OSError):
            file.unlink()


def require_libraries(path: Path) -> None:
    """Say how to install what it takes to read or write this file, if that is missing."""
    for module in ("pyogrio", "shapely") if is_layer(path) else ("rasterio",):
        import_extra(module, "gis", path)
