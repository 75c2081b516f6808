"""The sample files of other tools' test suites, each against a reading that shares no code with ours."""

import laspy
import numpy as np
import pye57
import pytest
from files.making import classify
from pypcd4 import PointCloud

from fewpoint.core.errors import FewpointError
from fewpoint.io import read
from fewpoint.io.fields import COLOURS

REFUSED = {
    "sized_dims.ply": "no z coordinate",
    "unsized_dims.ply": "no z coordinate",
    "utm17_3.txt": "line 5 has 4 values",
}
PLY_TYPES = {"float": "f4", "double": "f8"}


def rows_of_numbers(lines):
    rows = (line.replace(b",", b" ").split()[:3] for line in lines)
    return np.array([row for row in rows if len(row) == 3 and not row[0][:1].isalpha()], float)


def reference_ply(data):
    header, body = data.split(b"end_header\n", 1)
    lines = [line.split() for line in header.decode().splitlines()]
    elements = [(line[1], int(line[2])) for line in lines if line[0] == "element"]
    count, is_first = dict(elements)["vertex"], elements[0][0] == "vertex"
    if lines[1][1] == "ascii":
        return rows_of_numbers(body.splitlines()[:count] if is_first else body.splitlines()[-count:])
    kind = next(line[1] for line in lines if line[-1] == "x")
    dtype = np.dtype((">" if "big" in lines[1][1] else "<") + PLY_TYPES[kind])
    size = 3 * count * dtype.itemsize
    return np.frombuffer(body[:size] if is_first else body[-size:], dtype).reshape(-1, 3)


def reference_ptx(lines):
    scans = []
    while lines:
        end = 10 + int(lines[0]) * int(lines[1])
        pose, local = np.array([line.split() for line in lines[6:10]], float), rows_of_numbers(lines[10:end])
        scans.append(np.where(local.any(1, keepdims=True), local @ pose[:3, :3] + pose[3, :3], np.nan))
        lines = lines[end:]
    return np.vstack(scans)


def reference(path):
    data = path.read_bytes()
    match path.suffix:
        case ".las" | ".laz":
            return laspy.read(path).xyz
        case ".e57":
            with pye57.E57(str(path)) as file:
                scans = [file.read_scan(i, ignore_missing_fields=True) for i in range(file.scan_count)]
            return np.vstack(
                [np.column_stack([scan[f"cartesian{axis}"] for axis in "XYZ"]) for scan in scans]
            )
        case ".pcd" if b"DATA ascii" in data:
            return rows_of_numbers(data.split(b"DATA ascii")[1].splitlines())
        case ".pcd":
            cloud = PointCloud.from_path(path)
            return cloud.numpy(cloud.fields[:3])
        case ".ply":
            return reference_ply(data)
        case ".ptx":
            return reference_ptx([line for line in data.splitlines() if line.strip()])
        case ".bin":
            return np.frombuffer(data, "<f4").reshape(-1, 4)[:, :3]
    return rows_of_numbers(data.splitlines())


def test_every_sample_is_read_and_written_back_or_refused_with_the_cause(data):
    paths = [
        path for path in (data / "formats").rglob("*.*") if path.suffix != ".label" and path.stem != "LICENSE"
    ]
    assert len(paths) > 60
    for path in paths:
        if cause := REFUSED.get(path.name):
            with pytest.raises(FewpointError, match=cause):
                read(path)
            continue
        cloud, expected = read(path), reference(path)
        assert cloud.xyz.shape == expected.shape, path
        assert np.allclose(cloud.xyz, expected, rtol=0, atol=1e-9, equal_nan=True), path

        as_laz, placed = path.suffix in (".e57", ".ptx"), np.isfinite(expected).all(1)
        after = read(classify(path, "out.laz" if as_laz else f"out{path.suffix}"))
        assert np.allclose(after.xyz[placed], cloud.xyz[placed], rtol=0, atol=1e-7 * as_laz), path
        assert after.crs == cloud.crs, path
        kept = after.fields | {"classification": after.fields.get("original_class")}
        for name, values in cloud.fields.items():
            if as_laz and name in COLOURS and values.max() <= 255:
                values = 257 * values.astype(int)
            assert np.array_equal(kept.get(f"original_{name}", kept[name]), values, equal_nan=True), (
                path,
                name,
            )
