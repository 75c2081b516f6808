import csv

import numpy as np
import pytest
from scipy.spatial.distance import pdist

import fewpoint
from fewpoint import Clicks, Cloud, FewpointError
from fewpoint.semantic import active_learning
from fewpoint.simulation import BUILDING, CAR, CLASS_NAMES, GROUND, simulate_clicks, simulate_scan
from fewpoint.ui.commands.suggest import suggest as command

TRUE = simulate_scan(size=40, density=12)
TRUTH = TRUE.fields["classification"]
SCAN = Cloud(TRUE.xyz + np.array([5e5, 54e5, 0]), {"intensity": TRUE.fields["intensity"]})
PICKS = simulate_clicks(TRUE, per_class=8)


def clicks(index, classes=TRUTH):
    return Clicks(SCAN.xyz[index], [CLASS_NAMES[code] for code in classes[index]])


@pytest.fixture(scope="module")
def model():
    return fewpoint.train(SCAN, clicks(PICKS))


def test_suggestions_are_new_points_where_the_model_errs(model):
    found = fewpoint.suggest(model, SCAN, clicks(PICKS), count=40)
    assert len(set(found.index) - set(PICKS)) == 40
    assert np.array_equal(found.xyz, SCAN.xyz[found.index])
    assert np.median(pdist(found.xyz)) > 10
    predicted = model.predict(SCAN).classes
    assert np.mean(np.array(found.guess) == [CLASS_NAMES[code] for code in predicted[found.index]]) > 0.9
    wrong = predicted != TRUTH
    assert wrong[found.index].mean() > 3 * wrong.mean()


def test_a_model_that_learned_objects_suggests_too():
    picks = simulate_clicks(TRUE, per_class=8, per_object=3)
    given = Clicks(SCAN.xyz[picks], TRUTH[picks], TRUE.fields["instance"][picks])
    model = fewpoint.train(SCAN, given, backbone="pointnet", epochs=1)
    found = fewpoint.suggest(model, SCAN, given, count=10)
    assert np.mean(np.array(found.guess, int) == model.predict(SCAN).classes[found.index]) >= 0.8


def test_a_first_set_is_more_varied_than_a_random_one():
    found = fewpoint.suggest(None, SCAN, count=30)
    assert len(set(TRUTH[found.index])) >= 4
    assert np.mean(TRUTH[found.index] == GROUND) < 0.75 * np.mean(TRUTH == GROUND)
    assert found.guess == [""] * 30
    assert np.array_equal(found.index, fewpoint.suggest(None, SCAN, count=30).index)


def test_a_class_with_no_click_turns_up():
    found = fewpoint.suggest(None, SCAN, clicks(PICKS[TRUTH[PICKS] != CAR]), count=25)
    assert np.mean(TRUTH[found.index] == CAR) > np.mean(TRUTH == CAR)


def test_a_mistaken_click_is_listed():
    picks, given = simulate_clicks(TRUE, per_class=25), TRUTH.copy()
    roof = max(picks[TRUTH[picks] == BUILDING], key=lambda i: TRUE.xyz[i, 2])
    given[roof] = GROUND
    doubts = fewpoint.suggest(None, SCAN, clicks(picks, given), count=1).doubts
    assert (roof, "ground", "building") in [(doubt.index, doubt.given, doubt.guess) for doubt in doubts]
    assert len(doubts) < 0.08 * len(picks)


def test_the_file_can_be_filled_in_and_passed_back_and_answers_are_never_lost(model, tmp_path):
    scan, first, asked = tmp_path / "scan.laz", tmp_path / "clicks.csv", tmp_path / "next.csv"
    fewpoint.write(scan, SCAN)
    fewpoint.io.write_clicks(first, clicks(PICKS))
    model.save(tmp_path / "model")
    command([tmp_path / "model", scan], asked, [str(first)], count=6)
    rows = list(csv.DictReader(asked.read_text().splitlines()))
    assert [row["class"] for row in rows] == [""] * 6
    assert {row["guess"] for row in rows} <= set(CLASS_NAMES.values())

    lines = [",".join(rows[0]), *(",".join((row | {"class": "water"}).values()) for row in rows[:2])]
    asked.write_text("\n".join([*lines, *(",".join(row.values()) for row in rows[2:])]))
    assert len(fewpoint.io.read_labels(scan, [first, asked])) == len(PICKS) + 2
    with pytest.raises(FewpointError, match="has changed since"):
        command([tmp_path / "model", scan], asked, [str(first)])
    with pytest.raises(FewpointError, match="also an input"):
        command([tmp_path / "model", scan], tmp_path / "model")


@pytest.mark.parametrize("row", [b"1,2,3,Geb\xe4ude", b"1,2,3,roof,stray", b"1e6,2,3,roof"])
def test_answers_that_cannot_be_read_are_not_replaced(row, tmp_path):
    asked, content = tmp_path / "next.csv", b"x,y,z,class\n" + row
    asked.write_bytes(content)
    with pytest.raises(FewpointError, match=r"next\.csv is not on record"):
        fewpoint.suggest(None, SCAN, None, asked)
    assert asked.read_bytes() == content


def test_a_tiny_scan_gives_all_its_usable_points():
    xyz = np.vstack([np.random.default_rng(0).random((12, 3)), np.full(3, np.nan)])
    found = fewpoint.suggest(None, xyz, Clicks(xyz[:2], ["a", "b"]))
    assert sorted(found.index) == list(range(2, 12))


def test_the_greedy_order_is_that_of_refitting_the_process_after_each_choice():
    rows = np.random.default_rng(0).normal(size=(45, 3)).astype(np.float32)
    covariance = active_learning._likeness(rows, reach=1).astype(np.float64)

    def variance_left(seen):
        across, noise = covariance[seen, :40], active_learning._NOISE * np.eye(len(seen))
        return 40 - np.trace(across.T @ np.linalg.inv(covariance[np.ix_(seen, seen)] + noise) @ across)

    seen = list(range(40, 45))
    for chosen in list(active_learning._most_telling(covariance, np.arange(40)))[:8]:
        assert chosen == min(set(range(40)) - set(seen), key=lambda i: variance_left([*seen, i]))
        seen.append(chosen)
