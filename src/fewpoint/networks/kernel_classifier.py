"""The default classifier: a linear term, and a bump around each of some labelled points.

A bump falls with the distance between embeddings, so a label acts on what looks like it. On the scan that was
trained on it is also higher near the label, so a correction mends its own surroundings first.

Where the encoder's kinds are known, they have a say of their own. Narrow peaks then restore the labels that
they would overrule, and those labels' close surroundings.
"""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from fewpoint.geometry.kernels import kernel
from fewpoint.networks.banded_kinds import CODES, BandedKinds
from fewpoint.networks.linear import linear
from fewpoint.networks.moments import MomentBackbone

WIDTH = 48
LIKENESS = 1.8
"""The squared distance between embeddings at which a bump falls to 1/e. That of two random points is 2."""
NEAR, REACH = 0.9, 25.0
"""How much higher a bump is at its label than far away, and the voxels within which half of that is left."""
PEAK_REACH = 18.0
"""The voxels at which a peak falls to 1/e."""
_LEAST_SHARE = 0.01  # of a class, whatever the kinds say


class KernelClassifier(nn.Module):
    """Gives logits from embeddings, on the CPU.

    Attributes:
        projection: From (M, F) features to (M, WIDTH) embeddings.
        centres: (B, WIDTH) the embeddings of the labels that have a bump.
        positions: (B, 3) float64, where those lie, in voxels.
        weight: (2, WIDTH + 1 + B, classes), for other scans and for the one that was trained on.
        kinds: Gives the encoder's kinds, or is None. The rest count only with it.
        takes_in: (classes, K) how far each kind suits each class, up to 1.
        say: The factor on the logarithm of a point's chances by those.
        peaks: (B, classes) the logits that each label's peak adds.
    """

    centres: Tensor
    positions: Tensor
    weight: Tensor
    takes_in: Tensor
    say: Tensor
    peaks: Tensor

    def __init__(self, projection: MomentBackbone, centres: Tensor, positions: Tensor, classes: int) -> None:
        super().__init__()
        self.projection = projection
        self.register_buffer("centres", centres)
        self.register_buffer("positions", positions)
        self.register_buffer("weight", torch.zeros(2, WIDTH + 1 + len(centres), classes))
        self.kinds: BandedKinds | None = None

    def heed(self, kinds: BandedKinds, takes_in: Tensor, say: float) -> None:
        """Give the kinds their say, as yet with no peaks."""
        self.kinds = kinds
        self.register_buffer("takes_in", takes_in)
        self.register_buffer("say", torch.tensor(say))
        self.register_buffer("peaks", torch.zeros(len(self.centres), len(takes_in)))

    def sharpen(self, factor: float) -> None:
        """Multiply all logits."""
        for table in (self.weight, self.say, self.peaks) if self.kinds else (self.weight,):
            table *= factor

    def embed(self, features: Tensor) -> Tensor:
        """What `forward` reads: each point's embedding, then any kinds. No label changes it."""
        embeddings = self.projection(features)
        return torch.cat([embeddings, self.kinds(features)], 1) if self.kinds else embeddings

    @classmethod
    def untrained(cls, features: int, classes: int) -> "KernelClassifier":
        """One to load a state into, which sets the number of bumps."""
        return cls(
            MomentBackbone(features, WIDTH), torch.zeros(0, WIDTH), torch.zeros(0, 3).double(), classes
        )

    def forward(self, embedded: Tensor, positions: Tensor | None) -> Tensor:
        """(M, classes) logits. `positions` are those in the training scan, or None on any other."""
        own, bias, bumps = self.weight[int(positions is not None)].split([WIDTH, 1, len(self.centres)])
        embeddings = embedded[:, :WIDTH].contiguous()
        heights = self.bumps(embeddings, positions)
        logits = linear(embeddings, own.T, bias[0]).add_(linear(heights, bumps.T, None))
        if self.kinds:
            logits.addcmul_(
                linear(embedded[:, WIDTH:], self.takes_in, None).add_(_LEAST_SHARE).log_(), self.say
            )
            if positions is not None:
                self.add_peaks(logits, heights, positions, self.peaks)
        return logits

    def add_peaks(self, logits: Tensor, heights: Tensor, positions: Tensor, peaks: Tensor) -> None:
        """A peak is its label's bump, times a Gaussian of the distance. It is 1 at the label."""
        tables = logits, heights, positions, self.positions, peaks / (1 + NEAR)
        _add_peaks(*(table.numpy() for table in tables), peaks.any(1).nonzero()[:, 0].numpy(), PEAK_REACH)

    def bumps(self, embeddings: Tensor, positions: Tensor | None) -> Tensor:
        """(M, B), the height of each bump at each point."""
        scale = 1 / (LIKENESS * math.log(2))
        heights = linear(embeddings, 2 * scale * self.centres, -scale * self.centres.square().sum(1))
        places = np.zeros((len(embeddings), 3)) if positions is None else positions.numpy()
        near = 0.0 if positions is None else NEAR
        _raise(heights.numpy(), embeddings.numpy(), scale, places, self.positions.numpy(), near, REACH)
        return heights

    def _load_from_state_dict(self, state: Any, prefix: str, *others: Any) -> None:
        count = len(state[prefix + "centres"])
        self.centres, self.positions = (
            self.centres.new_zeros(count, WIDTH),
            self.positions.new_zeros(count, 3),
        )
        self.weight = self.weight.new_zeros(2, WIDTH + 1 + count, self.weight.shape[2])
        if prefix + "peaks" in state:
            self.heed(BandedKinds(), torch.zeros(self.weight.shape[2], len(CODES)), 0.0)
        super()._load_from_state_dict(state, prefix, *others)


@kernel
def _raise(
    heights: np.ndarray,
    embeddings: np.ndarray,
    scale: float,
    positions: np.ndarray,
    centres: np.ndarray,
    near: float,
    reach: float,
) -> None:
    """Turn exponents of 2, which lack each row's own square, into heights in place."""
    single, origin = np.float32, centres[0]
    local = np.ascontiguousarray(((centres - origin) / reach).T).astype(single)
    xs, ys, zs = local[0], local[1], local[2]
    for i in range(len(heights)):
        square = single(0)
        for k in range(embeddings.shape[1]):
            square += embeddings[i, k] * embeddings[i, k]
        square *= single(scale)
        x = single((positions[i, 0] - origin[0]) / reach)
        y = single((positions[i, 1] - origin[1]) / reach)
        z = single((positions[i, 2] - origin[2]) / reach)
        for j in range(heights.shape[1]):
            dx, dy, dz = x - xs[j], y - ys[j], z - zs[j]
            lift = single(1) + single(near) / (single(1) + dx * dx + dy * dy + dz * dz)
            heights[i, j] = _exp2(heights[i, j] - square) * lift


@kernel
def _add_peaks(
    logits: np.ndarray,
    heights: np.ndarray,
    positions: np.ndarray,
    centres: np.ndarray,
    peaks: np.ndarray,
    raised: np.ndarray,
    reach: float,
) -> None:
    low, high = np.full(2, np.inf), np.full(2, -np.inf)
    for i in range(len(logits)):
        for k in range(2):
            low[k], high[k] = min(low[k], positions[i, k]), max(high[k], positions[i, k])
    for j in raised:
        x, y, z = centres[j]
        if max(low[0] - x, x - high[0], low[1] - y, y - high[1]) > 3 * reach:
            continue
        for i in range(len(logits)):
            square = (positions[i, 0] - x) ** 2 + (positions[i, 1] - y) ** 2 + (positions[i, 2] - z) ** 2
            if square < 9 * reach**2:
                height = heights[i, j] * _exp2(np.float32(-square / (reach**2 * math.log(2))))
                for c in range(logits.shape[1]):
                    logits[i, c] += height * peaks[j, c]


@kernel
def _exp2(value: np.float32) -> np.float32:
    """To a few parts in a million, down to 2⁻⁴⁰. Unlike the library's, the loop around it vectorises."""
    single = np.float32
    x = max(value, single(-40))
    whole = np.rint(x)
    r = (x - whole) * single(0.6931472)
    series = single(1) + r * (
        single(1) + r * (single(1 / 2) + r * (single(1 / 6) + r * (single(1 / 24) + r * single(1 / 120))))
    )
    return series * np.int32((np.int32(whole) + np.int32(127)) << np.int32(23)).view(np.float32)
