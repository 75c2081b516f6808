"""Patches, corrections and audits, through the public interface."""

import csv

import numpy as np
import pytest
from sklearn.metrics import jaccard_score

import fewpoint
from fewpoint import Clicks, Cloud, FewpointError, Session
from fewpoint.simulation import BUILDING, CLASS_NAMES, GROUND, simulate_clicks, simulate_scan
from fewpoint.ui.cli import app

TRUE = simulate_scan(seed=4, size=80, density=6)
TRUTH, PICKS = TRUE.fields["classification"], simulate_clicks(TRUE, per_class=10)
SCAN = Cloud(TRUE.xyz.round(3), {"intensity": TRUE.fields["intensity"]})


def clicks(index, classes=TRUTH):
    return Clicks(SCAN.xyz[index], classes[index])


def distance_to(point):
    return np.linalg.norm(SCAN.xyz - SCAN.xyz[point], axis=1)


@pytest.fixture(scope="module")
def first():
    return fewpoint.segment(SCAN, clicks(PICKS))


def test_a_painted_patch_of_each_class_does_no_harm(first):
    around = [(point, np.argsort(distance_to(point))[:2000]) for point in PICKS[::10]]
    painted = np.concatenate([near[TRUTH[near] == TRUTH[point]] for point, near in around])
    both = fewpoint.segment(SCAN, clicks(np.union1d(PICKS, painted))).prediction
    before, after = (jaccard_score(TRUTH, each.classes, average="macro") for each in (first.prediction, both))
    assert len(painted) > 40 * len(PICKS)
    assert after > before - 0.015


def test_a_lone_correction_mends_its_surroundings_and_little_else(first):
    """The person holds that this one roof is ground, against all that the other clicks say."""
    roofs = np.flatnonzero((TRUTH == BUILDING) & (first.prediction.classes == BUILDING))
    lonely = roofs[
        np.argmax(np.min([distance_to(point)[roofs] for point in PICKS[TRUTH[PICKS] == BUILDING]], 0))
    ]
    session, meant = Session(SCAN, clicks(PICKS)), np.full(len(SCAN), GROUND)
    session.add(clicks([lonely], meant))
    changed, distance = session.predict().classes != first.prediction.classes, distance_to(lonely)
    assert changed[roofs[distance[roofs] < 1]].mean() > 0.7
    assert changed[distance > 25].mean() < 0.02


def test_the_model_knows_its_scan_in_another_order_and_place_and_no_other(first):
    order = np.random.default_rng(0).permutation(len(SCAN))
    moved = Cloud(SCAN.xyz[order] + [4e5, 6e6, 80], {"intensity": SCAN.fields["intensity"][order]})
    free = ~np.isin(order, PICKS)
    gap = first.model.predict(moved).confidence - first.prediction.confidence[order]
    assert np.quantile(np.abs(gap[free]), 0.999) < 1e-3

    other = simulate_scan(seed=9, size=80, density=6)
    before, classifier = first.model.predict(other), first.model.network.network
    classifier.positions += 30
    try:
        assert np.array_equal(first.model.predict(other).confidence, before.confidence)
        assert (
            np.abs(first.model.predict(moved).confidence - first.prediction.confidence[order])[free].max()
            > 0.02
        )
    finally:
        classifier.positions -= 30
    assert np.mean(before.classes == other.fields["classification"]) > 0.9


@pytest.mark.parametrize(("lads", "rows"), [(True, 2), (False, 301)])
def test_lads_keeps_one_label_of_each_class_in_a_voxel(lads, rows):
    spot = SCAN.xyz[PICKS[0]] + np.random.default_rng(0).uniform(0, 1e-4, (301, 3))
    labels = np.r_[np.full(len(SCAN), -1), np.zeros(300, int), 1]
    session = Session(np.r_[SCAN.xyz, spot], labels, lads=lads)
    assert (
        len(session._training_scans.training_set(session.labels.scans, session.plan.classes).target) == rows
    )


def test_the_estimate_is_of_the_scans_points_and_the_confidence_agrees(first):
    estimate, true = first.model.estimate, np.mean(first.prediction.classes == TRUTH)
    assert estimate.low < true < estimate.high < estimate.low + 0.15
    assert first.prediction.confidence.mean() == pytest.approx(estimate.accuracy, abs=0.01)


def test_the_estimate_is_not_fooled_by_labels_that_mean_nothing():
    nonsense = np.random.default_rng(0).integers(1, 3, len(SCAN))
    assert fewpoint.train(SCAN, clicks(np.arange(0, len(SCAN), 100), nonsense)).estimate.low < 0.55


def test_probabilities_for_every_point(first):
    chances = Session(SCAN, model=first.model).probabilities()
    free = np.setdiff1d(np.arange(len(SCAN)), PICKS)
    assert chances.sum(1) == pytest.approx(1, abs=1e-5)
    assert chances.max(1)[free] == pytest.approx(first.prediction.confidence[free], abs=1e-3)


def test_an_audit_counts_the_answers_that_were_not_learned_from(first, caplog):
    session = Session(SCAN, clicks(PICKS))
    asked = session.audit_points(2000).index
    assert not np.isin(asked, PICKS).any()
    assert np.mean(TRUTH[asked] == GROUND) == pytest.approx(np.mean(TRUTH == GROUND), abs=0.035)
    names = ["pond"] * 100 + [CLASS_NAMES[GROUND]] * 100 + TRUTH[np.r_[asked[200:], PICKS]].tolist()
    found = session.audit(Clicks(SCAN.xyz[np.r_[asked, PICKS]], [2 if n == "ground" else n for n in names]))
    guess = first.prediction.classes[asked]
    right = np.sum(guess[100:200] == GROUND) + np.sum(guess[200:] == TRUTH[asked[200:]])
    assert (found.accuracy, found.clicks) == (pytest.approx(right / 2000, abs=1e-3), 2000)
    assert "pond" in caplog.text
    with pytest.raises(FewpointError, match="not also learned from"):
        session.audit(clicks(PICKS))


def test_an_audit_through_the_command(tmp_path, monkeypatch, capsys):
    def run(line):
        app(line.split(), standalone_mode=False)
        return " ".join(capsys.readouterr().err.split())

    monkeypatch.chdir(tmp_path)
    fewpoint.write("scan.laz", SCAN)
    fewpoint.io.write_clicks("clicks.csv", clicks(PICKS))
    assert "add --audit audit.csv" in run("suggest scan.laz --labels clicks.csv --audit")
    header, *rows = csv.reader((tmp_path / "audit.csv").read_text("utf-8-sig").splitlines())
    assert {row[header.index("guess")] for row in rows} == {""}
    points = [np.linalg.norm(SCAN.xyz - np.array(row[:3], float), axis=1).argmin() for row in rows]
    lines = [
        ",".join([*row[:3], str(TRUTH[point]), *row[4:]]) for row, point in zip(rows, points, strict=True)
    ]
    (tmp_path / "audit.csv").write_text("\n".join([",".join(header), *lines]))
    said = run("segment scan.laz --labels clicks.csv --audit audit.csv -o out.laz")
    right = np.sum(fewpoint.read("out.laz").fields["classification"][points] == TRUTH[points])
    assert f"Audited accuracy: {right}% (95% interval" in said
    assert "on 100 random points" in said


def test_a_class_that_is_labelled_in_full_does_not_drown_the_clicks(first):
    model = fewpoint.train(
        SCAN, np.where((TRUTH == GROUND) | np.isin(np.arange(len(SCAN)), PICKS), TRUTH, -1.0)
    )
    before, after = (
        jaccard_score(TRUTH, each.predict(SCAN).classes, average="macro") for each in (first.model, model)
    )
    assert not model.plan.networks
    assert after > before - 0.03


def test_many_labels_train_perceptrons_that_follow_a_change_of_labels(tmp_path, monkeypatch):
    monkeypatch.setattr("fewpoint.semantic.perceptrons.PLACES", 100)
    some, truth = np.arange(0, len(SCAN), 3), np.where(TRUTH == GROUND, GROUND, BUILDING)
    session = Session(SCAN, clicks(some, truth), epochs=4)
    right = np.mean(session.predict().classes == truth)
    assert session.plan.networks == 3
    assert session.model.estimate.low - 0.01 < right > 0.98
    session.add(clicks(some, GROUND + BUILDING - truth))
    swapped = session.predict().classes
    assert np.mean(swapped == truth) < 0.02
    session.model.save(tmp_path / "model")
    assert np.mean(fewpoint.load(tmp_path / "model").predict(SCAN).classes == swapped) > 0.99
