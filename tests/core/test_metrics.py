import math

import numpy as np
import pytest
from sklearn import metrics as reference

from fewpoint.core.metrics import Calibration, Confusion, ObjectScores, Overlaps, object_scores


@pytest.mark.parametrize("codes", [[1, 2, 6, 64], [-3, 2, 258, 10**9]])
@pytest.mark.filterwarnings("ignore:y_pred contains")
def test_class_scores_pooled_over_pieces_equal_scikit_learns(codes):
    rng = np.random.default_rng(0)
    truth = rng.choice(codes[:3], 5000, p=[0.7, 0.2, 0.1])
    guess = np.where(rng.random(5000) < 0.7, truth, rng.choice(codes, 5000))
    confusion = Confusion()
    for piece in np.split(np.arange(5000), [0, 10, 3000]):
        confusion.add(truth[piece], guess[piece])
    iou = reference.jaccard_score(truth, guess, labels=codes, average=None)
    assert confusion.mean_iou() == pytest.approx(100 * iou[:3].mean())
    assert confusion.mean_iou(codes) == pytest.approx(100 * iou.mean())
    assert confusion.mean_accuracy() == pytest.approx(100 * reference.balanced_accuracy_score(truth, guess))
    assert confusion.overall_accuracy() == pytest.approx(100 * reference.accuracy_score(truth, guess))


def test_an_absent_class_follows_the_benchmarks_rule():
    confusion = Confusion().add(np.array([0, 0, 1, 1]), np.array([0, 0, 0, 1]))
    assert math.isnan(confusion.iou(2))
    present = 200 / 3 + 50
    assert confusion.mean_iou(range(3)) == pytest.approx(present / 2)
    assert confusion.mean_iou(range(3), absent=0) == pytest.approx(present / 3)
    assert confusion.mean_iou(range(3), absent=100) == pytest.approx((present + 100) / 3)


def test_calibration_error_weights_each_bins_gap_by_its_points():
    calibration = Calibration().add(np.array([True, False, False]), np.full(3, 0.5))
    calibration.add(np.array([True]), np.array([1.0]))
    assert calibration.error() == pytest.approx(100 * 3 / 4 * (0.5 - 1 / 3))


def best_ious(classes, ids, other_classes, other_ids):
    """(class, size, best IoU) of each object, from point masks."""

    def masks(classes, ids):
        return [(ids == i, np.bincount(classes[ids == i]).argmax()) for i in np.unique(ids[ids > 0])]

    others = masks(other_classes, other_ids)
    return [
        (code, a.sum(), max([(a & b).sum() / (a | b).sum() for b, c in others if c == code], default=0))
        for a, code in masks(classes, ids)
    ]


@pytest.mark.parametrize("seed", range(4))
def test_object_scores_equal_those_from_point_masks(seed):
    rng = np.random.default_rng(seed)
    scans, true, found = [], [], []
    for objects in (6, 15):
        true_ids = rng.integers(0, objects, 900)
        ids = np.where(rng.random(900) < 0.72, true_ids, rng.integers(0, objects + 3, 900)) * 100_003
        true_classes, classes = true_ids % 3, np.where(rng.random(900) < 0.4, true_ids % 3, ids % 2)
        columns = np.array([true_classes, true_ids, classes, ids])
        scans.append(Overlaps().add(*columns[:, :100]).add(*columns[:, 100:]))
        true += best_ious(true_classes, true_ids, classes, ids)
        found += best_ious(classes, ids, true_classes, true_ids)
    true, found = np.array(true), np.array(found)
    scores = object_scores(scans)
    assert list(scores) == [0, 1, 2]
    for code, score in scores.items():
        _, size, iou = true[true[:, 0] == code].T
        hits = found[found[:, 0] == code, 2] > 0.5
        assert score.coverage == pytest.approx(100 * iou.mean())
        assert score.weighted_coverage == pytest.approx(100 * np.average(iou, weights=size))
        assert score.recall == pytest.approx(100 * (iou > 0.5).mean())
        assert score.precision == pytest.approx(100 * hits.mean() if len(hits) else 0)


def test_asis_averages_coverage_per_room_and_matches_at_exactly_one_half():
    def room(true_ids, ids):
        return Overlaps().add(np.ones(4), np.array(true_ids), np.ones(4), np.array(ids))

    rooms = [room([1, 1, 1, 1], [1, 1, 0, 0]), room([1, 2, 3, 3], [4, 5, 6, 6])]
    pooled, asis = (ObjectScores.mean(object_scores(rooms, rule=r).values()) for r in ("pooled", "asis"))
    assert (pooled.coverage, pooled.precision, pooled.recall) == (87.5, 75, 75)
    assert (asis.coverage, asis.precision, asis.recall) == (75, 100, 100)
