"""AADNet's weights p/p': a label counts for less where the labels of its class lie thick.

The density p' is taken from the labels themselves. A painted patch, a polygon or a fully labelled class then
counts for the area that it covers and not for its points, and a lone click counts as 1.
"""

import numpy as np

from fewpoint.geometry.neighbours import PointTree

SPOT, PLACE = 8.0, 40.0
"""The standard deviations, in voxels, of the two Gaussians that p' is smoothed with."""
SPOT_POWER, PLACE_POWER = 1.2, 0.35
"""A painted spot counts for less than a click. The spots of one place tell less than as many apart."""
_NEIGHBOURS = 48


def density_weights(positions: np.ndarray, target: np.ndarray, stands_for: np.ndarray) -> np.ndarray:
    """(M,) weights, for labels at (M, 3) positions in voxels that each stand for some number of labels."""
    weights = np.empty(len(target))
    for number in np.unique(target):
        own = np.flatnonzero(target == number)
        local = positions[own] - np.median(positions[own], axis=0)
        spots = stands_for[own] / _density(local / SPOT, stands_for[own]) ** SPOT_POWER
        weights[own] = spots / _density(local / PLACE, spots) ** PLACE_POWER
    return weights


def _density(positions: np.ndarray, mass: np.ndarray) -> np.ndarray:
    """The mass around each position, under a unit Gaussian with a peak of 1.

    It is pooled in unit cubes first, so that a few neighbours hold all that is in reach.
    """
    cube = np.unique(np.floor(positions) @ [1, 2**17, 2**34], return_inverse=True)[1]
    pooled = np.bincount(cube, mass)
    centres = np.stack([np.bincount(cube, axis * mass) / pooled for axis in positions.T], 1)
    near, squares = PointTree(centres).nearest(centres, min(_NEIGHBOURS, len(centres)))
    return (pooled[near] * np.exp(squares / -2)).sum(1)[cube]


def thinned(weights: np.ndarray, most: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The ascending positions of at most `most` weights, and new weights whose sums are unbiased.

    This is the priority sampling of Duffield, Lund and Thorup (2007), which keeps every heavy one as it is.
    """
    if len(weights) <= most:
        return np.arange(len(weights)), weights
    priority = weights / (1 - rng.random(len(weights)))
    order = np.argpartition(-priority, most)
    kept = np.sort(order[:most])
    return kept, np.maximum(weights[kept], priority[order[most]])


def balanced(weights: np.ndarray, target: np.ndarray, power: float) -> np.ndarray:
    """With the same sum, and each class's weights divided by this power of their total."""
    result = weights * np.bincount(target, weights)[target] ** -power
    return result * (weights.sum() / result.sum())
