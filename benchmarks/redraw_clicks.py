"""Copy FEWPOINT_DATA's class tasks with new clicks, to test defaults that were chosen on the old."""

import argparse
import os
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

import fewpoint
from fewpoint.recipes.sparse_labels import click_density

DRAWS, LEAST = 3, 2


def chances(pattern, xyz, classes, rng):
    if pattern == "balanced":
        return 1 / np.bincount(classes)[classes]
    if pattern == "biased":  # near three spots, and away from borders
        inside = (classes[KDTree(xyz).query(xyz, 8)[1]] == classes[:, None]).all(1)
        return click_density("clustered", xyz, classes, rng) * (inside + 1e-3)
    return np.ones(len(classes))


def draw(pattern, count, xyz, classes, rng):
    """Points by their chances, but with the first `LEAST` of every class."""
    order = np.argsort(rng.exponential(size=len(classes)) / chances(pattern, xyz, classes, rng))
    first = np.concatenate([order[classes[order] == each][:LEAST] for each in np.unique(classes)])
    return np.r_[first, order[~np.isin(order, first)]][:count]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the copy to make")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    rng = np.random.default_rng(arguments.seed)
    for task in sorted(path.parent for path in Path(os.environ["FEWPOINT_DATA"]).resolve().glob("*/clicks")):
        paths = sorted(task.glob("train/*.laz"))
        scans = [fewpoint.read(path) for path in paths]
        if "instance" in scans[0].fields:
            continue
        (copy := arguments.folder / task.name / "clicks").mkdir(parents=True)
        for part in task.glob("t*"):
            (copy.parent / part.name).symlink_to(part)
        classes = np.concatenate([scan.fields["classification"] for scan in scans])
        xyz = np.concatenate([scan.xyz for scan in scans])[classes > 0]
        names = np.repeat([path.name for path in paths], list(map(len, scans)))[classes > 0]
        classes = classes[classes > 0]
        for kind in sorted({path.stem.rpartition("-")[0] for path in task.glob("clicks/*.csv")}):
            pattern, count = kind.split("-")
            for number in range(DRAWS):
                picks = draw(pattern, int(count), xyz, classes, rng)
                rows = [",".join(map(str, [*xyz[i].round(4), classes[i], names[i]])) for i in picks]
                (copy / f"{kind}-{number}.csv").write_text("\n".join(["x,y,z,class,scan", *rows, ""]))


if __name__ == "__main__":
    main()
