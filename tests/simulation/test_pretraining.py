import sys

import numpy as np
import pytest
import safetensors.torch
import torch

from fewpoint.networks.encoder import Encoder
from pretraining.__main__ import main
from pretraining.examples import cached_example
from pretraining.training import Student, train

pytestmark = pytest.mark.skipif(not hasattr(torch.optim, "Muon"), reason="pretraining needs torch 2.9")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """With one small example in it."""
    folder = tmp_path_factory.mktemp("scans")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("pretraining.examples.NODES", 1500)
        patch.setattr("pretraining.examples.POINTS", 512)
        cached_example(folder, 0)
    return folder


def test_a_large_scan_is_cropped_to_the_budget_of_nodes(folder):
    assert len(cached_example(folder, 0).graph[0].position) == pytest.approx(1500, rel=0.3)


def test_training_lowers_every_loss(folder, tmp_path):
    example = cached_example(folder, 0)
    torch.manual_seed(0)
    students = Student(), train([lambda: example], 45, tmp_path / "checkpoint")
    before, after = (student.losses(example, np.random.default_rng(0)) for student in students)
    assert (after < 0.9 * before).all()


def test_a_broken_run_resumes_and_ends_as_an_unbroken_one(folder, tmp_path, monkeypatch):
    monkeypatch.setattr("pretraining.training.SAVE_EVERY", 2)
    example = cached_example(folder, 0)

    def run(name, loads):
        supply = [example] * loads
        return train([supply.pop], 5, tmp_path / name).state_dict()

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
    run("2")
    Encoder().load_state_dict(safetensors.torch.load_file(tmp_path / "weights"))
    with pytest.raises(SystemExit):
        run("3")
    assert "belongs to a run of 2 steps" in capsys.readouterr().err
