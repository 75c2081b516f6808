"""Predict a simulated survey as one merged LAZ file, as tiles on threads, and as tiles on Dask workers.

Each is a run of the command. Rates leave out its start-up, taken as the time to predict a few thousand
points, but not that of the workers. Temporary space is what the run holds in TMPDIR and in drafts, which is
read from /proc, so this needs Linux.
"""

import argparse
import contextlib
import os
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import laspy
import numpy as np
import psutil

import fewpoint
from fewpoint.simulation import BUILDING, simulate_clicks, simulate_scan

DENSITY = 14


class Run(NamedTuple):
    seconds: float
    cpu: float
    memory: int
    temporary: int


def prepare(side, points, objects):
    """Write side × side tiles, each a mirror of its neighbours, the same merged, a scrap, and a model."""
    size = round(np.sqrt(points / DENSITY))
    square = simulate_scan(seed=100, size=size, density=DENSITY)
    xyz, fields = (square.xyz - square.xyz.min(0)).round(2), {"intensity": square.fields["intensity"]}
    picks = simulate_clicks(square, per_class=40)
    clicks = fewpoint.Clicks(xyz[picks], square.fields["classification"][picks])
    fewpoint.train(fewpoint.Cloud(xyz, fields), clicks, objects=[BUILDING] * objects).save("model")
    fewpoint.write("square.laz", fewpoint.Cloud(xyz, fields))
    tile = laspy.read("square.laz")
    tile[xyz[:, :2].max(1) < 12].write("scrap.laz")
    own = [np.asarray(axis) - np.min(axis) for axis in (tile.X, tile.Y)]
    Path("tiles").mkdir()
    with laspy.open("merged.laz", "w", header=tile.header) as merged:
        for place in np.ndindex(side, side):
            tile.X, tile.Y = (
                (axis.max() + 1) * step + (axis.max() - axis if step % 2 else axis)
                for axis, step in zip(own, place, strict=True)
            )
            tile.write("tiles/{:03}-{:03}.laz".format(*place))
            merged.write_points(tile.points)
    return len(xyz)


def run(line):
    scratch, memory, temporary = Path("scratch").absolute(), 0, 0
    scratch.mkdir(exist_ok=True)
    start, cpu = time.perf_counter(), {}
    command = [sys.executable, "-m", "fewpoint", "predict", "model", *line.split()]
    with Path("log").open("w") as log:
        process = psutil.Popen(command, env=os.environ | {"TMPDIR": str(scratch)}, stdout=log, stderr=log)
        while process.poll() is None:
            with contextlib.suppress(OSError, psutil.Error):  # a process or a file has just gone
                family = [process, *process.children(recursive=True)]
                cpu |= {each.pid: sum(each.cpu_times()[:2]) for each in family}
                memory = max(memory, sum(each.memory_info().rss for each in family))
                opened = [link for each in family for link in Path(f"/proc/{each.pid}/fd").iterdir()]
                held = [link for link in opened if scratch in link.readlink().parents]
                held += Path().glob("*/.fewpoint/drafts/*")
                temporary = max(temporary, sum(file.stat().st_size for file in held))
            time.sleep(0.1)
    if process.returncode:
        sys.exit(Path("log").read_text())
    return Run(time.perf_counter() - start, sum(cpu.values()), memory, temporary)


def classes_in(folder):
    return np.concatenate([laspy.read(path).classification for path in sorted(Path(folder).glob("*.laz"))])


def written():
    return {path: path.stat().st_mtime_ns for path in Path("threads").glob("*.laz")}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=10, help="tiles along each side of the survey")
    parser.add_argument("--points", type=int, default=100_000, help="about so many in each tile")
    parser.add_argument("--workers", type=int, default=2, help="0 leaves that run out")
    parser.add_argument("--objects", action="store_true", help="separate the buildings too")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        files, each = options.side**2, prepare(options.side, options.points, options.objects)
        size = Path("merged.laz").stat().st_size / files / 1e6
        print(f"{files} files of {each:,} points and {size:.1f} MB, on {os.cpu_count()} cores", flush=True)
        run("scrap.laz -o warm --tiles")  # compiles what is not yet cached
        idle, rates = run("scrap.laz -o idle"), {}
        lines = {"single": "merged.laz", "threads": "tiles --tiles"}
        lines |= {"workers": f"tiles --tiles --workers {options.workers}"} if options.workers else {}
        for (name, line), other in zip(lines.items(), ("single", "single", "threads"), strict=False):
            took = run(f"{line} -o {name}")
            rates[name] = files * each / np.array([took.seconds - idle.seconds, took.cpu - idle.cpu])
            wall, cpu = rates[name] / rates[other]
            print(
                f"{name:8}{rates[name][0]:10,.0f} points/s, {wall:.0%} of {other} ({cpu:.0%} by CPU time); "
                f"memory {took.memory / 1e6:,.0f} MB; temporary {took.temporary / 1e6:,.0f} MB; "
                f"the merged scan's classes on {np.mean(classes_in(name) == classes_in('single')):.4%}",
                flush=True,
            )
        changed, before = Path("tiles/{0:03}-{0:03}.laz".format(options.side // 2)), written()
        laspy.read(changed)[:-1].write(changed)
        took = run("tiles --tiles -o threads")
        redone = len(written().items() - before.items())
        print(f"One changed file: {redone} results redone, in {took.seconds - idle.seconds:.1f} s")


if __name__ == "__main__":
    main()
