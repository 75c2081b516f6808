"""Time fewpoint's readers against the plainest way to get the same numbers, in one run.

python benchmarks/reading.py [--millions 5] [ply text laz clicks]
"""

import argparse
import tempfile
import time
from pathlib import Path

import laspy
import numpy as np
import pandas as pd

from fewpoint.core.cloud import Cloud, Prediction
from fewpoint.io import CHUNK, Clicks, open_scan, read, read_labels, write


def best_seconds(job, repeats):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def compare(case, ours, name, theirs, *, repeats=3):
    mine, other = best_seconds(ours, repeats), best_seconds(theirs, repeats)
    print(f"{case:28} {mine:6.3f} s   {name:28} {other:6.3f} s   ratio {mine / other:.2f}", flush=True)


def survey(count):
    """Rolling ground in map coordinates, scanned line by line, with 8-bit colour."""
    rng = np.random.default_rng(0)
    x, y = np.array(np.divmod(np.arange(count), 2000)) * 0.25 + rng.normal(0, 0.05, (2, count))
    xyz = np.column_stack([x + 500_000, y + 5_400_000, 100 + np.sin(x / 9) + np.cos(y / 7)]).round(3)
    return Cloud(xyz, {name: rng.integers(0, 256, count, np.uint8) for name in ("red", "green", "blue")})


def ply(cloud, folder):
    path = folder / "scan.ply"
    for kind, declared in (("<f4", "float"), ("<f8", "double")):
        dtype = np.dtype([*((axis, kind) for axis in "xyz"), *((name, "u1") for name in cloud.fields)])
        properties = [*(f"{declared} {axis}" for axis in "xyz"), *(f"uchar {name}" for name in cloud.fields)]
        lines = ["ply", "format binary_little_endian 1.0", f"element vertex {len(cloud)}"]
        header = "\n".join([*lines, *(f"property {each}" for each in properties), "end_header\n"]).encode()
        path.write_bytes(header + np.rec.fromarrays([*cloud.xyz.T, *cloud.fields.values()], dtype).tobytes())

        def plain(dtype=dtype, offset=len(header)):  # noqa: B008
            records = np.fromfile(path, dtype, offset=offset)
            return np.stack([records[axis] for axis in "xyz"], 1, dtype=np.float64)

        compare(f"binary PLY, {declared}", lambda: read(path), "numpy.fromfile, to float64", plain)


def text(cloud, folder):
    path = folder / "scan.csv"
    write(path, cloud)
    commas = path.read_bytes()
    kinds = np.random.default_rng(0).choice(
        np.array(["ground", "building", "tree", "car"], object), len(cloud)
    )
    write(path, Cloud(cloud.xyz, {**cloud.fields, "kind": kinds}))
    quoted = path.read_bytes()
    for case, data, old, new, pattern in (
        ("commas", commas, b",", b",", ","),
        ("spaces", commas, b",", b" ", " "),
        ("runs of spaces", commas, b",", b"  ", r"\s+"),
        ("a column of words", quoted, b'"', b"", ","),
        ("quoted words", quoted, b",", b",", ","),
    ):
        path.write_bytes(data.replace(old, new))
        compare(
            f"text, {case}",
            lambda: read(path),
            "pandas.read_csv",
            lambda p=pattern: pd.read_csv(path, sep=p),
            repeats=2,
        )


def laz(cloud, folder):
    path, copy = folder / "scan.laz", folder / "copy.laz"
    write(path, cloud)

    def plain_read():
        with laspy.open(path) as reader:
            return sum(map(len, reader.chunk_iterator(CHUNK)))

    def plain_copy():
        with laspy.open(path) as reader, laspy.open(copy, "w", header=reader.header) as writer:
            for points in reader.chunk_iterator(CHUNK):
                writer.write_points(points)

    def classify():
        sizes = (min(CHUNK, len(cloud) - start) for start in range(0, len(cloud), CHUNK))
        results = (Prediction(np.full(size, 2, np.uint8), np.ones(size, np.float32)) for size in sizes)
        open_scan(path).write(copy, results, classes={2: "2"}, objects=False)

    for case, fields in (("LAZ, coordinates", ()), ("LAZ, with colour", cloud.fields)):
        compare(
            case,
            lambda f=fields: sum(map(len, open_scan(path).chunks(f))),
            "laspy, raw records",
            plain_read,
            repeats=2,
        )
    compare("LAZ, rewritten with classes", classify, "laspy, plain copy", plain_copy, repeats=2)


def clicks(cloud, folder):
    from scipy.spatial import KDTree

    xyz = cloud.xyz[:: len(cloud) // 500]
    given = Clicks(xyz, np.arange(len(xyz)) % 5)
    compare(
        f"matching {len(xyz)} clicks",
        lambda: read_labels(cloud, given),
        "scipy KDTree, unbalanced",
        lambda: KDTree(cloud.xyz, balanced_tree=False).query(xyz),
        repeats=2,
    )


def main():
    cases = {case.__name__: case for case in (ply, text, laz, clicks)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(cases))
    parser.add_argument("--millions", type=float, default=5)
    options = parser.parse_args()
    cloud = survey(int(options.millions * 1e6))
    with tempfile.TemporaryDirectory() as folder:
        for name in options.cases:
            cases[name](cloud, Path(folder))


if __name__ == "__main__":
    main()
