"""Starting from what the encoder knows: working out from the clicks which of its kinds each class takes in.

Clicks are few for a large class and many for a small one, so they are read as a sample from each class.
One click of a small class on the ground then claims little of the ground. A kind with no click goes where
its built-in class goes. Class numbers play no part.
"""

import numpy as np
from torch import Tensor

from fewpoint.core.built_in import BuiltIn
from fewpoint.data.plan import Plan
from fewpoint.methods.priors import align, proportionality
from fewpoint.networks.banded_kinds import CODES, BandedKinds
from fewpoint.networks.encoder import Encoder

CLASS_PRIOR, KIND_PRIOR = 0.6, 2.0
"""How many clicks the earlier belief counts for, in a built-in class and in a kind."""
KIND_SAMPLING = 0.6
"""How far a kind's clicks are corrected for the rate at which their class was clicked."""
GUESS_IN_PRIOR, GUESS_IN_RESULT = 0.6, 0.5
"""The powers of the classifier's own guess, in the earlier belief about a kind and in the result."""
FADE = 12.0
"""The clicks a class at which half of the effect is left. Later ones are corrections, and no fair sample."""
TERRAIN_SHARES, OFF_TERRAIN = (0.6, 1.0), 0.002
"""A class turns out to be ground as the share of its labels on the terrain rises between these.

It is then this much less likely off the terrain.
"""
_ROUNDS, _CLEARLY_OFF = 5, 0.05

_LOOKS_LIKE = {BuiltIn.FLOOR: BuiltIn.GROUND, BuiltIn.WALL: BuiltIn.BUILDING}
_CODES = np.array([_LOOKS_LIKE.get(code, code) for code in CODES])
_ON_TERRAIN = np.isin(_CODES, [BuiltIn.GROUND, BuiltIn.LOW_VEGETATION, BuiltIn.WATER, BuiltIn.RAIL])
_MEMBERS = (_CODES[:, None] == np.unique(_CODES)).astype(np.float32)


class Knowledge:
    """The kinds of the (U, F) features of points drawn evenly."""

    def __init__(self, encoder: Encoder, plan: Plan, features: Tensor) -> None:
        self.kinds = BandedKinds.of(encoder, plan.voxel_metres)
        self._unlabelled = self._kinds(features)

    def improve(
        self, guess: np.ndarray, features: Tensor, target: np.ndarray, weight: np.ndarray
    ) -> np.ndarray:
        """Better (U, C) probabilities than `guess`, given the (M, F) features of weighted labels."""
        clicks, labelled = np.eye(guess.shape[1])[target] * weight[:, None], self._kinds(features)
        low = labelled @ _ON_TERRAIN
        lying = np.interp(low @ clicks / (clicks.sum(0) + 1e-9), TERRAIN_SHARES, (0, 1))
        lying[target[(low < _CLEARLY_OFF) & (weight > 0.5)]] = 0  # a click says that it does not stay there
        held = ((self._unlabelled @ _ON_TERRAIN)[:, None] + OFF_TERRAIN) ** lying
        return _rows_to_one(self._mapped(guess, labelled, clicks) * held).astype(np.float32)

    def distilled(self, guess: np.ndarray) -> np.ndarray:
        """(K, C), how the (U, C) probabilities of a classifier share out each kind and its built-in class.

        Unlike the clicks, these points are a fair sample, so a correction cannot pass for the rule.
        """
        guess = guess / np.sqrt(guess.mean(0) + 1e-3)
        by_class = _MEMBERS @ _shares(self._unlabelled @ _MEMBERS, guess)
        return _rows_to_one(_shares(self._unlabelled, guess) * (by_class + 0.02))

    def by_kind(self, features: Tensor) -> list[tuple[np.ndarray, np.ndarray]]:
        """The chance of each kind, and of each built-in class, at the unlabelled points and at these."""
        both = self._unlabelled, self._kinds(features)
        return [both, (both[0] @ _MEMBERS, both[1] @ _MEMBERS)]

    def _mapped(self, guess: np.ndarray, labelled: np.ndarray, clicks: np.ndarray) -> np.ndarray:
        strength = 1 / (1 + (clicks.sum() / guess.shape[1] / FADE) ** 3)
        joint = self._unlabelled.T @ guess / len(guess) + 1e-6
        by_class = _takes_in(labelled @ _MEMBERS, clicks, _MEMBERS.T @ joint, CLASS_PRIOR, 1)
        belief = _rows_to_one(_rows_to_one(joint) ** GUESS_IN_PRIOR * (_MEMBERS @ by_class + 0.003))
        by_kind = _takes_in(labelled, clicks, belief * joint.sum(1, keepdims=True), KIND_PRIOR, KIND_SAMPLING)
        known = self._unlabelled @ by_kind + 1e-3
        result = _rows_to_one(guess ** (1 - strength * (1 - GUESS_IN_RESULT)) * known**strength)
        # Clicks that come in proportion have told the classes' shares already.
        told = proportionality(clicks.sum(0), guess.mean(0) + 1e-3)
        shares = guess.mean(0) ** told * result.mean(0) ** (1 - told)
        return align(result + 1e-9, shares / shares.sum())

    def _kinds(self, features: Tensor) -> np.ndarray:
        return self.kinds(features).numpy()


def _shares(kinds: np.ndarray, guess: np.ndarray) -> np.ndarray:
    """(K, C), the share of each kind in each class that best explains the guess, by EM."""
    share = _rows_to_one(kinds.T @ guess + 1e-3)
    for _ in range(_ROUNDS + 1):
        share = _rows_to_one(share * (kinds.T @ (guess / (kinds @ share + 1e-9))) + 1e-3)
    return share


def _takes_in(
    labelled: np.ndarray, clicks: np.ndarray, joint: np.ndarray, prior: float, sampling: float
) -> np.ndarray:
    """(K, C), the share of each kind that goes to each class, by EM.

    Args:
        labelled: (M, K) the chance of each kind at each label.
        clicks: (M, C) each label's weight, under its class.
        joint: (K, C) the share of the scan that is believed to be of each kind and class.
    """
    mass, share = joint.sum(1), _rows_to_one(joint)
    belief = share
    for _ in range(_ROUNDS):
        counts = share * (labelled.T @ (clicks / (labelled @ share + 1e-9)))
        rate = ((clicks.sum(0) + 1e-6) / (mass @ share + 1e-4)) ** sampling
        share = _rows_to_one(counts / rate + prior * belief / (belief @ rate)[:, None])
    return share


def _rows_to_one(table: np.ndarray) -> np.ndarray:
    return table / table.sum(1, keepdims=True)
