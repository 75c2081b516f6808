"""From a point's features to its embedding: each weighed by its worth, then the principal components."""

import numpy as np
import torch

from fewpoint.data.plan import Plan
from fewpoint.geometry.features import feature_names
from fewpoint.networks.kernel_classifier import WIDTH
from fewpoint.networks.moments import MomentBackbone

ENCODER_EMPHASIS, BESIDE_ENCODER = 2.2, 0.4
"""The encoder's output carries better to unclicked places than the features that it is made from."""
WHITENING = 0.05
"""A component is divided by this power of its variance."""
DRIFT = 4.0
"""A feature is trusted less by this many times its drift between scans: it will drift in new ones too."""
_FEWEST_LABELS = 20  # that give a mean worth comparing
_BIN_GAIN = 5.5  # the same for all, since a height bin that few points reach must not be blown up
_EMPHASIS = {
    **dict.fromkeys(("roughness", "facing", "thickness", "verticality"), 1.3),
    **dict.fromkeys(("column", "count"), 0.4),  # density says more about the scanner than about the surface
    "spread_": 0.7,
}


def fit_projection(features: np.ndarray, plan: Plan, drift: np.ndarray) -> MomentBackbone:
    """Under it the (U, F) features of points drawn evenly have a mean of 0, and a mean square length of 1."""
    names = feature_names([""] * len(plan.channels), plan.levels)
    names += ["encoder"] * (features.shape[1] - len(names))
    spreads = features.std(0).tolist()
    gain = torch.tensor([_gain(*each, encoded=plan.encoder) for each in zip(names, spreads, strict=True)])
    gain /= (1 + (DRIFT * gain * torch.from_numpy(drift).float()) ** 2).sqrt()
    centre = torch.from_numpy(features.mean(0))
    rows = (torch.from_numpy(features) - centre) * gain
    variances, axes = torch.linalg.eigh((rows.T @ rows).double() / len(rows))
    variances, axes = variances[-WIDTH:].clamp(min=0) + 1e-3, axes[:, -WIDTH:]
    scales = variances**-WHITENING
    weight = (axes * scales).T / (variances * scales**2).sum().sqrt()
    with torch.random.fork_rng([]):
        projection = MomentBackbone(len(names), WIDTH).requires_grad_(False)
    state = {"centre": centre, "gain": gain, "linear.weight": weight, "linear.bias": torch.zeros(WIDTH)}
    projection.load_state_dict(state)
    return projection


def drift_between(rows: np.ndarray, target: np.ndarray, scan: np.ndarray, views: int) -> np.ndarray:
    """(F,) how much a class's mean of each feature varies between scans, as a standard deviation.

    What the luck of the draw explains is taken off. There, a label's `views` rows count as one.
    """
    squares, freedom = np.zeros(rows.shape[1]), 0
    for each in np.unique(target):
        own, where = rows[target == each], scan[target == each]
        groups = [own[where == k] for k in np.flatnonzero(np.bincount(where) >= _FEWEST_LABELS * views)]
        if len(groups) > 1:
            luck = np.mean([group.var(0) / (len(group) / views - 1) for group in groups], 0)
            squares += (len(groups) - 1) * (np.var([group.mean(0) for group in groups], 0, ddof=1) - luck)
            freedom += len(groups) - 1
    return np.sqrt(np.maximum(squares, 0) / max(freedom, 1))


def _gain(name: str, spread: float, *, encoded: bool) -> float:
    kind, _, level = name.partition(".")
    if kind.startswith("bin"):
        return _BIN_GAIN
    if kind == "encoder":
        return ENCODER_EMPHASIS / (spread + 0.02)
    emphasis = _EMPHASIS.get(kind, 1) * (1.5 if int(level or 0) >= 3 else 1)
    summed_up = encoded and kind not in ("", "mean_", "spread_")  # the encoder knows nothing of channels
    return emphasis * (BESIDE_ENCODER if summed_up else 1) / (spread + 0.02)
