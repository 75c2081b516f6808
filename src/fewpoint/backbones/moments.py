"""The default backbone: moment features and the encoder's embedding, into a small network."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

import numpy as np
from torch import nn

from fewpoint.core.settings import Settings
from fewpoint.data.plan import Plan
from fewpoint.data.scene import Posterior, Scene, Tile
from fewpoint.geometry.grid import View
from fewpoint.geometry.kernels import thread_map
from fewpoint.networks.encoder import Encoded, Encoder
from fewpoint.networks.rowwise import CPU_ROWS
from fewpoint.semantic import features
from fewpoint.semantic.estimate import Estimate
from fewpoint.semantic.learner import learn, probabilities, untrained
from fewpoint.semantic.training_set import MOST_LABELS, gather_training_set
from fewpoint.training.devices import torch_threads

_GPU_ROWS = 131_072


def sized(scenes: Sequence[Scene], plan: Plan, settings: Settings) -> Plan:
    """Many labels get three networks, which is slower to run but steadier on other scans."""
    counts = accumulate(np.count_nonzero(scene.target >= 0) for scene in scenes)
    return replace(plan, networks=3 if any(count > MOST_LABELS for count in counts) else 1)


def build(plan: Plan) -> nn.Module:
    ensemble = untrained(features.feature_width(plan), plan)
    return Encoded(Encoder(), ensemble) if plan.encoder else ensemble


def train(scenes: Sequence[Scene], plan: Plan, settings: Settings) -> tuple[nn.Module, Estimate | None]:
    encoder = features.shipped_encoder(plan, settings.device)
    network, estimate = learn(gather_training_set(scenes, plan, settings, encoder), plan, settings)
    return Encoded(encoder, network) if encoder else network, estimate


def halo(plan: Plan) -> float:
    return features.halo(plan)


def infer(network: nn.Module, plan: Plan, tile: Tile) -> Posterior:
    table = features.TileFeatures(tile, plan, View(), features.encoder_of(network))
    size = CPU_ROWS if next(network.parameters()).is_cpu else _GPU_ROWS
    out = np.empty((len(tile.asked), len(plan.classes)), np.float32)

    def fill(start: int) -> None:
        part = slice(start, start + size)
        out[part] = probabilities(network, table.read(part))

    with torch_threads(1):
        thread_map(fill, range(0, len(out), size))
    return Posterior(out)
