"""Runs the cases of an ablation over seeds, keeping each result so that a long sweep can be continued."""

import argparse
import json
import os
import time
from collections.abc import Callable, Sequence
from itertools import product
from pathlib import Path

import numpy as np


def sweep(description: str, cases: Sequence[tuple[str, ...]], run: Callable[..., dict[str, float]]) -> None:
    """Call ``run(data folder, seed, *case)`` for whatever the results file lacks, then print the table."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("results", type=Path, help="a JSON file to keep the results in")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--most", type=int, help="stop after this many runs")
    options = parser.parse_args()
    results = json.loads(options.results.read_text()) if options.results.exists() else {}
    runs = {
        f"{', '.join(case)}, {seed}": (seed, *case) for seed, case in product(range(options.seeds), cases)
    }
    for key in [key for key in runs if key not in results][: options.most]:
        start = time.process_time()
        scores = run(Path(os.environ["FEWPOINT_DATA"]), *runs[key])
        results[key] = scores | {"CPU seconds": time.process_time() - start}
        options.results.write_text(json.dumps(results, indent=1))
    for name in map(", ".join, cases):
        if rows := [scores for key, scores in results.items() if key.rpartition(", ")[0] == name]:
            columns = {score: [row[score] for row in rows] for score in rows[0]}
            cells = (f"{k} {np.mean(v):.1f} ± {np.std(v, ddof=len(v) > 1):.1f}" for k, v in columns.items())
            print(f"{name:40}", *cells, f"({len(rows)} seeds)", sep="  ")
