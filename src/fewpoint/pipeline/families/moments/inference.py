"""Running the default network over a tile."""

import numpy as np
import torch
from torch import nn

from fewpoint.geometry.features import reach
from fewpoint.geometry.grid import View
from fewpoint.geometry.kernels import thread_map
from fewpoint.networks.encoder import REACH
from fewpoint.networks.rowwise import CPU_ROWS
from fewpoint.pipeline.families.moments.description import Description, encoder_of
from fewpoint.pipeline.plan import Plan
from fewpoint.pipeline.scene import Answer, Tile
from fewpoint.pipeline.threads import torch_threads

_GPU_ROWS = 131_072


def halo(plan: Plan) -> float:
    return max(reach(plan.voxel, plan.levels, aligned=True), REACH * plan.voxel)


def probabilities(network: nn.Module, rows: np.ndarray) -> np.ndarray:
    """(M, classes) float32 for (M, F) rows."""
    with torch.inference_mode():
        logits = network(torch.from_numpy(rows).to(next(network.parameters()).device, torch.float32))
        return logits.T.softmax(0).T.cpu().numpy()  # along a short last axis, softmax does not vectorise


def infer(network: nn.Module, plan: Plan, tile: Tile) -> Answer:
    description = Description(tile, plan, View(), encoder_of(network))
    size = CPU_ROWS if next(network.parameters()).is_cpu else _GPU_ROWS
    out = np.empty((len(tile.asked), len(plan.classes)), np.float32)

    def fill(start: int) -> None:
        part = slice(start, start + size)
        out[part] = probabilities(network, description.rows(part))

    with torch_threads(1):
        thread_map(fill, range(0, len(out), size))
    return Answer(out)
