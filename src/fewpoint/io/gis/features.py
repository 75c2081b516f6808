"""Writing a table of features in the format that its extension names, a batch at a time."""

import logging
import shutil
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, NamedTuple

from fewpoint.io import formats
from fewpoint.io.gis import DRIVERS, drop_indexes, is_layer
from fewpoint.io.saving import atomic, write_csv

if TYPE_CHECKING:
    from pyproj import CRS

log = logging.getLogger(__name__)

_BATCH = 2000
_LONGEST_SHAPEFILE_NAME = 10


class Feature(NamedTuple):
    """A row's cells, with None for an empty one, and its shapely geometry, which CSV does without."""

    cells: Sequence[object]
    geometry: Any = None


def write_features(
    path: Path,
    columns: Mapping[str, type],
    features: Iterable[Feature],
    geometry_type: str,
    crs: "CRS | None",
) -> None:
    """Write atomically. `columns` gives the type of each: int, float or str."""
    if not is_layer(path):
        write_csv(path, list(columns), (feature.cells for feature in features))
        return
    import pyarrow as pa
    import pyogrio
    from pyogrio.errors import DataLayerError, DataSourceError

    driver, types = DRIVERS[path.suffix.lower()], {int: pa.int64(), float: pa.float64(), str: pa.string()}
    longest = _LONGEST_SHAPEFILE_NAME if driver == "ESRI Shapefile" else None
    schema = pa.schema(
        [*((name[:longest], types[kind]) for name, kind in columns.items()), ("wkb", pa.binary())]
    )

    def batches() -> Iterator[pa.RecordBatch]:
        rows = ([*feature.cells, feature.geometry.wkb] for feature in features)
        while batch := list(islice(rows, _BATCH)):
            yield pa.record_batch(list(map(list, zip(*batch, strict=True))), schema=schema)

    # GDAL goes by a file's extension, and writes a shapefile's parts beside it.
    with TemporaryDirectory() as folder, ExitStack() as stack, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")  # the scan has none either
        made, main = Path(folder, f"layer{path.suffix.lower()}"), stack.enter_context(atomic(path))
        try:
            pyogrio.write_arrow(
                pa.RecordBatchReader.from_batches(schema, batches()),
                made,
                layer=None if longest else path.stem.removeprefix("gpkg"),  # which GeoPackage reserves
                driver=driver,
                geometry_name="wkb",
                geometry_type=geometry_type,
                **_options(driver, crs, path),
            )
        except (DataSourceError, DataLayerError) as error:
            raise OSError(error) from error
        shutil.copyfile(made, main)
        for part in formats.files_written(path)[1:]:
            if made.with_suffix(part.suffix).exists():
                shutil.copyfile(made.with_suffix(part.suffix), stack.enter_context(atomic(part)))
            else:  # an earlier run's .prj must not outlive its system
                part.unlink(missing_ok=True)
    drop_indexes(path)


def _options(driver: str, crs: "CRS | None", path: Path) -> dict[str, Any]:
    options: dict[str, Any] = {"crs": crs and crs.to_wkt()}
    if driver == "GPKG":
        options["dataset_options"] = {"VERSION": "1.2"}  # older GDALs warn of later ones
    elif driver == "GeoJSON":  # which names a system only by its code, and otherwise means WGS 84
        if code := crs and crs.to_2d().to_epsg():
            options["crs"] = f"EPSG:{code}"
        elif crs and crs.geodetic_crs:
            options["layer_options"] = {"RFC7946": "YES", "COORDINATE_PRECISION": "9"}
        else:
            log.warning("%s has no coordinate system, so a GIS will take it for degrees. Prefer .gpkg.", path)
    return options
