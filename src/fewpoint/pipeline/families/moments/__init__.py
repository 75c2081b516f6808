"""The default family: moment features and the encoder's code, into a small network that the clicks train."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

import numpy as np
from torch import nn

from fewpoint.core.settings import Settings
from fewpoint.networks.encoder import Encoded, Encoder
from fewpoint.pipeline.devices import pick_device
from fewpoint.pipeline.families.moments.description import Description, encoder_of, row_width
from fewpoint.pipeline.families.moments.inference import halo, infer, probabilities
from fewpoint.pipeline.families.moments.learning import held_out, learn, untrained
from fewpoint.pipeline.families.moments.rows import MOST_LABELS, Rows, gather_rows
from fewpoint.pipeline.plan import Plan
from fewpoint.pipeline.scene import Scene, Trained

__all__ = [
    "Description",
    "Rows",
    "build",
    "encoder_of",
    "gather_rows",
    "halo",
    "held_out",
    "infer",
    "learn",
    "probabilities",
    "row_width",
    "shipped_encoder",
    "sizes",
    "train",
]


def sizes(scenes: Sequence[Scene], plan: Plan, settings: Settings) -> dict[str, float]:
    """Many labels get three networks, which is slower to run but steadier on other scans."""
    counts = accumulate(np.count_nonzero(scene.target >= 0) for scene in scenes)
    return {
        "networks": 3 if any(count > MOST_LABELS for count in counts) else 1,
        "encoders": int(settings.encoder),
    }


def build(plan: Plan) -> nn.Module:
    encoded = bool(plan.sizes.get("encoders"))
    ensemble = untrained(row_width(plan, encoded=encoded), plan)
    return Encoded(Encoder(), ensemble) if encoded else ensemble


def shipped_encoder(settings: Settings) -> Encoder | None:
    return Encoder.pretrained().to(pick_device(settings.device)) if settings.encoder else None


def train(scenes: Sequence[Scene], plan: Plan, settings: Settings) -> Trained:
    encoder = shipped_encoder(settings)
    trained = learn(gather_rows(scenes, plan, settings, encoder), plan, settings)
    return replace(trained, network=Encoded(encoder, trained.network)) if encoder else trained
