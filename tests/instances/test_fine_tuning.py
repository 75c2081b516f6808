from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy.spatial import KDTree

import fewpoint
from fewpoint.data import labelled_tiles
from fewpoint.data.scene import Scene
from fewpoint.instances import fine_tuning
from fewpoint.instances.copy_paste import CopyPaste
from fewpoint.instances.extent import object_radii
from tests.instances.orchard import clicks_on, orchard, scores


@pytest.fixture
def brief(monkeypatch):
    """An epoch of two small steps."""
    for name, value in {"STEPS": 2, "NODES": 300, "MERGE_CROPS": 1, "MERGE_STEPS": 2}.items():
        monkeypatch.setattr(fine_tuning, name, value)


def halves(seed):
    """An orchard in which an object is the top or the bottom of a ball, as no encoder could guess."""
    xyz, classes, ids = orchard(seed)
    return xyz, classes, np.where(ids > 0, 2 * ids - (xyz[:, 2] > 2), 0)


def test_fine_tuning_learns_what_the_user_calls_an_object_and_is_saved_whole(tmp_path):
    xyz, classes, ids = halves(0)
    tuned = fewpoint.train(xyz, classes, instance_field=ids, epochs=2)
    plain = fewpoint.train(xyz, classes, instance_field=ids, backbone="moments")
    xyz, classes, ids = halves(1)
    after, before = tuned.predict(xyz), plain.predict(xyz)
    coverage = [scores(classes, ids, found.classes, found.instance).coverage for found in (before, after)]
    assert coverage[1] > max(70, coverage[0] + 10)
    tuned.save(tmp_path / "model")
    assert b"joint." not in (tmp_path / "model").read_bytes()
    np.testing.assert_array_equal(fewpoint.load(tmp_path / "model").predict(xyz).instance, after.instance)


@pytest.mark.parametrize(
    ("side", "each", "call", "settings", "learns"),
    [
        (4, 3, fewpoint.train, {}, True),
        (4, 1, fewpoint.train, {}, False),
        (2, 5, fewpoint.train, {}, False),
        (4, 3, lambda *given, **more: fewpoint.segment(*given, **more).model, {}, False),
        (2, 1, lambda *given, **more: fewpoint.segment(*given, **more).model, {"backbone": "mixing"}, True),
        (2, 5, fewpoint.train, {"self_prediction": fewpoint.SelfPrediction()}, True),
    ],
)
def test_only_train_with_many_objects_fine_tunes_unasked(brief, side, each, call, settings, learns):
    xyz, classes, ids = orchard(0, side)
    picks = clicks_on(ids, range(1, ids.max() + 1), each)
    model = call(xyz, fewpoint.Clicks(xyz[picks], classes[picks], ids[picks]), epochs=1, **settings)
    assert model.plan.learns_objects == learns
    assert model.predict(xyz).instance.any()


def test_the_seed_and_each_variant_of_self_prediction_decide_the_weights(brief):
    xyz, classes, ids = orchard(0, side=2)

    def weights(seed=0, **loss):
        settings = {"seed": seed, "epochs": 1, "self_prediction": fewpoint.SelfPrediction(**loss)}
        network = fewpoint.train(xyz, classes, instance_field=ids, **settings).network
        return torch.cat([value.flatten() for value in network.encoder.state_dict().values()])

    usual = weights()
    assert torch.equal(usual, weights())
    for settings in ({"seed": 1}, {"weight": 2}, *({"variant": v} for v in ("none", "instance", "semantic"))):
        assert not torch.equal(usual, weights(**settings)), settings


def test_a_few_clicks_tell_an_objects_radius():
    owner = np.arange(400).repeat(3)
    xyz = np.random.default_rng(0).normal(size=(1200, 3)) * [1, 2, 2] + 50 * owner[:, None]
    _, counts, radii = object_radii([Scene(xyz, xyz[:, :0], np.ones(1200, int), owner + 1)])
    assert set(counts) == {3}
    assert np.mean(radii**2) == pytest.approx(9, rel=0.1)


def test_crowding_adds_copies_that_touch_other_objects_without_entering_them():
    ball = np.random.default_rng(0).normal(size=(4000, 3))
    ball *= 6 / np.linalg.norm(ball, axis=1, keepdims=True)
    xyz, ids = np.r_[ball, ball + np.array([40, 0, 0])], np.repeat([1, 2], 4000)
    scene = Scene(xyz, xyz[:, :0], np.ones(8000, int), ids)
    crowded = CopyPaste([scene], 6, 1).apply(0, np.random.default_rng(0))
    np.testing.assert_array_equal(crowded.xyz[:8000], xyz)
    assert crowded.instance.max() > 4
    for copy in range(3, crowded.instance.max() + 1):
        own = crowded.xyz[crowded.instance == copy]
        assert KDTree(crowded.xyz[crowded.instance < copy]).query(own)[0].min() < 2.5
        for other in range(1, copy):
            points = crowded.xyz[crowded.instance == other]
            radius = np.linalg.norm(points - points.mean(0), axis=1).mean()
            assert (np.linalg.norm(own - points.mean(0), axis=1) < radius - 1).mean() < 0.1


def test_too_many_scenes_are_thinned_without_losing_a_class(monkeypatch):
    monkeypatch.setattr(labelled_tiles, "_POINTS_HELD", 30)
    scenes = [SimpleNamespace(xyz=np.zeros((10, 3)), target=np.full(10, int(i == 17))) for i in range(40)]
    held = labelled_tiles.hold(scenes, 0)
    assert len(held) <= 4
    assert {scene.target[0] for scene in held} == {0, 1}
