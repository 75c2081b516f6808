"""Clicks that look mistaken: those whose class a model trained on the other clicks all but rules out."""

import numpy as np

from fewpoint.core.settings import Settings
from fewpoint.data.plan import Plan
from fewpoint.semantic.batches import NoisyBatches
from fewpoint.semantic.cross_validation import hold_out
from fewpoint.semantic.training_set import TrainingSet
from fewpoint.training.devices import torch_threads

FEWEST = 4
"""Of a class with fewer clicks, too little is left to judge by."""
_UNLIKELY = 0.03  # as a share of the chance that a blind guess would give


def doubtful_clicks(
    training_set: TrainingSet, plan: Plan, settings: Settings
) -> tuple[np.ndarray, np.ndarray]:
    """The keys of the clicks that look mistaken, the worst first, and the class numbers they look like."""
    target = training_set.target[0]
    with torch_threads(1):
        batches = NoisyBatches(training_set, plan, settings)
        probabilities = hold_out(batches, training_set.xyz.reshape(-1, 3) / plan.voxel).labelled
    chance = probabilities[np.arange(len(target)), target] * len(plan.classes)
    doubted = np.flatnonzero((chance < _UNLIKELY) & (np.bincount(target)[target] >= FEWEST))
    doubted = doubted[np.argsort(chance[doubted], kind="stable")]
    return training_set.keys[0, doubted], probabilities[doubted].argmax(1)
