"""Time every feature through the command and through Python, on a small and a large simulated scan.

The command's time includes start-up. Python's is in a process that has already run the feature once on a tiny
scan. Each is also given as a multiple of reading and rewriting the same LAZ with laspy, in the same run.
"""

import argparse
import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import laspy
import numpy as np

import fewpoint
from fewpoint.io import write_clicks
from fewpoint.simulation import simulate_clicks, simulate_scan

DENSITY = 14
FEATURES = {
    "info": ("info scan.laz", None),
    "segment": (
        "segment scan.laz --labels clicks.csv -o out/a.laz",
        lambda: fewpoint.segment("scan.laz", "clicks.csv", "out/a.laz"),
    ),
    "segment, with a report": ("segment scan.laz --labels clicks.csv -o out/a.laz --report out/a.html", None),
    "segment, with objects by connectivity": (
        "segment scan.laz --labels clicks.csv --objects 5,6 -o out/a.laz",
        lambda: fewpoint.segment("scan.laz", "clicks.csv", "out/a.laz", objects=[5, 6]),
    ),
    "train": (
        "train scan.laz --labels clicks.csv -o out/m",
        lambda: fewpoint.train("scan.laz", "clicks.csv"),
    ),
    "train on every label": (
        "train scan.laz --label-field classification --unlabelled 0 -o out/m",
        lambda: fewpoint.train("scan.laz", label_field="classification", unlabelled=0),
    ),
    "predict": ("predict model scan.laz -o out", lambda: fewpoint.predict("model", "scan.laz", "out")),
    "predict, with two processes": ("predict model scan.laz -o out --workers 2", None),
    "evaluate": ("evaluate scan.laz scan.laz", lambda: fewpoint.evaluate("scan.laz", "scan.laz")),
    "suggest": (
        "suggest model scan.laz --labels clicks.csv -o out/next.csv",
        lambda: fewpoint.suggest("model", "scan.laz", "clicks.csv"),
    ),
    "sample-labels": ("sample-labels scan.laz --label-field classification --count 500 -o out/c.csv", None),
}


def prepare(points):
    """Write a scan of about this many points, made of simulated squares, with its clicks and a model."""
    side = int(np.ceil(np.sqrt(points / 500_000)))
    size = np.sqrt(points / DENSITY) / side
    squares = [simulate_scan(seed=100 + i, size=size, density=DENSITY) for i in range(side * side)]
    xyz = np.concatenate([s.xyz + np.array([i % side, i // side, 0]) * size for i, s in enumerate(squares)])
    fields = {name: np.concatenate([s.fields[name] for s in squares]) for name in squares[0].fields}
    cloud = fewpoint.Cloud(xyz.round(3), fields)
    picks = simulate_clicks(cloud, per_class=40)
    fewpoint.write("scan.laz", cloud)
    write_clicks("clicks.csv", fewpoint.Clicks(cloud.xyz[picks], fields["classification"][picks]))
    fewpoint.train("scan.laz", "clicks.csv").save("model")
    return len(cloud)


def seconds(work):
    shutil.rmtree("out", ignore_errors=True)
    Path("out").mkdir()
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def command(line):
    subprocess.run([sys.executable, "-m", "fewpoint", *line.split()], check=True, capture_output=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, nargs="+", default=[100_000, 4_000_000])
    parser.add_argument("--only", default="", help="time the features whose name contains this")
    options = parser.parse_args()
    chosen = {name: feature for name, feature in FEATURES.items() if options.only in name}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        prepare(10_000)
        for _, function in chosen.values():
            if function:
                seconds(function)
        for points in options.points:
            count, floor = prepare(points), seconds(lambda: laspy.read("scan.laz").write("out/copy.laz"))
            print(f"\n{count:,} points on {os.cpu_count()} cores; laspy copies them in {floor:.2f} s")
            for name, (line, function) in chosen.items():
                times = [seconds(lambda line=line: command(line)), *([seconds(function)] if function else [])]
                cells = (
                    f"{way} {t:6.2f} s ({t / floor:5.1f}×)"
                    for way, t in zip(("command", "Python"), times, strict=False)
                )
                print(f"{name:40}", *cells, sep="   ", flush=True)


if __name__ == "__main__":
    main()
