import numpy as np
import pytest
from scipy.stats import norm

from fewpoint.methods.priors import align, proportionality

SHARES, EVEN = np.array([0.8, 0.15, 0.05]), np.full(3, 1 / 3)


def posteriors(prior, count=20_000):
    """Classes drawn by SHARES, and the exact posterior under `prior` of a noisy measurement of each."""
    rng = np.random.default_rng(0)
    classes = rng.choice(3, count, p=SHARES)
    joint = norm.pdf(rng.normal(3 * classes)[:, None], 3 * np.arange(3)) * prior
    return classes, joint / joint.sum(1, keepdims=True)


def test_aligning_to_the_true_shares_gives_the_true_posterior():
    assert np.abs(align(posteriors(EVEN)[1], SHARES) - posteriors(SHARES)[1]).max() < 0.03


def test_even_and_proportional_clicks_are_told_apart():
    assert proportionality(np.array([80, 15, 5]), SHARES) == pytest.approx(1)
    assert proportionality(np.array([30, 30, 30]), SHARES) == pytest.approx(0, abs=0.01)
