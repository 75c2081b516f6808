"""Labels in a GeoPackage or a shapefile."""

from pathlib import Path

from fewpoint.core.errors import FewpointError
from fewpoint.io import gis
from fewpoint.io.labels.marks import Marks
from fewpoint.io.labels.shapes import marks_of_features

LAYER_SUFFIXES = (".gpkg", ".shp")


def read_layers(path: Path) -> list[Marks]:
    """The points and polygons of each layer. Mere tables, such as QGIS's styles, are passed over."""
    gis.require_libraries(path)
    import pyogrio
    import shapely
    from pyogrio.errors import DataLayerError, DataSourceError

    if not path.is_file():
        raise FewpointError(f"There is no file {path}. Check the path.")
    found = []
    try:
        layers = [name for name, kind in pyogrio.list_layers(path.resolve()) if kind]
        for layer in layers:
            facts, table = pyogrio.read_arrow(path.resolve(), layer)
            column = facts["geometry_name"] or "wkb_geometry"
            shapes = shapely.from_wkb(table[column].to_pylist())
            attributes = table.drop_columns(column).to_pylist() or [{}] * len(shapes)
            geometries = [shape.__geo_interface__ if shape else None for shape in shapes]
            name = path.name + f" (layer {layer})" * (len(layers) > 1)
            found.append(marks_of_features(name, geometries, attributes, facts["crs"]))
    except (
        DataSourceError,
        DataLayerError,
        shapely.errors.ShapelyError,
        NotImplementedError,
        ValueError,
    ) as error:
        raise FewpointError(
            f"Cannot read {path} as points and polygons ({error}). Export it again, and keep a shapefile's "
            "parts together."
        ) from error
    if not found:
        raise FewpointError(f"{path} has no layer of points or polygons. Export the labels' layer to it.")
    return found
