import numpy as np
import pytest
import torch
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.stats import binomtest, norm

from fewpoint.networks import kernel_classifier as kernels
from fewpoint.networks.kernel_classifier import WIDTH, KernelClassifier
from fewpoint.semantic.estimate import Estimate
from fewpoint.semantic.label_noise import check_labels
from fewpoint.semantic.label_weights import density_weights, thinned
from fewpoint.semantic.ridge import LINEAR, Ridge

RNG = np.random.default_rng(0)
EMBEDDINGS = (RNG.standard_normal((40, WIDTH)) / 8).astype(np.float32)
POSITIONS, WEIGHTS = RNG.uniform(0, 100, (40, 3)) + 1e6, RNG.uniform(0.2, 2, 30)
TARGETS = np.eye(3, dtype=np.float32)[RNG.integers(3, size=30)] - np.float32(1 / 3)


def points(rows):
    return torch.from_numpy(EMBEDDINGS[rows]), torch.from_numpy(POSITIONS[rows])


def ridge():
    classifier = KernelClassifier(None, *points(slice(30)), 3)
    return Ridge(classifier, points(slice(30)), points(slice(30, 40)), at_home=True)


def literal_bumps(at_home):
    lift = 1 + at_home * kernels.NEAR / (1 + (cdist(POSITIONS, POSITIONS[:30]) / kernels.REACH) ** 2)
    return np.exp(-cdist(EMBEDDINGS, EMBEDDINGS[:30], "sqeuclidean") / kernels.LIKENESS) * lift


COVARIANCE = literal_bumps(True) + LINEAR * (EMBEDDINGS @ EMBEDDINGS[:30].T + 1)


@pytest.mark.parametrize("at_home", [True, False])
def test_bumps_follow_their_formula(at_home):
    embeddings, positions = points(slice(None))
    found = KernelClassifier(None, *points(slice(30)), 3).bumps(embeddings, positions if at_home else None)
    assert found.numpy() == pytest.approx(literal_bumps(at_home), rel=2e-5)


def test_leaving_a_label_out_in_closed_form_is_a_gaussian_process_on_the_others():
    found = ridge().left_out(0.5, torch.from_numpy(TARGETS), WEIGHTS).numpy()
    for row in range(30):
        rest = np.delete(np.arange(30), row)
        among = COVARIANCE[np.ix_(rest, rest)] + np.diag(0.5 / WEIGHTS[rest])
        assert found[row] == pytest.approx(
            COVARIANCE[row, rest] @ np.linalg.solve(among, TARGETS[rest]), abs=2e-3
        )


def test_the_fit_minimises_the_squared_hinge():
    targets, among = np.sign(EMBEDDINGS[:30, :1] + EMBEDDINGS[:30, 1:2]) / 2, COVARIANCE[:30]

    def loss(alpha):
        short = np.maximum(0, 0.5 - 2 * targets[:, 0] * (among @ alpha))
        return WEIGHTS @ short**2 + alpha @ among @ alpha

    fit = ridge()
    found = fit.unlabelled @ fit.fit(1.0, torch.from_numpy(targets), WEIGHTS)
    assert found[:, 0].numpy() == pytest.approx(COVARIANCE[30:] @ minimize(loss, np.zeros(30)).x, abs=3e-3)


def test_a_patch_counts_for_its_area_and_not_its_points():
    def weights(count, side):
        patch = np.random.default_rng(1).uniform(0, side, (count, 3)) * [1, 1, 0]
        xyz, target = np.r_[patch, [[5000, 0, 0], [1, 1, 0]]], np.r_[np.zeros(count + 1, int), 1]
        return density_weights(xyz, target, np.ones(count + 2))

    few, many, wide = weights(300, 30), weights(6000, 30), weights(6000, 300)
    assert many[-2:] == pytest.approx([1, 1])  # a far click, and one of another class inside the patch
    assert 0.5 * few[:-2].sum() < many[:-2].sum() <= few[:-2].sum() < 6
    assert wide[:-2].sum() > 10 * many[:-2].sum()


def test_thinning_keeps_heavy_weights_and_the_sums_of_light_ones():
    weights, sums = np.r_[np.ones(5), np.full(2000, 0.01), np.full(1000, 0.001)], []
    for seed in range(200):
        rows, new = thinned(weights, 100, np.random.default_rng(seed))
        assert (len(rows), rows[:5].tolist(), new[:5].tolist()) == (100, [0, 1, 2, 3, 4], [1] * 5)
        sums.append(np.bincount(np.searchsorted([5, 2005], rows, "right"), new, 3))
    assert np.mean(sums, 0) == pytest.approx([5, 20, 1], rel=0.08)


def checked(wrong, count=20_000):
    """Scores from the exact posterior of three classes, and labels of which the first are wrong."""
    rng = np.random.default_rng(0)
    classes = rng.integers(3, size=count)
    scores = norm.logpdf(rng.normal(3 * classes)[:, None], 3 * np.arange(3)) / 6
    classes[:wrong] = (classes[:wrong] + rng.integers(1, 3, wrong)) % 3
    return check_labels(torch.from_numpy(scores), classes, np.ones(count, bool)).trust


def test_the_rate_of_wrong_labels_is_found_and_they_are_distrusted():
    trust = checked(1600)
    assert 1 - trust.mean() == pytest.approx(0.08, abs=0.01)
    assert np.median(trust[:1600]) < 0.1 < 0.99 < np.median(trust[1600:])


def test_a_lone_surprise_is_believed():
    target = np.arange(100) % 4
    scores = torch.eye(4)[np.r_[1, target[1:]]]
    assert check_labels(scores, target, np.ones(100, bool)).trust[0] > 0.99


@pytest.mark.parametrize(("right", "count"), [(0, 5), (45, 50), (500, 500)])
def test_the_interval_of_a_sample_is_wilsons(right, count):
    estimate, expected = Estimate.of_sample(right / count, count), binomtest(right, count)
    assert (estimate.low, estimate.high) == pytest.approx(
        tuple(expected.proportion_ci(method="wilson")), abs=1e-4
    )
