"""Finding a class from clicks on it alone, which is learning from positive and unlabelled points.

Two scores say how much a point is like the clicks: one from the encoder's kinds, and one from a regression
of the clicks against the whole scan. They err in different places, so their geometric mean is taken. It is
then spread over the surface, since an object is seldom recognised all over.
"""

import numpy as np
import torch

from fewpoint.networks.kernel_classifier import KernelClassifier
from fewpoint.semantic.ridge import Ridge
from fewpoint.semantic.training_set import TrainingSet

THRESHOLD = 0.3
"""The likeness from which a point is more likely in the class than not."""
NOISE, UNLABELLED_WEIGHT = 0.3, 2.0
"""A click's variance, and the weight of all unlabelled points beside that of all the clicks."""
SPREAD, ROUNDS, LIKENESS = 0.9, 10, 0.4
_CLICKS, _BUMPS, _MOST_CLICKS = 5, 60, 64
_RAREST, _EM_ROUNDS = 0.005, 8


def likeness(data: TrainingSet, rows: np.ndarray) -> np.ndarray:
    """(U,) from 0 to about 1, how much each unlabelled point is like these rows of the labels."""
    others, rows = data.unlabelled, rows[:: len(rows) // _MOST_CLICKS + 1]
    features, weight = data.features[rows], data.weight[rows] / data.weight[rows].sum()
    clicks, count = (others.projection(features), data.positions[rows]), len(others.keys)
    unlabelled, step = (others.embeddings, others.positions), count // _BUMPS + 1
    centres, positions = (
        torch.cat([own, every[::step]]) for own, every in zip(clicks, unlabelled, strict=True)
    )
    ridge = Ridge(
        KernelClassifier(others.projection, centres, positions, 1), clicks, unlabelled, at_home=False
    )
    negatives = torch.zeros(count, 1), np.full(count, _CLICKS * UNLABELLED_WEIGHT / count)
    fitted = ridge.fit(NOISE, torch.ones(len(rows), 1), _CLICKS * weight, negatives)
    score = (ridge.unlabelled @ fitted).numpy().clip(0)
    if others.knowledge:
        known = np.mean([_of_their_kinds(*kinds, weight) for kinds in others.knowledge.by_kind(features)], 0)
        score = np.sqrt(score * np.sqrt(known)[:, None])
    return others.labeller.spread(score.astype(np.float32), SPREAD, ROUNDS, LIKENESS)[:, 0]


def _of_their_kinds(unlabelled: np.ndarray, clicks: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """(U,) the chance of being of a kind that the class takes in, from (U, K) and (M, K) chances of kinds.

    EM finds the mixture of kinds that the clicks were drawn from. The kind that it favours most, beside the
    scan's own mixture, is taken to be wholly in the class.
    """
    mass = unlabelled.mean(0) + _RAREST
    mixture = np.sqrt(mass)
    for _ in range(_EM_ROUNDS):
        shares = clicks * (mixture / mass) + 1e-12
        mixture = weight @ (shares / shares.sum(1, keepdims=True))
    return unlabelled @ (mixture / mass) / (mixture / mass).max()
