"""Train an encoder: ``python -m pretraining FOLDER -o FILE``. Run it again to resume."""

import argparse
import logging
from functools import partial
from pathlib import Path

import safetensors.torch
import torch

from fewpoint.core.errors import FewpointError
from fewpoint.core.settings import SelfPrediction
from fewpoint.networks.encoder import WEIGHTS, Encoder
from pretraining import merging
from pretraining.examples import CROPS, cached_example
from pretraining.training import train

SCANS, STEPS = 2300, 28_000

log = logging.getLogger(__name__)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", type=Path, help="where the checkpoint and the examples are kept: 6 MB a scan"
    )
    parser.add_argument("--scans", type=int, default=SCANS)
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("--self-prediction", choices=["joint", "none"], default="none")
    parser.add_argument("--warm", action="store_true", help="start from the weights that come with fewpoint")
    parser.add_argument("-o", "--output", type=Path, required=True, help=f"the package reads {WEIGHTS.name}")
    arguments = parser.parse_args()
    if min(arguments.scans, arguments.steps) < 1:
        parser.error("--scans and --steps must be 1 or more")
    examples = [
        partial(cached_example, arguments.folder, number) for number in range(CROPS * arguments.scans)
    ]
    try:
        for done, make in enumerate(examples, 1):
            make()
            if done % 100 == 0:
                log.info("%d of %d examples are ready", done, len(examples))
        checkpoint = arguments.folder / f"checkpoint-{arguments.self_prediction}.pt"
        student = train(
            examples,
            arguments.steps,
            checkpoint,
            SelfPrediction(variant=arguments.self_prediction),
            Encoder.pretrained() if arguments.warm else None,
        )
    except FewpointError as error:
        parser.exit(1, f"{error}\n")
    encoder = student.encoder.eval()
    scenes = [
        merging.scene_of(encoder, number)
        for number in range(min(arguments.scans, merging.SCANS + merging.ODDITIES))
    ]
    encoder.merging = merging.train(scenes, min(1, arguments.steps / STEPS))
    safetensors.torch.save_file(encoder.state_dict(), arguments.output)


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    torch.set_flush_denormal(True)
    main()
