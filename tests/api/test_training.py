import laspy
import numpy as np
import pytest
import torch
from scipy.spatial import KDTree
from sklearn.metrics import jaccard_score

import fewpoint
from fewpoint import Clicks, Cloud, FewpointError
from fewpoint.semantic.projection import drift_between
from fewpoint.simulation import CAR, GROUND, simulate_clicks, simulate_scan

SMALL = simulate_scan(seed=0, size=24, density=8)
TRUTH, PICKS = SMALL.fields["classification"], simulate_clicks(SMALL, per_class=15)
CLICKS = Clicks(SMALL.xyz[PICKS], TRUTH[PICKS])


def weights(**settings):
    model = fewpoint.train(SMALL.xyz, CLICKS, epochs=2, **settings)
    return model.network.network.weight


def test_a_few_clicks_classify_the_scan_and_another_like_it(suburb):
    assert jaccard_score(suburb.truth, suburb.whole.classes, average="macro") > 0.7
    other = simulate_scan(seed=3, size=50, density=10)
    assert np.mean(suburb.model.predict(other).classes == other.fields["classification"]) > 0.9


def test_the_spacing_is_the_median_distance_to_the_fourth_neighbour(suburb):
    expected = np.median(KDTree(suburb.scan.xyz).query(suburb.scan.xyz[::20], 5)[0][:, 4])
    assert suburb.model.plan.spacing == pytest.approx(expected, rel=0.05)


def test_a_tall_dense_scan_gets_coarser_voxels():
    rng = np.random.default_rng(0)
    wall = np.c_[rng.uniform(0, 0.1, 20_000), np.zeros(20_000), rng.uniform(0, 3, 20_000)]
    plan = fewpoint.train(wall, np.where(np.arange(len(wall)) < 40, wall[:, 2] > 1, -1), epochs=1).plan
    assert plan.voxel * 2**plan.levels == pytest.approx(3, rel=0.15)


def test_the_seed_alone_decides_the_model_and_the_callers_generator_is_untouched():
    state, first = torch.get_rng_state(), weights()
    assert torch.equal(state, torch.get_rng_state())
    torch.rand(3)
    assert torch.equal(first, weights())
    assert not torch.equal(first, weights(seed=1))
    assert not torch.equal(first, weights(mde_at=False))


def test_clicked_points_keep_their_class_even_a_wrong_one():
    classes = TRUTH[PICKS].copy()
    classes[np.flatnonzero(classes == GROUND)[0]] = classes.max()
    prediction = fewpoint.segment(SMALL.xyz, Clicks(SMALL.xyz[PICKS], classes)).prediction
    assert np.array_equal(prediction.classes[PICKS], classes)
    assert np.mean(prediction.classes[TRUTH == GROUND] == GROUND) > 0.9


def test_kept_classes_stay_and_unsure_points_get_none(suburb):
    before = np.where(np.arange(len(suburb.truth)) % 5, 0, 7).astype(np.uint8)
    scan = Cloud(suburb.scan.xyz, suburb.scan.fields | {"classification": before})
    result = suburb.model.predict(scan, keep_classes=["noise"], min_confidence=0.9)
    unsure = suburb.whole.confidence < 0.9
    assert 0 < unsure.mean() < 1
    assert np.array_equal(result.classes, np.where(before == 7, 7, np.where(unsure, 0, suburb.whole.classes)))
    assert not result.instance[(before == 7) | unsure].any()


def test_scans_that_overlap_are_separate_scenes():
    """Moving one far away can change the model only if the two gave each other context."""
    other = simulate_scan(seed=5, size=24, density=8)
    labels = [np.full(len(scan), -1) for scan in (SMALL, other)]
    for own, scan in zip(labels, (SMALL, other), strict=True):
        own[::40] = scan.fields["classification"][::40]
    over, apart = (
        fewpoint.train([SMALL.xyz, other.xyz + shift], labels, epochs=2).predict(SMALL.xyz)
        for shift in ([0, 0, 4], [1024, 0, 4])
    )
    assert np.abs(over.confidence - apart.confidence).mean() < 0.002
    assert np.mean(over.classes == TRUTH) > 0.85


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"epoch": 3}, "no setting 'epoch'"),
        ({"objects": ["water"]}, "not among the classes"),
        ({"device": "abacus"}, "cannot be used"),
        ({"encoder": "no"}, "True or False"),
        ({"width": 8}, "papers' backbones"),
        ({"min_confidence": 80}, "from 0 to 1"),
        ({"keep_classes": [2]}, "no classes to keep"),
    ],
)
def test_a_bad_option_is_explained(options, message):
    with pytest.raises(FewpointError, match=message):
        fewpoint.segment(SMALL.xyz, CLICKS, **options)


@pytest.mark.parametrize(("task", "floor"), [("town", 0.68), ("street", 0.7)])
def test_real_scans_are_classified_well(data, task, floor):
    scan = data / task / "train" / f"{task}.laz"
    prediction = fewpoint.segment(scan, data / task / "clicks/uniform-500-0.csv").prediction
    truth = np.asarray(laspy.read(scan).classification)
    known = truth > 0
    assert jaccard_score(truth[known], prediction.classes[known], average="macro") > floor


def test_false_echoes_below_the_ground_change_little(suburb):
    echoes = np.random.default_rng(0).choice(np.flatnonzero(suburb.truth == GROUND), 12)
    lowered = suburb.scan.xyz[echoes] - np.outer(np.linspace(8, 40, 12), [0, 0, 1])
    intensity = suburb.scan.fields["intensity"]
    noisy = Cloud(np.r_[suburb.scan.xyz, lowered], {"intensity": np.r_[intensity, intensity[echoes]]})
    assert np.mean(suburb.model.predict(noisy).classes[:-12] == suburb.whole.classes) > 0.985


@pytest.mark.parametrize("factor", [16, 1 / 256])
def test_intensity_on_another_scale_is_brought_to_the_models(suburb, factor, caplog):
    scan = Cloud(suburb.scan.xyz, {"intensity": suburb.scan.fields["intensity"] * float(factor)})
    assert np.mean(suburb.model.predict(scan).classes == suburb.whole.classes) > 0.999
    assert "rescaled" in caplog.text


@pytest.mark.parametrize(("codes", "none"), [((2, 6), 0), ((0, 6), 1), ((0, 1), 255)])
def test_an_unsure_point_never_gets_the_code_of_a_real_class(codes, none):
    clicks = Clicks(SMALL.xyz[PICKS], np.where(TRUTH[PICKS] == GROUND, *codes))
    classes = fewpoint.segment(SMALL.xyz, clicks, min_confidence=0.99, epochs=1).prediction.classes
    assert set(classes) == {*codes, none}


def test_one_click_a_class_trains_but_gives_no_estimate():
    picks = simulate_clicks(SMALL, per_class=1)
    model, prediction = fewpoint.segment(SMALL.xyz, Clicks(SMALL.xyz[picks], TRUTH[picks]), seed=np.int64(1))
    assert model.estimate is None
    assert np.mean(prediction.classes == TRUTH) > 0.6


def test_a_scan_with_no_labels_does_not_shape_the_plan_and_one_in_other_units_is_refused():
    labels = np.full(len(SMALL), -1)
    labels[PICKS] = TRUTH[PICKS]
    scans, alone = [SMALL, SMALL.xyz * 1000], fewpoint.train(SMALL, labels, epochs=1).plan
    assert fewpoint.train(scans, [labels, np.full(len(SMALL), -1)], epochs=1).plan == alone
    with pytest.raises(FewpointError, match="times as far apart"):
        fewpoint.train(scans, [labels, labels])


def test_drift_is_the_spread_of_a_class_between_scenes_and_not_that_between_classes():
    rng = np.random.default_rng(0)
    target, scene = rng.integers(3, size=60_000), rng.integers(100, size=60_000)
    shifted = 2 * rng.standard_normal((3, 100))[target, scene]
    rows = np.c_[shifted, 5 * target] + rng.standard_normal((len(target), 2))
    assert drift_between(rows, target, scene, 1) == pytest.approx([2, 0], abs=0.15)
    assert not drift_between(rows, target, 0 * scene, 1).any()


def test_few_clicks_in_many_views_are_not_taken_for_drift():
    rows, scene = np.random.default_rng(0).standard_normal((1000, 50)), np.arange(1000) % 40
    repeated = np.tile(rows, (4, 1)), np.zeros(4000, int), np.tile(scene, 4)
    assert drift_between(*repeated, 4).mean() < 0.06  # each scene's mean is 0.2 off by luck


def test_wrong_clicks_do_not_make_a_small_class_large(suburb):
    rng, truth = np.random.default_rng(0), suburb.truth
    picks = np.r_[rng.choice(np.flatnonzero(truth != CAR), 300), rng.choice(np.flatnonzero(truth == CAR), 8)]
    classes = np.where(np.arange(len(picks)) < 8, CAR, truth[picks])  # half of the cars' clicks are wrong
    found = fewpoint.train(suburb.scan, Clicks(suburb.scan.xyz[picks], classes)).predict(suburb.scan).classes
    assert jaccard_score(truth == CAR, found == CAR) > 0.6
