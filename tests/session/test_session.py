import numpy as np
import pytest

import fewpoint
from fewpoint import Clicks, Cloud, FewpointError, Session
from fewpoint.semantic import feature_cache
from fewpoint.semantic.training_set import UNLABELLED
from fewpoint.simulation import BUILDING, CAR, CLASS_NAMES, POLE, simulate_clicks, simulate_scan

TRUE = simulate_scan(size=40, density=8)
TRUTH, PICKS = TRUE.fields["classification"], simulate_clicks(TRUE, per_class=8)
SCAN = Cloud(TRUE.xyz + np.array([5e5, 54e5, 0]), {"intensity": TRUE.fields["intensity"]})


def clicks(index, classes=TRUTH):
    return Clicks(SCAN.xyz[index], [CLASS_NAMES[code] for code in classes[index]])


def assert_same(ours, theirs):
    assert np.mean(ours.classes == theirs.classes) > 0.9995
    assert np.abs(ours.confidence - theirs.confidence).max() < 1e-3
    assert np.mean(ours.instance == theirs.instance) > 0.9995


@pytest.mark.parametrize("tile_points", [10**6, 6000])
def test_the_same_labels_give_the_result_of_segment_however_they_came(tile_points, monkeypatch):
    monkeypatch.setattr("fewpoint.data.tiling.TILE_POINTS", tile_points)
    late, spare = TRUTH[PICKS] == CAR, np.setdiff1d(np.arange(20), PICKS)[:3]
    session = Session(SCAN, clicks(PICKS[~late]), objects="building", epochs=4)
    assert session.labels.names[64] == "pole"
    session.predict()
    session.add(Clicks(SCAN.xyz[np.r_[spare, PICKS[late]]], ["awning"] * (3 + late.sum())))
    session.add(clicks(PICKS[late]))
    session.remove(spare)
    model, expected = fewpoint.segment(SCAN, clicks(PICKS), objects="building", epochs=4)
    assert session.plan == model.plan
    assert (session.plan.classes[CAR], session.plan.classes[POLE]) == ("car", "pole")
    assert_same(session.predict(), expected)


def test_the_features_of_a_point_are_computed_once(monkeypatch):
    session = Session(SCAN, clicks(PICKS), epochs=1)
    session.predict()
    monkeypatch.delattr(feature_cache, "TileFeatures")
    monkeypatch.delattr("fewpoint.backbones.moments.infer")
    session.remove(PICKS[::2])
    assert session.predict().confidence[PICKS[::2]].min() < 1
    assert len(session.suggest(3)) == 3


def test_a_large_scan_keeps_only_the_features_that_were_asked_for(monkeypatch):
    monkeypatch.setattr("fewpoint.session.CACHED_POINTS", 1000)
    session, some = Session(SCAN, clicks(PICKS), epochs=1), np.setdiff1d([7000, 3, 500], PICKS)[::-1]
    whole, chances = session.predict(), session.probabilities(some)
    assert np.array_equal(session.plan.classes.codes[chances.argmax(1)], whole.classes[some])
    assert chances.max(1) == pytest.approx(whole.confidence[some], abs=1e-4)
    assert len(session._cache._keys) <= len(some) + len(PICKS) + UNLABELLED + 1 < len(SCAN) / 2


def test_save_writes_what_predict_gives_and_a_model_that_agrees(tmp_path):
    session = Session(SCAN, clicks(PICKS), objects=[BUILDING], epochs=2)
    session.save(tmp_path / "out.laz", model=tmp_path / "model", object_table=tmp_path / "objects.csv")
    fields, expected = fewpoint.read(tmp_path / "out.laz").fields, session.predict()
    assert_same(
        fewpoint.Prediction(fields["classification"], fields["confidence"], fields["instance"]), expected
    )
    assert len((tmp_path / "objects.csv").read_text().splitlines()) == expected.instance.max() + 1
    again = fewpoint.load(tmp_path / "model").predict(SCAN).classes
    assert np.array_equal(np.delete(again, PICKS), np.delete(fields["classification"], PICKS))


def test_a_file_of_labels_that_was_added_is_not_saved_over(tmp_path):
    fewpoint.io.write_clicks(tmp_path / "clicks.csv", clicks(PICKS))
    session = Session(SCAN)
    session.add(tmp_path / "clicks.csv")
    with pytest.raises(FewpointError, match="also an input"):
        session.save(tmp_path / "clicks.csv")


def test_a_given_model_predicts_as_it_is_while_there_are_no_labels(suburb):
    session, rows = Session(suburb.scan, model=suburb.model), np.flatnonzero(suburb.truth == CAR)[:2]
    assert_same(session.predict(), suburb.whole)
    session.add(Clicks(suburb.scan.xyz[rows], ["van"] * 2))
    classes = session.predict().classes
    assert [session.plan.classes[code] for code in classes[rows]] == ["van"] * 2
    assert np.mean(classes == suburb.whole.classes) > 0.95
    session.remove(rows)
    assert_same(session.predict(), suburb.whole)


def test_suggestions_come_from_the_points_given_and_not_again():
    session, among = Session(SCAN, clicks(PICKS), epochs=2), np.arange(0, len(SCAN), 7)
    first = session.suggest(5, among=among).index
    second = session.suggest(5, among=among, skip=first).index
    assert len({*first, *second} & set(among) - set(PICKS)) == 10


def test_a_point_with_no_position_has_no_probabilities():
    xyz = np.r_[[[np.nan] * 3], SCAN.xyz]
    chances = Session(xyz, clicks(PICKS), epochs=1).probabilities([0, 1])
    assert chances.sum(1) == pytest.approx([0, 1], abs=1e-5)


@pytest.mark.parametrize("index", [-1, len(SCAN), [1.5], TRUTH == CAR])
def test_points_are_named_by_their_positions(index):
    with pytest.raises(FewpointError, match="whole numbers from 0"):
        Session(SCAN).remove(index)
