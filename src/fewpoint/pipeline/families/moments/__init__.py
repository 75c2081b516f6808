"""The default family: moment features into a small network, with no mixing between neighbours."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from fewpoint.core.settings import Settings
from fewpoint.pipeline.families.moments.inference import halo, infer, probabilities
from fewpoint.pipeline.families.moments.learning import build, held_out, learn
from fewpoint.pipeline.families.moments.rows import MOST_LABELS, Rows, gather_rows
from fewpoint.pipeline.plan import Plan
from fewpoint.pipeline.scene import Scene, Trained

__all__ = [
    "Rows",
    "build",
    "gather_rows",
    "halo",
    "held_out",
    "infer",
    "learn",
    "probabilities",
    "sizes",
    "train",
]


def sizes(scenes: Sequence[Scene], plan: Plan, settings: Settings) -> dict[str, float]:
    """Many labels get three networks, which is slower to run but steadier on other scans."""
    counts = accumulate(np.count_nonzero(scene.target >= 0) for scene in scenes)
    return {"networks": 3} if any(count > MOST_LABELS for count in counts) else {}


def train(scenes: Sequence[Scene], plan: Plan, settings: Settings) -> Trained:
    return learn(gather_rows(scenes, plan, settings), plan, settings)
