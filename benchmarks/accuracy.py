"""Score the default settings on the real scans in FEWPOINT_DATA, case by case.

Each task there has train/*.laz with true classes, clicks/KIND-DRAW.csv, and perhaps test/*.laz.
"""

import argparse
import os
from collections import defaultdict
from pathlib import Path

import numpy as np

import fewpoint


def scores(task, clicks, **settings):
    """One run. With no clicks, it learns from every label of the training scans."""
    train, test = sorted(task.glob("train/*.laz")), sorted(task.glob("test/*.laz"))
    if not test:
        return fewpoint.evaluate(fewpoint.segment(train[0], clicks, **settings).prediction, train[0]).overall
    if clicks:
        model = fewpoint.train(train, clicks, **settings)
    else:
        ids = "instance" if "instance" in fewpoint.read(train[0]).fields else None
        model = fewpoint.train(
            train, label_field="classification", instance_field=ids, unlabelled=0, **settings
        )
    return fewpoint.evaluate([model.predict(scan) for scan in test], test).overall


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="run the cases whose name contains one of these words")
    parser.add_argument("--no-encoder", dest="encoder", action="store_false")
    arguments, cases = parser.parse_args(), defaultdict(list)
    for clicks in sorted(Path(os.environ["FEWPOINT_DATA"]).glob("*/clicks/*.csv")):
        task = clicks.parents[1]
        cases[task, clicks.stem.rpartition("-")[0]].append(clicks)
        if (task / "test").is_dir():
            cases[task, "dense"] = [None]
    for (task, kind), draws in cases.items():
        name = f"{task.name}/{kind}"
        if not arguments.only or any(word in name for word in arguments.only):
            runs = [scores(task, clicks, encoder=arguments.encoder) for clicks in draws]
            print(
                f"{name:24}",
                *(f"{key} {np.mean([run[key] for run in runs]):5.1f} " for key in runs[0]),
                flush=True,
            )


if __name__ == "__main__":
    main()
