"""How long a warm `Session` takes from a new click to every point's class, beside a whole `segment`.

python benchmarks/session_speed.py SCAN CLICKS.csv
"""

import argparse
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np

import fewpoint


def seconds(work, *arguments):
    start = perf_counter()
    work(*arguments)
    return perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scan", type=Path, help="with its true classes")
    parser.add_argument("clicks", type=Path)
    arguments = parser.parse_args()
    cloud, session = fewpoint.read(arguments.scan), fewpoint.Session(arguments.scan, arguments.clicks)
    with TemporaryDirectory() as folder:
        given = arguments.scan, arguments.clicks, Path(folder, "out.laz")
        whole = median([seconds(fewpoint.segment, *given) for _ in range(6)][1:])

    def click(point):
        session.add(fewpoint.Clicks(cloud.xyz[[point]], cloud.fields["classification"][[point]]))
        session.predict()

    first = seconds(session.predict)
    update = median(seconds(click, point) for point in np.random.default_rng(0).integers(len(cloud), size=15))
    print(f"segment {whole:.3f} s; a session's first prediction {first:.3f} s")
    print(f"a click {update:.3f} s, which is {update / whole:.2f} of segment")


if __name__ == "__main__":
    main()
