"""Seeded random clouds survive every format, and randomly damaged files give only our own error."""

import time
from pathlib import Path

import numpy as np
import pytest
from files.making import classify, scattered
from files.test_pcd import whole_pcd
from files.test_ply import mesh
from files.test_ptx import station

from fewpoint.core.cloud import Cloud
from fewpoint.core.errors import FewpointError
from fewpoint.io import read, read_labels, write

TRIALS = 200
TYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "i8", "f4", "f8"]
LOSSLESS = [".ply", ".pcd", ".xyz", ".txt", ".csv", ".asc", ".pts", ".npy", ".npz"]


def random_cloud(rng, *, with_nans):
    count = int(rng.choice([1, 2, 3, 63, 64, 150]))
    xyz = rng.normal(0, 10 ** rng.uniform(-2, 3), (count, 3)) + rng.choice([0, 5.4e6, -3e5])
    fields = {
        name: rng.integers(0, 256, count).astype("u1") for name in ("red", "green", "blue") * rng.integers(2)
    }
    for kind in rng.choice(TYPES, rng.integers(4), replace=False):
        if kind[0] == "f":
            values = rng.normal(0, 1, count) * 10 ** rng.uniform(-20, 20, count)
            values[rng.random(count) < 0.1] = np.nan
        else:
            values = rng.integers(max(np.iinfo(kind).min, -(2**53)), min(np.iinfo(kind).max, 2**53), count)
        fields[f"field_{kind}"] = values.astype(kind)
    if with_nans:
        xyz[rng.random(count) < 0.1] = np.nan
    return Cloud(xyz, fields)


def assert_same_fields(after, before):
    for name, values in before.fields.items():
        assert np.array_equal(after.fields[name].astype(values.dtype), values, equal_nan=True), name


@pytest.mark.parametrize("suffix", LOSSLESS)
def test_write_then_read_returns_the_same_values(suffix, small_chunks):
    rng = np.random.default_rng(0)
    for _ in range(12):
        cloud = random_cloud(rng, with_nans=True)
        write(f"a{suffix}", cloud)
        first = read(classify(f"a{suffix}", f"b{suffix}", objects=True))
        second = read(classify(f"b{suffix}", f"c{suffix}", objects=True))
        assert (
            list(second.fields)
            == list(first.fields)
            == [*cloud.fields, "classification", "confidence", "instance"]
        )
        for after in (read(f"a{suffix}"), second):
            assert np.array_equal(after.xyz, cloud.xyz, equal_nan=True)
            assert_same_fields(after, cloud)


@pytest.mark.parametrize("suffix", [".las", ".laz"])
def test_las_returns_the_same_fields_and_all_the_digits_that_it_can_hold(suffix, small_chunks):
    rng = np.random.default_rng(0)
    for _ in range(12):
        cloud = random_cloud(rng, with_nans=False)
        write(f"a{suffix}", cloud)
        assert np.allclose(read(f"a{suffix}").xyz, cloud.xyz, rtol=0, atol=2e-9 * (1 + np.ptp(cloud.xyz)))
        assert_same_fields(read(f"a{suffix}"), cloud)
        write(f"a{suffix}", Cloud(cloud.xyz.round(4)))
        assert np.array_equal(read(f"a{suffix}").xyz.round(8), cloud.xyz.round(4).round(8))


def test_kitti_returns_the_same_values(small_chunks):
    rng = np.random.default_rng(0)
    for count in (1, 64, 150):
        ids = {name: rng.integers(0, 2**16, count).astype("u2") for name in ("classification", "instance")}
        cloud = Cloud(
            rng.normal(0, 30, (count, 3)).astype("f4"), {"intensity": rng.random(count, "f4"), **ids}
        )
        write("a.bin", cloud)
        assert np.array_equal(read("a.bin").xyz, cloud.xyz)
        assert_same_fields(read("a.bin"), cloud)


def damaged(data, rng):
    data = bytearray(data)
    for _ in range(rng.integers(1, 4)):
        at = int(rng.integers(min(len(data), rng.choice([400, len(data)])) + 1))
        junk = [b"", b"\n", b"\r", b" ", b'"', b",", b"-", b"9" * 25, b"1e999", b"\xff", rng.bytes(4)][
            rng.integers(11)
        ]
        data[at : at + rng.choice([0, 1, 1, 9, len(data)])] = junk
    return bytes(data)


def whole_file(kind):
    if kind == "a.ptx":
        return (station() + station("0.5")).encode()
    if kind.endswith(".pcd"):
        return whole_pcd(kind.removesuffix(".pcd"))
    if kind.endswith(".ply") and kind != "a.ply":
        return mesh(kind.removesuffix(".ply"), [(0, 1, 2), (1, 2, 3, 4)], faces_first="big" in kind)[0]
    xyz = scattered(20, origin=np.zeros(3)) if kind == "a.bin" else scattered(20)
    write(kind, Cloud(xyz, {"intensity": np.arange(20, dtype="u2")}))
    return Path(kind).read_bytes()


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    "kind",
    [
        "ascii.ply",
        "binary_little_endian.ply",
        "binary_big_endian.ply",
        "a.csv",
        "a.pts",
        "a.xyz",
        "a.ply",
        "a.ptx",
        "a.bin",
        "ascii.pcd",
        "binary.pcd",
        "binary_compressed.pcd",
        "a.npy",
        "a.npz",
        "a.las",
    ],
)
def test_a_damaged_scan_is_read_or_gives_our_error(kind):
    rng, data, refused = np.random.default_rng(1), whole_file(kind), 0
    for _ in range(TRIALS):
        Path(f"bad-{kind}").write_bytes(damaged(data, rng))
        started = time.process_time()
        try:
            cloud = read(f"bad-{kind}")
        except FewpointError as error:
            assert f"bad-{kind}" in str(error)
            refused += 1
        else:
            assert 0 < len(cloud) < len(data)
            assert all(len(values) == len(cloud) for values in cloud.fields.values())
        assert time.process_time() - started < 2
    assert refused > TRIALS / 4


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    ("name", "whole"),
    [
        ("a.csv", "x,y,z,class,instance\n{0},{1},{2},roof,1\n{3},{4},{5},2,0\n"),
        (
            "a.csv",
            "Name;Easting;Northing;Elevation;Code;Object\nP1;{0};{1};{2};roof;7.5\nP2;{3};{4};{5};2;\n",
        ),
        ("a.txt", "roof,{0},{1},{2}\nground,{3},{4},{5}\n"),
        ("a.txt", "{0} {1} {2} 6\n{3} {4} {5} 2\n"),
        ("a.csv", 'WKT,class\n"POINT ({0} {1})",6\n"POLYGON (({0} {1},{3} {4},{0} {4},{0} {1}))",2\n'),
        (
            "a.geojson",
            '{{"type":"FeatureCollection","features":[{{"type":"Feature","properties":{{"class":6}},'
            '"geometry":{{"type":"MultiPoint","coordinates":[[{0},{1}],[{3},{4},{5}]]}}}}]}}',
        ),
    ],
)
def test_damaged_labels_are_read_or_give_our_error(name, whole):
    rng, xyz = np.random.default_rng(2), scattered()
    data = whole.format(*xyz[:2].ravel().tolist()).encode()
    Path(name).write_bytes(data)
    assert len(read_labels(xyz, name, for_training=False)) >= 2
    for _ in range(TRIALS):
        Path(name).write_bytes(damaged(data, rng))
        try:
            (labels,) = read_labels(xyz, name, for_training=False).scans
        except FewpointError as error:
            assert name in str(error)
        else:
            assert set(labels.index) <= set(range(len(xyz)))
