"""Small scans and results for the tests of files."""

import struct
from pathlib import Path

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


def descriptor(name, code, *, options=0, no_data=b"", scale=0.0, offset=0.0, meaning=b""):
    """The description of an extra field of a LAS file."""
    return struct.pack("<2xBB32s4x72sd16xd16x32s", code, options, name, no_data, scale, offset, meaning)


def with_extra_bytes(path, columns, *records, extended=(), **options):
    """200 points with these columns as their extra bytes, under descriptions that laspy would not write."""
    las = las_data(scattered(), **{f"column{i}": values for i, values in enumerate(columns)}, **options)
    las.vlrs[:] = [laspy.VLR("LASF_Spec", 4, "", data) for data in records]
    las.evlrs = laspy.vlrs.vlrlist.VLRList(laspy.VLR("LASF_Spec", 4, "", data) for data in extended)
    with laspy.open(path, "w", header=las.header) as writer:
        writer.write_points(las.points)
        if extended:
            writer.write_evlrs(las.evlrs)
    return Path(path)


def patched(path, at, layout, *values):
    data = bytearray(Path(path).read_bytes())
    struct.pack_into(layout, data, at, *values)
    Path(path).write_bytes(data)
    return Path(path)


def unchunked(path):
    """Turn a LAZ file of one chunk into one as the first LASzip wrote, with no table of chunks."""
    data = path.read_bytes()
    start = int.from_bytes(data[96:100], "little")
    path.write_bytes(data[:start] + data[start + 8 : int.from_bytes(data[start : start + 8], "little")])
    return patched(path, data.index(b"laszip encoded") + 52, "<H", 1)


def with_keys(path, keys, xyz=None, *, wkt=None):
    """A LAS 1.2 file with these GeoTIFF keys. Those with floats go in the record of doubles."""
    las = las_data(scattered() if xyz is None else xyz, version="1.2", point_format=1)
    directory, doubles = [1, 1, 0, len(keys)], []
    for key, value in sorted(keys.items()):
        if isinstance(value, int):
            directory += [key, 0, 1, value]
        else:
            directory += [key, 34736, np.size(value), len(doubles)]
            doubles += np.ravel(value).tolist()
    records = {34735: np.array(directory, "<u2").tobytes(), 34736: np.array(doubles).tobytes(), 2112: wkt}
    las.vlrs.extend(laspy.VLR("LASF_Projection", i, "", data) for i, data in records.items() if data)
    las.write(path)
    return path


def classify(source, target, code=6, *, objects=False, names=None):
    """Write `source` as if a model had called every point `code` and numbered the points as objects."""
    scan = open_scan(source)

    def predictions():
        start = 0
        for chunk in scan.chunks():
            count = len(chunk)
            ids = np.arange(start, start + count, dtype=np.uint32) if objects else None
            yield Prediction(np.full(count, code, np.uint8), np.full(count, 0.75, np.float32), ids)
            start += count

    scan.write(target, predictions(), classes={code: str(code)} | (names or {}), objects=objects)
    return target


def save_text(path, text):
    path.write_bytes(text.encode())
    return path
