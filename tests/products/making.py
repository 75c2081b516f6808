"""Results whose every class is known, and GDAL's own tools to read what is made of them."""

import json
import shutil
import subprocess

import numpy as np
import pyproj
import pytest

from fewpoint import Cloud, Prediction
from fewpoint.core.built_in import OUTDOORS
from fewpoint.core.classes import ClassTable
from fewpoint.core.spill import Spill
from fewpoint.data.plan import Plan
from fewpoint.data.store import PointStore
from fewpoint.data.tiling import TiledScene
from fewpoint.inference.rules import Rules
from fewpoint.inference.stored import StoredPrediction
from fewpoint.io import open_scan
from fewpoint.products.deliverables import Deliverables
from fewpoint.products.delivery import Delivery

UTM, ORIGIN = "EPSG:32632", np.array([500_200.0, 5_400_000, 0])
"""A border between the terrain's blocks of 1 m cells runs 24 m east of the origin."""


def sheet(west, east, south, north, z=0.0, *, step=0.4):
    """Points of a jittered grid. `z` is a number, or a function of x and y."""
    x, y = np.mgrid[west + step / 2 : east : step, south + step / 2 : north : step].reshape(2, -1)
    x, y = np.random.default_rng(len(x)).uniform(-0.45, 0.45, (2, len(x))) * step + np.stack([x, y])
    return np.c_[x, y, z(x, y) if callable(z) else np.full(len(x), z)]


def site(*parts, origin=ORIGIN, crs=UTM):
    """A cloud from parts of (xyz, class, object id) and maybe a confidence."""
    sizes = [len(part[0]) for part in parts]
    classes, ids, sure = np.repeat([(*part[1:], 1)[:3] for part in parts], sizes, axis=0).T
    fields = {"class": np.uint8(classes), "id": np.uint32(ids), "sure": np.float32(sure)}
    return Cloud(np.concatenate([part[0] for part in parts]) + origin, fields, crs=crs)


def cut(cloud, rows):
    return Cloud(cloud.xyz[rows], {name: each[rows] for name, each in cloud.fields.items()}, crs=cloud.crs)


def results_of(clouds, names=OUTDOORS, up=None):
    """As if a model had predicted just what the tiles of a `site` hold."""
    store = PointStore([open_scan(cloud, up=up) for cloud in clouds], [])
    classes, ids, sure = (np.concatenate([c.fields[name] for c in clouds]) for name in clouds[0].fields)
    split = tuple(np.unique(classes[ids > 0]).tolist())
    plan = Plan(
        classes=ClassTable(names), spacing=0.4, voxel=0.4, levels=3, metres_per_unit=1, object_classes=split
    )
    prediction = Prediction(classes, sure, *((ids, sure / 2) if split else ()))
    results = [StoredPrediction(TiledScene(store, plan), n, Rules(), Spill()) for n in range(len(clouds))]
    for result in results:
        result.add(0, np.arange(len(ids)), prediction)
        result.object_ids = {0: np.arange(ids.max() + 1)}
    return results


def deliver(*clouds, names=OUTDOORS, up=None, **wanted):
    results, delivery = results_of(clouds, names, up), Delivery(Deliverables(**wanted))
    delivery.add(results)
    delivery.write(overwrite=False)
    return results


def gdal(*command):
    """What one of GDAL's programs prints. It must have nothing to complain of."""
    if not shutil.which(command[0]):
        pytest.skip("GDAL's programs are not installed")
    ended = subprocess.run(list(map(str, command)), capture_output=True, encoding="utf-8", check=False)
    assert (ended.returncode, ended.stderr) == (0, "")
    return ended.stdout


def system_of(path):
    """The coordinate system that GDAL finds in a file."""
    return pyproj.CRS(gdal("gdalsrsinfo", "-o", "wkt2", path))


def cells_of(path):
    """The x and y of each cell's centre and its value, as GDAL reads them, with NaN for no data."""
    (band,) = json.loads(gdal("gdalinfo", "-json", path))["bands"]
    x, y, z = np.loadtxt(gdal("gdal_translate", "-q", "-of", "XYZ", path, "/vsistdout/").splitlines()).T
    return x, y, np.where(z == band["noDataValue"], np.nan, z)


def features_of(path, system=UTM):
    """Each feature as GDAL reads it, and brings it into this system: its attributes, and its `shape`."""
    import shapely.geometry

    text = gdal("ogr2ogr", "-f", "GeoJSON", *["-t_srs", system] * bool(system), "/vsistdout/", path)
    features = json.loads(text)["features"]
    return [each["properties"] | {"shape": shapely.geometry.shape(each["geometry"])} for each in features]
