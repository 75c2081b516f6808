import sys

import numpy as np
import pytest
import safetensors.torch
import torch

from fewpoint.networks.encoder import Encoder
from pretraining.__main__ import main
from pretraining.district import District
from pretraining.examples import examples
from pretraining.kinds import Kind
from pretraining.scanners import drive, flight, sweep
from pretraining.training import Student, train

needs_muon = pytest.mark.skipif(not hasattr(torch.optim, "Muon"), reason="pretraining needs torch 2.9")


@pytest.fixture(scope="module")
def district():
    return District(0.01, np.random.default_rng(3))


def test_a_road_places_points_where_its_frame_finds_them(district):
    for road in district.roads:
        assert road.frame(*road.place(21.0, -7.0)[:2]) == pytest.approx((21, -7))


@pytest.mark.parametrize("scanner", [sweep, drive, flight])
def test_each_kind_lies_at_a_fitting_height(district, scanner):
    _, kind, height = scanner(district, np.random.default_rng(0))
    road, vehicle, crown = (np.median(height[kind == each]) for each in (Kind.ROAD, Kind.VEHICLE, Kind.CROWN))
    assert abs(road) < 0.03
    assert 0.4 < vehicle < 1.5 < crown


@needs_muon
def test_training_lowers_every_loss():
    example = next(examples(0))
    before, after = (
        student.losses(example, np.random.default_rng(0))
        for student in (Student(), train([lambda: example], 30))
    )
    assert (after < 0.8 * before).all()


@needs_muon
def test_the_script_rebuilds_the_same_encoder_from_kept_scans(tmp_path, monkeypatch):
    for name in "ab":
        options = ["--districts", "1", "--steps", "2", "-o", str(tmp_path / name)]
        monkeypatch.setattr(sys, "argv", ["pretraining", str(tmp_path / "scans"), *options])
        main()
    first, second = (safetensors.torch.load_file(tmp_path / name) for name in "ab")
    assert first.keys() == Encoder().state_dict().keys()
    assert all(torch.equal(first[name], second[name]) for name in first)
