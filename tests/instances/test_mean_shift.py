import numpy as np
import pytest
import torch
from sklearn.cluster import MeanShift
from sklearn.metrics import adjusted_rand_score

from fewpoint import FewpointError
from fewpoint.methods import clustering, mean_shift


def blobs(count, clusters, width, spread):
    rng = np.random.default_rng(width)
    owner = rng.integers(clusters, size=count)
    return rng.normal(size=(clusters, width))[owner] * 2 + rng.normal(size=(count, width)) * spread, owner


@pytest.mark.parametrize(("width", "spread"), [(2, 0.3), (5, 0.25), (32, 0.1)])
def test_the_clusters_are_scikit_learns(width, spread):
    points, _ = blobs(300, 8, width, spread)
    wanted = MeanShift(bandwidth=0.8).fit_predict(points)
    assert adjusted_rand_score(wanted, mean_shift(torch.from_numpy(points).float(), 0.8)) > 0.98


def test_no_matrix_outgrows_a_block_however_many_points_and_clusters(monkeypatch):
    squares, largest = clustering._squares, []

    def watched(lifted, others):
        largest.append(len(lifted) * len(others))
        return squares(lifted, others)

    monkeypatch.setattr(clustering, "_squares", watched)
    points, owner = blobs(30_000, 400, 16, 0.05)
    assert adjusted_rand_score(owner, mean_shift(torch.from_numpy(points).float(), 0.8)) == 1
    assert max(largest) <= 256 * 8192


def test_clusters_far_apart_keep_their_detail():
    points = torch.tensor([0, 0.1, 0.2, 2, 2.1, 50_000, 50_002])[:, None]
    assert adjusted_rand_score([0, 0, 0, 1, 1, 2, 3], mean_shift(points, 0.8)) == 1


def test_ids_count_from_the_densest_cluster():
    assert mean_shift(torch.tensor([[9.0], [0], [0], [0], [5], [5]]), 1).tolist() == [2, 0, 0, 0, 1, 1]
    assert mean_shift(torch.zeros(0, 3), 1).tolist() == []


@pytest.mark.parametrize(
    ("points", "bandwidth", "word"),
    [
        (torch.zeros(3), 1, "shape"),
        (torch.zeros(3, 2), 0, "bandwidth"),
        (torch.full((3, 2), torch.nan), 1, "finite"),
    ],
)
def test_bad_arguments_are_named(points, bandwidth, word):
    with pytest.raises(FewpointError, match=word):
        mean_shift(points, bandwidth)
