"""Rebuild the encoder's weights: ``python -m pretraining FOLDER``."""

import argparse
import logging
from functools import partial
from pathlib import Path

import safetensors.torch
import torch

from fewpoint.networks.encoder import WEIGHTS
from fewpoint.networks.mixing import LevelInput
from pretraining.examples import Example, examples
from pretraining.training import train

DISTRICTS, STEPS = 600, 16_000


def simulate(folder: Path, seed: int) -> list[Path]:
    """The files of one district's examples, which are made unless an earlier run finished them."""
    done = folder / str(seed)
    if not done.is_dir():
        (begun := done.with_suffix(".part")).mkdir(parents=True, exist_ok=True)
        for number, example in enumerate(examples(seed)):
            torch.save(example, begun / f"{number}.pt")
        begun.rename(done)
    return sorted(done.iterdir())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where simulated scans are kept: 20 MB for each district")
    parser.add_argument("--districts", type=int, default=DISTRICTS)
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("-o", "--output", type=Path, default=WEIGHTS)
    arguments = parser.parse_args()
    torch.serialization.add_safe_globals([Example, LevelInput])
    files = [file for seed in range(arguments.districts) for file in simulate(arguments.folder, seed)]
    student = train([partial(torch.load, file, mmap=True) for file in files], arguments.steps)
    safetensors.torch.save_file(student.encoder.state_dict(), arguments.output)


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    torch.set_flush_denormal(True)
    main()
