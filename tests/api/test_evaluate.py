import json
import tracemalloc

import numpy as np
import pytest
from sklearn.metrics import jaccard_score

from fewpoint import io
from fewpoint.api.evaluate import evaluate
from fewpoint.core.cloud import Cloud, Prediction
from fewpoint.core.errors import FewpointError
from fewpoint.simulation import simulate_scan
from fewpoint.ui.commands.evaluate import evaluate as command


def scored_pair(seed):
    """A true cloud with some points unlabelled, and a result in which a tenth of the points are wrong."""
    truth, rng = simulate_scan(seed=seed, size=30, density=4), np.random.default_rng(seed)
    wrong = rng.random(len(truth)) < 0.1
    fields = {
        "classification": np.where(wrong, 9, truth.fields["classification"]).astype(np.uint8),
        "instance": truth.fields["instance"] * 7,
        "confidence": np.full(len(truth), 0.75, np.float32),
    }
    truth.fields["classification"][::5] = 0
    return Cloud(truth.xyz, fields), truth


def reference_miou(pairs):
    guess, truth = (np.concatenate([pair[i].fields["classification"] for pair in pairs]) for i in (0, 1))
    guess, truth = guess[truth > 0], truth[truth > 0]
    return 100 * jaccard_score(truth, guess, labels=np.unique(truth), average="macro")


def test_folders_pair_by_name_and_pool_their_counts(tmp_path, capsys):
    pairs = [scored_pair(seed) for seed in range(2)]
    for name, (guess, truth) in zip("ab", pairs, strict=True):
        io.write(tmp_path / "out" / f"{name}.laz", guess)
        io.write(tmp_path / "truth" / f"{name}.las", truth)
    io.write(tmp_path / "truth" / "0-never-predicted.las", pairs[1][1])
    command(tmp_path / "out", tmp_path / "truth", as_json=True)
    shown = capsys.readouterr()
    scores = json.loads(shown.out)
    assert scores["mIoU"] == pytest.approx(reference_miou(pairs))
    assert scores["ECE"] == pytest.approx(scores["oAcc"] - 75)
    assert scores["mCov"] > 90
    assert "0-never-predicted" in shown.err
    command(tmp_path / "out" / "a.laz", tmp_path / "truth")
    assert f"mIoU {reference_miou(pairs[:1]):.1f}" in capsys.readouterr().out


@pytest.mark.parametrize("suffix", [".npz", ".las"])
def test_memory_does_not_grow_with_the_number_of_files(suffix, tmp_path):
    cloud = Cloud(np.indices((100, 100, 1)).reshape(3, -1).T, {"classification": np.ones(10_000, np.uint8)})
    paths = [tmp_path / f"{number}{suffix}" for number in range(30)]
    for path in paths:
        io.write(path, cloud)
    peaks = []
    for count in (2, 30):
        tracemalloc.start()
        evaluate(paths[:count], paths[:count])
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0]


def test_arrays_score_as_a_file_read_in_chunks_does(tmp_path, monkeypatch):
    guess, truth = scored_pair(0)
    whole = evaluate(guess, truth)
    io.write(tmp_path / "truth.laz", truth)
    monkeypatch.setattr("fewpoint.io.scan.CHUNK", 700)
    prediction = Prediction(*(guess.fields[name] for name in ("classification", "confidence", "instance")))
    assert evaluate(prediction, tmp_path / "truth.laz").overall == pytest.approx(whole.overall)
    assert evaluate(prediction.classes, truth.fields["classification"])["mIoU"] == whole["mIoU"]


def test_zero_is_a_class_only_beside_negative_values_or_on_request():
    guess = np.array([0, 1, 1, 1])
    assert evaluate(guess, np.array([0, 0, 1, np.nan])).points == 1
    assert evaluate(guess, np.array([0, 0, 1, -1]))["mIoU"] == 50
    assert evaluate(guess, np.array([0, 0, 1, 1]), unlabelled=-1).points == 4


@pytest.mark.filterwarnings("error")
def test_the_truths_fields_are_named_and_read_as_in_training():
    guess = Cloud(
        np.eye(4, 3), {"classification": np.array([5, 5, 2, 2]), "instance": np.array([1, 0, 0, 0])}
    )
    fields = {"classification": np.array([5, 5, 0, 1]), "treeID": np.array([4, np.finfo(float).max, 0, 0])}
    names = {"label_field": "scalar_Classification", "instance_field": "treeid"}
    scores = evaluate(guess, Cloud(guess.xyz, fields), **names, unlabelled=[0, 1])
    assert (scores.points, scores["mIoU"], scores["mCov"]) == (2, 100, 100)


def test_a_class_that_is_never_predicted_gives_valid_json():
    scores = evaluate([1, 1], [1, 2]).as_dict()
    assert json.loads(json.dumps(scores, allow_nan=False))["classes"]["2"]["precision"] is None


def test_a_shifted_origin_is_accepted_and_another_order_is_not():
    guess, truth = scored_pair(0)
    shifted = Cloud(guess.xyz + np.array([5e5, 54e5, 0]), guess.fields)
    assert evaluate(shifted, truth).overall == evaluate(guess, truth).overall
    with pytest.raises(FewpointError, match="same order"):
        evaluate(Cloud(guess.xyz[::-1], guess.fields), truth)


@pytest.mark.parametrize(
    ("guess", "truth", "message"),
    [
        (np.ones(3), np.ones(4), "has 3 points"),
        (np.ones(3), np.zeros(3), "--unlabelled -1"),
        (np.ones(3), Cloud(np.eye(3), {"label": np.ones(3)}), "it has: label.*--label-field"),
        (np.ones(3), np.full(3, 0.5), "whole numbers"),
        ([np.ones(3)] * 2, [np.ones(3)], "2 predicted scans but 1"),
    ],
)
def test_what_cannot_be_scored_is_refused_with_the_cause(guess, truth, message):
    with pytest.raises(FewpointError, match=message):
        evaluate(guess, truth)


def test_masked_truth_is_left_out():
    truth = np.ma.array([2, 6, 2, 6], mask=[0, 0, 1, 1])
    assert evaluate(np.array([2, 6, 6, 2]), truth).overall["oAcc"] == 100
