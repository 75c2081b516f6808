from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import fewpoint
from fewpoint.data import tiling
from fewpoint.instances import tile_objects
from fewpoint.instances.connected import connected_objects
from fewpoint.simulation import simulate_scan
from pretraining.scans import simulate
from tests.instances.orchard import BALL, GROUND, clicks_on, orchard, scores

XYZ, CLASSES, IDS = orchard(0)
FIRST = clicks_on(IDS.clip(max=1), [1], each=15)


def clicks(picks, ids=None):
    return fewpoint.Clicks(XYZ[picks], CLASSES[picks], ids)


def middle_of(number):
    own = np.flatnonzero(number == IDS)
    return own[XYZ[own, 2].argmax()]


def coverage(found):
    return scores(CLASSES, IDS, found.classes, found.instance).coverage


@pytest.fixture
def session():
    return fewpoint.Session(XYZ, clicks(FIRST), objects=[BALL])


@pytest.fixture(scope="module")
def trained():
    """A model from clicks on classes alone, and its answer for another, larger orchard."""
    model = fewpoint.train(XYZ, clicks(FIRST), objects=[BALL])
    xyz, classes, ids = orchard(1, side=6)
    return SimpleNamespace(model=model, xyz=xyz, classes=classes, ids=ids, found=model.predict(xyz))


def test_objects_that_touch_are_separated_with_no_ids_given(trained):
    found = scores(trained.classes, trained.ids, trained.found.classes, trained.found.instance)
    assert min(found.coverage, found.precision, found.recall) > 70
    assert not trained.found.instance[trained.found.classes == GROUND].any()
    pieces = connected_objects(
        trained.xyz, trained.ids.clip(max=1), np.array([False, True]), trained.model.plan
    )
    assert scores(trained.classes, trained.ids, trained.classes, pieces).coverage < 55


@pytest.mark.parametrize("settings", [{}, {"encoder": False}])
def test_a_saved_model_gives_the_objects_that_segment_gave(tmp_path, settings):
    model, found = fewpoint.segment(XYZ, clicks(FIRST), objects=[BALL], **settings)
    model.save(tmp_path / "model")
    again = fewpoint.load(tmp_path / "model").predict(XYZ)
    assert coverage(again) > 70
    np.testing.assert_array_equal(again.instance, found.instance)


def test_tiles_leave_no_seams_in_a_shuffled_far_scan(trained, monkeypatch):
    monkeypatch.setattr(tiling, "TILE_POINTS", 6000)
    order = np.random.default_rng(0).permutation(len(trained.xyz))
    tiled = trained.model.predict(trained.xyz[order] + [5e5, 54e5, 0])
    assert (tiled.classes == trained.found.classes[order]).mean() > 0.999
    balls = tiled.classes == BALL
    assert adjusted_rand_score(tiled.instance[balls], trained.found.instance[order][balls]) > 0.95
    np.testing.assert_array_equal(np.unique(tiled.instance), np.arange(tiled.instance.max() + 1))


@pytest.mark.parametrize(
    "xyz", [np.zeros((1, 3)), np.zeros((50, 3)), np.array([[0, 0, 0], [1e4, 0, 5], [np.nan] * 3])]
)
def test_tiny_coincident_and_stray_points_get_an_answer(trained, xyz):
    found = trained.model.predict(xyz)
    assert np.isfinite(found.confidence).all()
    assert not found.instance.any()


def test_classes_and_the_estimate_are_the_same_with_objects_as_without():
    picks = clicks_on(IDS, range(1, 9))
    plain, split = fewpoint.segment(XYZ, clicks(picks)), fewpoint.segment(XYZ, clicks(picks, IDS[picks]))
    np.testing.assert_array_equal(split.prediction.classes, plain.prediction.classes)
    np.testing.assert_allclose(split.prediction.confidence, plain.prediction.confidence, atol=1e-5)
    assert split.model.estimate == plain.model.estimate is not None


@pytest.mark.parametrize("ground", [FIRST, np.flatnonzero(IDS == 0)], ids=["clicked", "labelled in full"])
def test_one_click_claims_each_object(ground):
    picks = np.r_[ground[IDS[ground] == 0], [middle_of(number) for number in range(1, 19)]]
    found = fewpoint.segment(XYZ, clicks(np.r_[picks, FIRST], np.r_[IDS[picks], 0 * FIRST])).prediction
    assert len(set(found.instance[picks[-18:]]) - {0}) == 18
    assert coverage(found) > 80


def test_one_id_joins_far_pieces_and_two_ids_split_one(session):
    before = session.predict().instance
    ball = np.flatnonzero(IDS == 5)
    picks = np.array([middle_of(1), middle_of(18), ball[XYZ[ball, 2].argmax()], ball[XYZ[ball, 2].argmin()]])
    assert before[picks[0]] != before[picks[1]]
    assert before[picks[2]] == before[picks[3]]
    session.add(clicks(picks, np.array([7, 7, 8, 9]) * 10**9))
    stored = session.save(None)
    after = stored.whole().instance
    assert np.mean(after[np.isin(IDS, [1, 18])] == after[picks[0]]) > 0.7
    assert after[picks[2]] != after[picks[3]]
    assert np.isin(after[ball], after[picks[2:]]).mean() > 0.7
    assert stored.clicked_ids == {
        7 * 10**9: after[picks[0]],
        8 * 10**9: after[picks[2]],
        9 * 10**9: after[picks[3]],
    }


def test_neighbouring_points_with_different_ids_keep_them():
    ball = np.flatnonzero(IDS == 5)
    picks = ball[np.argsort(np.linalg.norm(XYZ[ball] - XYZ[ball[0]], axis=1))[:6]]
    given = np.r_[1:7, 0 * FIRST]
    found = fewpoint.segment(XYZ, clicks(np.r_[picks, FIRST], given)).prediction
    assert len(set(found.instance[picks]) - {0}) == 6


def test_a_session_finds_superpoints_once_and_answers_as_segment_does(session, monkeypatch):
    session.predict()
    picks = clicks_on(IDS, [3, 4])[5:]
    session.add(clicks(picks, IDS[picks]))
    afresh = fewpoint.segment(XYZ, session.labels, objects=[BALL]).prediction
    monkeypatch.delattr(tile_objects, "find_superpoints")
    assert adjusted_rand_score(session.predict().instance, afresh.instance) > 0.99


def test_each_object_has_one_confidence_and_poor_outlines_have_lower_ones():
    scan = simulate(5_000_000, "forest, flight")  # a seed that no network was trained on
    scan = scan.subset(np.argsort(np.hypot(*(scan.xyz - scan.xyz.mean(0)).T[:2]))[:30_000])
    truth = scan.instance
    found = fewpoint.segment(scan.xyz, objects=["high vegetation"]).prediction
    assert not found.instance_confidence[found.instance == 0].any()
    ious, confidences = [], []
    for number in range(1, found.instance.max() + 1):
        own = found.instance == number
        (confidence,) = set(found.instance_confidence[own])
        match = truth == np.bincount(truth[own]).argmax()
        ious.append((own & match).sum() / (own | match).sum())
        confidences.append(confidence)
    assert np.corrcoef(ious, confidences)[0, 1] > 0.4


def test_a_class_without_ids_is_split_too():
    found = fewpoint.segment(XYZ, CLASSES, instance_field=IDS, objects=[GROUND, BALL]).prediction
    assert np.mean(found.instance[IDS == 0] > 0) > 0.95
    assert adjusted_rand_score(found.instance[IDS > 0], IDS[IDS > 0]) == 1
    assert not set(found.instance[IDS == 0]) & set(found.instance[IDS > 0])


def test_marked_neighbours_teach_the_size_of_things_in_a_row():
    rng = np.random.default_rng(0)
    parts = [rng.uniform((-1, -1, 0), (5, 3, 0.003), (20000, 3))]
    for column, row in np.ndindex(7, 2):
        seat = rng.uniform((0, 0, 0.4), (0.5, 0.5, 0.405), (600, 3))
        back = rng.uniform((0, 0.5, 0), (0.5, 0.505, 0.9), (1000, 3))
        parts.append(np.r_[seat, back] + np.array([0.56 * column, 1.3 * row, 0]))
    xyz, ids = np.concatenate(parts), np.arange(15).repeat([len(part) for part in parts])
    classes, picks = np.where(ids > 0, BALL, GROUND), clicks_on(ids, [3, 5, 7, 8, 10], each=6)

    def covered(given):
        found = fewpoint.segment(xyz, fewpoint.Clicks(xyz[picks], classes[picks], given), objects=[BALL])[1]
        return scores(classes, ids, found.classes, found.instance).coverage

    assert covered(ids[picks]) > 75 > covered(None) + 15


def test_buildings_come_whole_with_their_walls_and_no_crumbs():
    scan = simulate_scan(seed=3, size=70)
    found = fewpoint.segment(scan.xyz, objects=["building"]).prediction
    truth = scan.fields["instance"] * (scan.fields["classification"] == 6)
    assert scores(scan.fields["classification"], truth, found.classes, found.instance).coverage > 85
    assert np.bincount(found.instance).min() > 50


def test_joining_two_far_pieces_leaves_the_other_objects_as_they_were(session):
    before, picks = session.predict().instance, np.array([middle_of(1), middle_of(18)])
    session.add(clicks(picks, [1, 1]))
    others = (IDS > 2) & (IDS < 17)
    assert adjusted_rand_score(session.predict().instance[others], before[others]) > 0.95
