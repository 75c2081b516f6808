"""Small scans and results for the tests of files."""

import laspy
import numpy as np

from fewpoint.core.cloud import Prediction
from fewpoint.io import open_scan

MAP_ORIGIN = np.array([500_000.0, 5_400_000.0, 100.0])


def scattered(count=200, *, origin=MAP_ORIGIN, seed=0):
    """Points to the centimetre, spread over 20 by 20 by 2 metres."""
    return np.round(origin + np.random.default_rng(seed).uniform(0, (20, 20, 2), (count, 3)), 2)


def las_data(xyz, *, version="1.4", point_format=6, scale=0.01, **fields):
    header = laspy.LasHeader(version=version, point_format=point_format)
    header.scales, header.offsets = np.broadcast_to(scale, 3).astype(float), np.floor(xyz.min(0))
    las = laspy.LasData(header)
    las.x, las.y, las.z = xyz.T
    for name, values in fields.items():
        if name not in header.point_format.dimension_names:
            las.add_extra_dim(laspy.ExtraBytesParams(name, np.asarray(values).dtype))
        las[name] = values
    return las


def save_las(path, xyz, *, crs=None, **options):
    las = las_data(xyz, **options)
    if crs:
        import pyproj

        las.header.add_crs(pyproj.CRS(crs))
    las.write(path)
    return path


def classify(source, target, code=6, *, objects=False):
    """Write `source` as if a model had called every point `code` and numbered the points as objects."""
    scan = open_scan(source)

    def predictions():
        start = 0
        for chunk in scan.chunks():
            count = len(chunk)
            ids = np.arange(start, start + count, dtype=np.uint32) if objects else None
            yield Prediction(np.full(count, code, np.uint8), np.full(count, 0.75, np.float32), ids)
            start += count

    scan.write(target, predictions(), classes={code: str(code)}, objects=objects)
    return target


def save_text(path, text):
    path.write_bytes(text.encode())
    return path
