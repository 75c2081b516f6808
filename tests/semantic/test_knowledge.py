"""The first clicks start from what the encoder knows."""

import numpy as np
import pytest

import fewpoint
from fewpoint.core.built_in import BuiltIn
from fewpoint.core.kinds import BUILT_IN
from fewpoint.semantic.knowledge import Knowledge, _takes_in
from pretraining.scans import simulate

SCAN = simulate(10**6 + 3, "district, flight")
CLASS = BUILT_IN[SCAN.kind]


def clicked(groups, seed=0):
    """Three labels in each of the masks, numbered by the keys."""
    labels, rng = np.full(len(CLASS), -1), np.random.default_rng(seed)
    for code, mask in groups.items():
        labels[rng.choice(np.flatnonzero(mask), 3, replace=False)] = code
    return labels


def easy(ground, trees, buildings):
    tall = SCAN.height > 4
    return {ground: CLASS == 2, trees: (CLASS == 5) & tall, buildings: (CLASS == 6) & tall}


def test_a_small_class_with_one_click_in_a_large_kind_takes_little_of_it():
    """Class 1 has two clicks in a kind of 2%, so it covers 3%, and 1% is its part of the other's 98%."""
    labelled, clicks = np.eye(2)[[0, 0, 0, 0, 1, 1]], np.eye(2)[[0, 0, 0, 1, 1, 1]]
    joint = np.array([[0.98], [0.02]]) * [0.5, 0.5]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("fewpoint.semantic.knowledge._ROUNDS", 200)
        share = _takes_in(labelled, clicks, joint, 1e-9, 1)
    assert share[:, 1] == pytest.approx([1 / 98, 1], rel=0.02)


def test_ground_stays_on_the_terrain_though_nothing_low_was_clicked(monkeypatch):
    def raised():
        guess = fewpoint.segment(SCAN.xyz, clicked(easy(2, 5, 6))).prediction.classes
        assert np.mean(guess[CLASS == BuiltIn.GROUND] == 2) > 0.95
        return np.mean(SCAN.height[guess == 2] > 0.6)

    knowing = raised()
    monkeypatch.setattr(Knowledge, "improve", lambda _, guess, *__: guess)
    assert knowing < min(0.01, raised())


def test_a_class_is_known_by_its_clicks_and_not_by_its_number():
    usual, swapped = (
        fewpoint.segment(SCAN.xyz, clicked(easy(*codes))).prediction for codes in [(2, 5, 6), (6, 2, 5)]
    )
    assert np.mean(np.array([0, 0, 6, 0, 0, 2, 5])[usual.classes] == swapped.classes) > 0.995


def test_bands_of_vegetation_are_found_from_clicks_in_their_middles():
    green, height = CLASS == BuiltIn.HIGH_VEGETATION, SCAN.height
    groups = easy(100, 101, 102) | {103: green & (np.abs(height - 1) < 0.2)}
    guess = fewpoint.segment(SCAN.xyz, clicked(groups)).prediction.classes
    assert np.mean(guess[green & (height > 0.7) & (height < 1.3)] == 103) > 0.75
    assert np.mean(guess[green & (height > 3.5)] == 101) > 0.9
