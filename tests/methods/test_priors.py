import numpy as np
import pytest
from scipy.stats import binomtest, norm

from fewpoint.methods.priors import align, estimate_shares, label_trust, proportionality
from fewpoint.semantic.estimate import Estimate

SHARES, EVEN = np.array([0.8, 0.15, 0.05]), np.full(3, 1 / 3)


def posteriors(prior, count=20_000):
    """Classes drawn by SHARES, and the exact posterior under `prior` of a noisy measurement of each."""
    rng = np.random.default_rng(0)
    classes = rng.choice(3, count, p=SHARES)
    joint = norm.pdf(rng.normal(3 * classes)[:, None], 3 * np.arange(3)) * prior
    return classes, joint / joint.sum(1, keepdims=True)


def test_the_true_shares_are_recovered_from_a_classifier_trained_on_even_classes():
    assert estimate_shares(posteriors(EVEN)[1], EVEN) == pytest.approx(SHARES, abs=0.015)


def test_aligning_to_the_true_shares_gives_the_true_posterior():
    assert np.abs(align(posteriors(EVEN)[1], SHARES) - posteriors(SHARES)[1]).max() < 0.03


def test_even_and_proportional_clicks_are_told_apart():
    assert proportionality(np.array([80, 15, 5]), SHARES) == pytest.approx(1)
    assert proportionality(np.array([30, 30, 30]), SHARES) == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize("rate", [0, 0.1])
def test_the_rate_of_slips_is_found_and_they_are_distrusted(rate):
    classes, probabilities = posteriors(SHARES)
    slipped = np.random.default_rng(1).random(len(classes)) < rate
    given = (classes + slipped * np.random.default_rng(2).integers(1, 3, len(classes))) % 3
    trust = label_trust(probabilities[np.arange(len(given)), given], 3)
    assert 1 - trust.mean() == pytest.approx(rate, abs=0.01)
    assert np.median(trust[~slipped]) > 0.99
    assert not rate or np.median(trust[slipped]) < 0.1


@pytest.mark.parametrize(("right", "clicks"), [(0, 5), (45, 50), (500, 500)])
def test_the_interval_is_wilsons(right, clicks):
    estimate, expected = (
        Estimate(right / clicks, clicks),
        binomtest(right, clicks).proportion_ci(method="wilson"),
    )
    assert (estimate.low, estimate.high) == pytest.approx(tuple(expected), abs=1e-4)
