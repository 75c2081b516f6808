import sys

import numpy as np
import pytest
import safetensors.torch
import torch

from fewpoint.core.settings import SelfPrediction
from fewpoint.geometry.voxel_graph import STRETCH
from fewpoint.networks.encoder import Encoder
from pretraining.__main__ import main
from pretraining.examples import cached_example
from pretraining.student import Student
from pretraining.training import train

JOINT = SelfPrediction()
pytestmark = pytest.mark.skipif(not hasattr(torch.optim, "Muon"), reason="pretraining needs torch 2.9")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """With one small example in it."""
    folder = tmp_path_factory.mktemp("scans")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("pretraining.examples.NODES", 1500)
        patch.setattr("fewpoint.instances.examples.SEEDS", 200)
        cached_example(folder, 0)
    return folder


def test_a_large_scan_is_cropped_to_the_budget_of_nodes(folder):
    assert len(cached_example(folder, 0).graph[1].position) == pytest.approx(1500, rel=0.3)


def test_the_truth_of_an_example_fits_its_graph(folder):
    example = cached_example(folder, 0)
    truth, fine = example.truth, example.graph[0]
    centroids = fine.position[fine.neighbours[truth.row, 0]] / torch.tensor([1, 1, STRETCH])
    assert (centroids - truth.position).abs().max() < 1
    largest = truth.instance == truth.instance[truth.instance > 0].mode().values
    assert (truth.position + truth.offset)[largest].std(0).max() < 0.01 < truth.position[largest].std(0).max()


def test_training_lowers_every_loss(folder, tmp_path):
    example = cached_example(folder, 0)
    torch.manual_seed(0)
    students = Student(JOINT), train([lambda: example], 150, tmp_path / "checkpoint", JOINT)
    before, after = (student.losses(example, np.random.default_rng(0)) for student in students)
    assert (after < 0.9 * before).all()


def test_a_warm_start_begins_where_the_shipped_weights_left_off(folder, tmp_path):
    example, starts = cached_example(folder, 0), (None, Encoder.pretrained())
    students = (train([lambda: example], 1, tmp_path / str(bool(each)), JOINT, each) for each in starts)
    cold, warm = (student.losses(example, np.random.default_rng(0))[1:4].sum() for student in students)
    assert warm < cold / 2


def test_a_broken_run_resumes_and_ends_as_an_unbroken_one(folder, tmp_path, monkeypatch):
    monkeypatch.setattr("pretraining.training.SAVE_EVERY", 2)
    example = cached_example(folder, 0)

    def run(name, loads):
        supply = [example] * loads
        return train([supply.pop], 5, tmp_path / name, JOINT).state_dict()

    whole = run("whole", 11)  # one to normalise the rows, and two for each step
    with pytest.raises(IndexError):
        run("broken", 7)
    resumed = run("broken", 7)
    assert all(torch.equal(whole[name], resumed[name]) for name in whole)


def test_the_script_writes_an_encoder_and_refuses_another_runs_checkpoint(
    folder, tmp_path, monkeypatch, capsys
):
    def run(steps):
        options = ["--scans", "1", "--steps", steps, "-o", str(tmp_path / "weights")]
        monkeypatch.setattr(sys, "argv", ["pretraining", str(folder), *options])
        main()

    monkeypatch.delattr("pretraining.examples.simulate")  # the example that is kept must serve
    monkeypatch.setattr("pretraining.merging.NODES", 1500)
    run("2")
    Encoder().load_state_dict(safetensors.torch.load_file(tmp_path / "weights"))
    with pytest.raises(SystemExit):
        run("3")
    assert "belongs to a run of 2 steps" in capsys.readouterr().err
