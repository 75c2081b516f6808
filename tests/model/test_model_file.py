import json
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
import safetensors.numpy
import torch

import fewpoint
from fewpoint import FewpointError
from fewpoint.core.settings import BackboneName

STORED = Path(__file__).parent / "stored"
"""Released models, each with its answers on the points of `simulate_scan(seed=0, size=24, density=5)`."""


@pytest.fixture
def saved(suburb, tmp_path):
    suburb.model.save(tmp_path / "any name")
    return tmp_path / "any name"


def test_a_saved_model_is_whole(suburb, saved):
    model = fewpoint.load(saved)
    assert (model.plan, model.clicks, model.estimate) == (
        suburb.model.plan,
        suburb.model.clicks,
        suburb.model.estimate,
    )
    prediction = model.predict(suburb.scan)
    assert np.array_equal(prediction.confidence, suburb.whole.confidence)
    assert np.array_equal(prediction.instance, suburb.whole.instance)


def test_a_later_format_asks_for_an_upgrade(saved):
    with safetensors.safe_open(saved, "np") as file:
        facts = json.loads(file.metadata()["fewpoint"]) | {"format": 99}
    saved.write_bytes(safetensors.numpy.save({}, {"fewpoint": json.dumps(facts)}))
    with pytest.raises(FewpointError, match=r"format 99.*Upgrade"):
        fewpoint.load(saved)


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(path.read_bytes()[:-100]),
        lambda path: path.write_bytes(path.read_bytes().replace(b"levels", b"levers")),
        lambda path: safetensors.numpy.save_file({"a": np.zeros(3)}, path),
        lambda path: torch.save({"a": torch.zeros(3)}, path),
    ],
    ids=["empty", "cut short", "garbled", "another program's", "a pickle"],
)
def test_what_is_not_a_whole_model_is_refused(saved, damage):
    damage(saved)
    with pytest.raises(FewpointError, match="any name is not a fewpoint model"):
        fewpoint.load(saved)


@pytest.mark.parametrize("path", sorted(STORED.glob("*.model")), ids=lambda path: path.stem)
def test_a_stored_model_of_each_backbone_still_gives_its_classes_and_objects(path, tmp_path):
    """Never regenerate these files to make this pass: users hold models like them."""
    expected = fewpoint.read(path.with_suffix(".laz"))
    scan = fewpoint.Cloud(expected.xyz, {"intensity": expected.fields["intensity"]})
    fewpoint.load(path).save(tmp_path / "saved again")
    for model in (path, tmp_path / "saved again"):
        prediction = fewpoint.load(model).predict(scan)
        assert np.mean(prediction.classes == expected.fields["classification"]) > 0.995
        assert np.median(np.abs(prediction.confidence - expected.fields["confidence"])) < 1e-3
        if prediction.instance is not None or "instance" in expected.fields:
            assert np.mean(prediction.instance == expected.fields["instance"]) > 0.995


def test_a_changed_bit_anywhere_in_a_model_is_refused(saved):
    whole, rng = saved.read_bytes(), np.random.default_rng(0)
    header = 8 + int.from_bytes(whole[:8], "little")
    digits = [whole.index(key) + len(key) + 5 for key in (b"spacing", b"centre", b"checksum")]
    for at in [*digits, *rng.integers(header, len(whole), 20)]:
        saved.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        with pytest.raises(FewpointError, match="damaged"):
            fewpoint.load(saved)


def test_a_model_with_no_checksum_is_refused_if_noise_replaced_some_weights(tmp_path):
    whole = (STORED / "format-2-moments.model").read_bytes()
    noise = np.random.default_rng(0).bytes(64)
    assert np.isfinite(np.frombuffer(noise, "<f4")).all()
    (tmp_path / "model").write_bytes(whole[:-4096] + noise + whole[-4032:])
    with pytest.raises(FewpointError, match="damaged"):
        fewpoint.load(tmp_path / "model")


def test_every_backbone_has_a_stored_model_with_objects():
    plans = [fewpoint.load(path).plan for path in STORED.glob("format-2-*.model")]
    assert {plan.backbone for plan in plans if plan.object_classes} == set(get_args(BackboneName))
