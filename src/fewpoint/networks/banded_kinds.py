"""The encoder's kinds as users' classes divide them: with foliage as three bands of height."""

import numpy as np
import torch
from torch import Tensor, nn

from fewpoint.core.built_in import VEGETATION_BANDS, BuiltIn
from fewpoint.core.kinds import BUILT_IN, Kind
from fewpoint.networks.encoder import EMBEDDING, Encoder, height_of

_LEAFY = np.isin(list(Kind), [Kind.HERB, Kind.SHRUB, Kind.CROWN, Kind.LEAF])
_BANDS = [BuiltIn.LOW_VEGETATION, BuiltIn.MEDIUM_VEGETATION, BuiltIn.HIGH_VEGETATION]
_BAND_SHARPNESS = 4.0
CODES = [*BUILT_IN[~_LEAFY].tolist(), *_BANDS]
"""The built-in class of each."""


class BandedKinds(nn.Module):
    """From (M, F) features that end in the encoder's embedding to (M, K) probabilities, on the CPU.

    Attributes:
        weight, bias: The encoder's head, with the leafy kinds last.
        bands: (2, 1) the heights that divide foliage, in voxels.
    """

    weight: Tensor
    bias: Tensor
    bands: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("weight", torch.zeros(len(Kind), EMBEDDING))
        self.register_buffer("bias", torch.zeros(len(Kind), 1))
        self.register_buffer("bands", torch.ones(2, 1))

    @classmethod
    def of(cls, encoder: Encoder, voxel_metres: float) -> "BandedKinds":
        kinds, order = cls(), np.argsort(_LEAFY, kind="stable")
        weight, bias = (each.detach().cpu()[order] for each in (encoder.kind.weight, encoder.kind.bias))
        kinds.weight, kinds.bias = weight, bias[:, None]
        kinds.bands = torch.tensor(VEGETATION_BANDS)[:, None] / voxel_metres
        return kinds

    def forward(self, features: Tensor) -> Tensor:
        embedding = features[:, -EMBEDDING:]
        # With points along the rows, softmax vectorises.
        kinds = torch.addmm(self.bias, self.weight, embedding.relu().T).softmax(0)
        others, leafy = kinds.split([len(CODES) - len(_BANDS), int(_LEAFY.sum())])
        middle, high = (_BAND_SHARPNESS * (height_of(embedding).clamp(min=1e-3) / self.bands).log()).sigmoid()
        return torch.cat([others, leafy.sum(0) * torch.stack([1 - middle, middle - high, high])]).T
