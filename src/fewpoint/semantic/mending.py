"""Mending a classified scan: which of its classes a network that learned from them all but rules out.

Mistakes come in patches, so a point is judged together with its neighbours of the same class. A lone point
at a border, where the network is often wrong itself, is then left alone.
"""

from dataclasses import dataclass

import numpy as np

from fewpoint.geometry.neighbours import PointTree

LABEL_NOISE = 0.3
"""The share of labels that the loss takes to be drawn at random. It errs high, so none is memorised."""
RULED_OUT = 0.03
"""The chance of a patch's class, as a share of its usual one, at which it is as likely wrong as right."""
OWN_SAY = 0.1
"""A point's own chance counts this much beside its patch's, so that one that looks right stays."""
LEARNED, UNTOLD = 0.25, 0.35
"""A class whose usual chance is lower cannot be told by its looks. Its points stay, with the second as their
chance of being wrong."""
DOUBTED = 0.2
"""The chance of being wrong from which a point is listed."""
NEIGHBOURS, ROUNDS, REACH = 12, 8, 12.0
"""A patch is what this many steps among nearest neighbours lead to, which is within about `REACH` voxels."""


@dataclass(frozen=True, eq=False)
class Verdict:
    """What is made of M labelled points.

    Attributes:
        guess: The class number that each looks like.
        probability: The network's probability of that.
        wrong: The chance that its own class is wrong.
    """

    guess: np.ndarray
    probability: np.ndarray
    wrong: np.ndarray

    @property
    def mended(self) -> np.ndarray:
        return self.wrong > 0.5

    @property
    def confidence(self) -> np.ndarray:
        """The chance that the class is right, once it is mended."""
        return np.where(self.mended, self.wrong * self.probability, 1 - self.wrong)


def usual_chances(probabilities: np.ndarray, target: np.ndarray) -> np.ndarray:
    """(classes,) the mean probability of each class at its own labels, as in confident learning."""
    classes, own = probabilities.shape[1], probabilities[np.arange(len(target)), target]
    return np.bincount(target, own, classes) / np.bincount(target, minlength=classes).clip(1)


def judge(xyz: np.ndarray, probabilities: np.ndarray, target: np.ndarray, usual: np.ndarray) -> Verdict:
    """From M ≥ 1 points, their (M, classes) probabilities and their (M,) class numbers."""
    guess, local = probabilities.argmax(1), xyz - xyz[0]
    chance = probabilities[np.arange(len(target)), target]
    own = (chance / usual.clip(LEARNED)[target]).clip(max=1).astype(np.float32)
    near = PointTree(local).nearest(local, NEIGHBOURS)[0]
    near[:, 0] = np.arange(len(near))
    alike = (target[near] == target[:, None]).astype(np.float32)
    alike /= alike.sum(1, keepdims=True)
    patch = np.sqrt(own)
    for _ in range(ROUNDS):
        patch = np.einsum("ij,ij->i", patch[near], alike)
    wrong = RULED_OUT / (RULED_OUT + np.maximum(patch**2, OWN_SAY * own))
    wrong[usual[target] < LEARNED] = UNTOLD
    return Verdict(guess, probabilities.max(1), np.where(guess == target, RULED_OUT * (1 - chance), wrong))
