"""A scene with objects that touch, for the tests of separating them."""

import numpy as np

from fewpoint.core.metrics import ObjectScores, Overlaps, object_scores

GROUND, BALL = 2, 64


def orchard(seed, side=3):
    """Pairs of balls that touch, on flat ground: the points, their classes and their ids."""
    rng = np.random.default_rng(seed)
    parts = [np.c_[rng.uniform(-4, 8 * side - 4, (2, 300 * side**2)).T, np.zeros(300 * side**2)]]
    for corner in np.ndindex(side, side):
        angle = rng.uniform(0, np.pi)
        for sign in (-1, 1):
            ball = rng.normal(size=(160, 3))
            centre = [
                8 * corner[0] + sign * 1.5 * np.cos(angle),
                8 * corner[1] + sign * 1.5 * np.sin(angle),
                2,
            ]
            parts.append(1.5 * ball / np.linalg.norm(ball, axis=1, keepdims=True) + centre)
    ids = np.arange(len(parts)).repeat([len(part) for part in parts])
    return np.concatenate(parts), np.where(ids > 0, BALL, GROUND), ids


def clicks_on(ids, objects, each=5):
    rng = np.random.default_rng(0)
    return np.concatenate([rng.choice(np.flatnonzero(ids == i), each, replace=False) for i in [0, *objects]])


def scores(classes, ids, found_classes, found_ids):
    return ObjectScores.mean(object_scores([Overlaps().add(classes, ids, found_classes, found_ids)]).values())
