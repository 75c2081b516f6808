import json
import math
import subprocess
import sys
import time
import zipfile

import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file
from sklearn.metrics import jaccard_score
from torchrun import torchrun

from fewpoint.core.errors import FewpointError
from fewpoint.recipes.datasets.shapenet import PARTS, open_shapenet
from fewpoint.recipes.experiment import reproduce
from fewpoint.recipes.recipe import RECIPES

SMALL = {"width": 8, "blocks": "1,2,2", "neighbours": 8, "batch": 2, "passes": 3, "epochs": 16}
SMALL |= {"optimiser": "adam", "lr": 0.01, "test_passes": 2, "dropout": 0.1}


def run(name, download, output, **settings):
    points = 1200 if name.startswith("aadnet") else 256
    recipe = RECIPES[name].override(**SMALL | {"points": points} | settings)
    return reproduce(recipe, download / recipe.dataset, output, device="cpu")


def command(download, output, **settings):
    changes = [
        f"--set={name}={value}"
        for name, value in (SMALL | {"label_count": 40, "points": 1200} | settings).items()
    ]
    return [
        "-m",
        "fewpoint",
        "reproduce",
        "aadnet-s3dis",
        download / "s3dis",
        "-o",
        output,
        "--device=cpu",
        *changes,
    ]


def test_aadnet_learns_s3dis_from_a_few_clicks_and_predicts_every_raw_point(download, tmp_path):
    result = run("aadnet-s3dis", download, tmp_path, label_rate="2%", test_passes=None)
    assert (result.clicks, result.predicted, result.complete) == ({"area5": 96}, 1598, False)
    predicted = np.load(tmp_path / "predictions-area5/Area_5/office_36.npz")["classification"]
    truth = np.repeat([8, 1, 2], [799, 399, 400])
    assert result.scores["mIoU"] == pytest.approx(100 * jaccard_score(truth, predicted, average="macro"))
    assert result.scores["mIoU"] > 85
    assert json.loads((tmp_path / "scores-area5.json").read_text())["iou"]["beam"] is None


def test_self_prediction_finds_objects_across_blocks(download, tmp_path):
    result = run("self-prediction-s3dis", download, tmp_path, epochs=10)
    assert result.scores["mIoU"] > 85
    assert min(result.scores[name] for name in ("mCov", "mWCov", "mPrec", "mRec")) > 70


def test_six_fold_pools_the_points_of_all_areas(download, tmp_path):
    result = run("aadnet-s3dis", download, tmp_path, split="6-fold", epochs=1, pattern="per-object")
    assert (result.clicks, result.predicted) == ({"area1": 9, "area2": 12, "area5": 13}, 6399)


def test_scannet_trains_on_the_official_clicks_and_the_same_weights_make_a_submission(download, tmp_path):
    torch.save({f"scene000{n}_00": np.arange(40, 1600, 80) for n in (0, 1)}, tmp_path / "points20")
    result = run("aadnet-scannet", download, tmp_path, label_file=tmp_path / "points20", radius=0.1)
    assert result.clicks == {"train": 40}
    assert result.scores["mIoU"] > 80
    trained = (tmp_path / "train.safetensors").stat().st_mtime_ns
    test = run(
        "aadnet-scannet", download, tmp_path, label_file=tmp_path / "points20", radius=0.1, split="test"
    )
    assert (test.scores, (tmp_path / "train.safetensors").stat().st_mtime_ns) == ({}, trained)
    with zipfile.ZipFile(test.submission) as archive:
        assert archive.namelist() == ["scene0707_00.txt"]
        assert np.mean(np.loadtxt(archive.open("scene0707_00.txt")) == np.repeat([2, 1, 39, 39], 400)) > 0.8


def test_semantickitti_counts_absent_classes_as_zero_and_zips_with_folder_entries(download, tmp_path):
    result = run("aadnet-semantickitti", download, tmp_path, label_rate="5%")
    assert result.scores["oAcc"] > 75
    assert result.scores["mIoU"] == pytest.approx(
        sum(result.iou[c] for c in ("road", "building", "car")) / 19
    )
    with zipfile.ZipFile(
        run("aadnet-semantickitti", download, tmp_path, label_rate="5%", split="test").submission
    ) as archive:
        assert {"sequences/", "sequences/11/", "sequences/21/predictions/"} < set(archive.namelist())
        ids = np.frombuffer(archive.read("sequences/21/predictions/000005.label"), "<u4")
    assert np.mean(ids == np.repeat([40, 50, 10, 10], 400)) > 0.75


@pytest.mark.parametrize("epochs", [1, 20])
def test_shapenet_predicts_within_the_category_and_counts_an_absent_part_as_right(download, tmp_path, epochs):
    result, ious = (
        run("self-prediction-shapenet", download, tmp_path, epochs=epochs, passes=1 + epochs // 20, lr=0.02),
        [],
    )
    for entry in open_shapenet(download / "shapenet", "test", tmp_path / "again").folds[0].test:
        predicted, parts = np.loadtxt(tmp_path / f"predictions-test/{entry.name}.txt"), PARTS[entry.category]
        assert set(predicted) <= set(parts)
        ious.append(
            jaccard_score(entry.load().target, predicted, labels=parts, average="macro", zero_division=1)
        )
    assert result.scores["pIoU"] == pytest.approx(100 * np.mean(ious))
    assert epochs == 1 or result.scores["mpIoU"] > 70


def test_each_split_keeps_its_own_scores(download, tmp_path):
    splits = ("area1", "area5")
    results = [run("aadnet-s3dis", download, tmp_path, epochs=1, split=split) for split in splits]
    saved = [json.loads((tmp_path / f"scores-{split}.json").read_text()) for split in splits]
    assert [each["scores"] for each in saved] == [result.scores for result in results]


def test_scores_that_were_edited_are_replaced_only_on_request(download, tmp_path):
    def again(**options):
        recipe = RECIPES["aadnet-s3dis"].override(**SMALL | {"points": 1200, "epochs": 1})
        reproduce(recipe, download / "s3dis", tmp_path, device="cpu", **options)

    again()
    again()
    (scores := tmp_path / "scores-area5.json").write_text("my notes")
    with pytest.raises(FewpointError, match="--overwrite"):
        again()
    again(overwrite=True)
    assert "mIoU" in scores.read_text()


def test_a_checkpoint_is_not_resumed_with_other_labels(download, tmp_path):
    run("aadnet-s3dis", download, tmp_path, epochs=1)
    with pytest.raises(FewpointError, match=r"label_rate was 0\.0001, not 0\.01"):
        run("aadnet-s3dis", download, tmp_path, epochs=1, label_rate="1%")


@pytest.mark.parametrize("name", RECIPES)
def test_a_folder_of_something_else_is_refused_and_nothing_is_written(tmp_path, name):
    with pytest.raises(FewpointError, match=tmp_path.name):
        reproduce(name, tmp_path, tmp_path / "out")
    assert not any(tmp_path.iterdir())


def test_a_killed_run_resumes_to_the_weights_of_an_unbroken_one(download, tmp_path):
    checkpoint = tmp_path / "killed/area5.safetensors"
    arguments = [sys.executable, *command(download, checkpoint.parent, epochs=16), "--checkpoint-seconds=0"]
    with subprocess.Popen(arguments, stderr=subprocess.DEVNULL) as process:
        while not checkpoint.exists() and process.poll() is None:
            time.sleep(0.005)
        process.kill()
    with safe_open(checkpoint, "pt") as file:
        assert 0 < int(file.metadata()["step"]) < 80
    for name in ("killed", "unbroken"):
        run("aadnet-s3dis", download, tmp_path / name, label_count=40, epochs=16)
    torch.testing.assert_close(
        load_file(checkpoint), load_file(tmp_path / "unbroken/area5.safetensors"), rtol=0, atol=0
    )


def test_under_torchrun_two_processes_share_a_run_and_one_speaks(download, tmp_path):
    finished = torchrun(*command(download, tmp_path, split="area1"))
    result = json.loads((tmp_path / "scores-area1.json").read_text())
    assert (result["clicks"], result["predicted"]) == ({"area1": 80}, 3200)
    assert result["scores"]["oAcc"] > 80
    assert finished.stdout.count("mIoU") == finished.stderr.count("Training on 80 clicks") == 1


def test_the_published_recipe_runs_on_two_real_sweeps_and_says_they_are_too_few(data, tmp_path, caplog):
    recipe = RECIPES["aadnet-semantickitti"].override(epochs=1)
    result = reproduce(recipe, data / "formats/semantickitti", tmp_path)
    assert "incomplete" in caplog.text
    assert (result.clicks, result.predicted) == ({"train": 125}, 123_389)
    assert math.isfinite(result.scores["mIoU"])
