from types import SimpleNamespace

import numpy as np
import pytest
import torch
from sklearn.metrics import adjusted_rand_score

import fewpoint
from fewpoint.backbones import mixing
from fewpoint.core.metrics import ObjectScores, Overlaps, object_scores
from fewpoint.data import tiling
from fewpoint.instances.connected import connected_objects
from fewpoint.instances.mixing import affinities, samples, training

GROUND, BALL = 2, 64


def orchard(seed, side=3):
    """Pairs of balls that touch, on flat ground: the points, their classes and their ids."""
    rng = np.random.default_rng(seed)
    parts = [np.c_[rng.uniform(-4, 8 * side - 4, (2, 300 * side**2)).T, np.zeros(300 * side**2)]]
    for corner in np.ndindex(side, side):
        angle = rng.uniform(0, np.pi)
        for sign in (-1, 1):
            ball = rng.normal(size=(160, 3))
            centre = [
                8 * corner[0] + sign * 1.5 * np.cos(angle),
                8 * corner[1] + sign * 1.5 * np.sin(angle),
                2,
            ]
            parts.append(1.5 * ball / np.linalg.norm(ball, axis=1, keepdims=True) + centre)
    ids = np.arange(len(parts)).repeat([len(part) for part in parts])
    return np.concatenate(parts), np.where(ids > 0, BALL, GROUND), ids


def clicks_on(ids, objects, each=5):
    rng = np.random.default_rng(0)
    return np.concatenate([rng.choice(np.flatnonzero(ids == i), each, replace=False) for i in [0, *objects]])


def scores(classes, ids, found_classes, found_ids):
    return ObjectScores.mean(object_scores([Overlaps().add(classes, ids, found_classes, found_ids)]).values())


@pytest.fixture
def brief(monkeypatch):
    """An epoch of four small steps."""
    monkeypatch.setattr(training, "_CROPS", 2)
    monkeypatch.setattr(training, "_POSES", 2)
    monkeypatch.setattr(samples, "CROP_NODES", 512)


@pytest.fixture(scope="module")
def trained():
    """A model from clicks on two balls in three, and its answer for another, larger orchard."""
    xyz, classes, ids = orchard(0)
    picks = clicks_on(ids, [i for i in range(1, 19) if i % 3])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(samples, "CROP_NODES", 1024)
        model = fewpoint.train(xyz, fewpoint.Clicks(xyz[picks], classes[picks], ids[picks]), epochs=5)
    xyz, classes, ids = orchard(1, side=6)
    return SimpleNamespace(model=model, xyz=xyz, classes=classes, ids=ids, found=model.predict(xyz))


def test_a_few_clicks_separate_touching_objects_that_connectivity_cannot(trained):
    learned = scores(trained.classes, trained.ids, trained.found.classes, trained.found.instance)
    assert min(learned.coverage, learned.precision, learned.recall) > 80
    assert not trained.found.instance[trained.found.classes == GROUND].any()
    pieces = connected_objects(
        trained.xyz, trained.ids.clip(max=1), np.array([False, True]), trained.model.plan
    )
    assert scores(trained.classes, trained.ids, trained.classes, pieces).coverage < 55


def test_the_saved_model_has_no_joint_head_and_answers_the_same(trained, tmp_path):
    trained.model.save(tmp_path / "model")
    assert b"joint." not in (tmp_path / "model").read_bytes()
    np.testing.assert_array_equal(
        fewpoint.load(tmp_path / "model").predict(trained.xyz).instance, trained.found.instance
    )


@pytest.mark.parametrize(("module", "limit"), [(tiling, "TILE_POINTS"), (affinities, "_WINDOW_NODES")])
def test_tiles_and_windows_leave_no_seams_in_a_shuffled_far_scan(trained, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 6000)
    order = np.random.default_rng(0).permutation(len(trained.xyz))
    tiled = trained.model.predict(trained.xyz[order] + [5e5, 54e5, 0])
    assert (tiled.classes == trained.found.classes[order]).mean() > 0.999
    assert adjusted_rand_score(tiled.instance, trained.found.instance[order]) > 0.999
    np.testing.assert_array_equal(np.unique(tiled.instance), np.arange(trained.found.instance.max() + 1))


@pytest.mark.parametrize(
    "xyz", [np.zeros((1, 3)), np.zeros((50, 3)), np.array([[0, 0, 0], [1e4, 0, 5], [np.nan] * 3])]
)
def test_tiny_coincident_and_stray_points_get_an_answer(trained, xyz):
    found = trained.model.predict(xyz)
    assert np.isfinite(found.confidence).all()
    assert not found.instance.any()


def test_clicks_keep_their_classes_and_objects_whatever_the_network_thinks(brief):
    xyz, classes, ids = orchard(0, side=2)
    picks = clicks_on(ids, range(1, 9))
    given = np.where(ids[picks] == 8, 1, ids[picks]) * 10**9  # two far balls are called one object
    _, found = fewpoint.segment(xyz, fewpoint.Clicks(xyz[picks], classes[picks], given), epochs=1)
    np.testing.assert_array_equal(found.classes[picks], classes[picks])
    assert adjusted_rand_score(given, found.instance[picks]) == 1
    assert found.instance[picks][given > 0].all()


def test_the_seed_and_every_switch_decide_the_weights(brief):
    xyz, classes, ids = orchard(0, side=2)

    def weights(**settings):
        network = fewpoint.train(
            xyz, np.where(np.arange(len(ids)) % 4, classes, -1), instance_field=ids, epochs=1, **settings
        ).network
        return torch.cat([value.flatten() for value in network.state_dict().values()])

    usual = weights()
    assert torch.equal(usual, weights())
    off = fewpoint.SelfPrediction(variant="none")
    for settings in ({"seed": 1}, {"mde_at": False}, {"lads": False}, {"self_prediction": off}):
        assert not torch.equal(usual, weights(**settings)), settings


def test_one_click_on_each_object_is_enough_to_train(brief):
    xyz, classes, ids = orchard(0, side=2)
    picks = clicks_on(ids, range(1, 9), each=1)
    _, found = fewpoint.segment(xyz, fewpoint.Clicks(xyz[picks], classes[picks], ids[picks]), epochs=8)
    assert len(np.unique(found.instance[picks])) == 9


@pytest.mark.parametrize("with_ids", [True, False])
def test_a_class_without_ids_is_split_by_connectivity(brief, with_ids):
    xyz, classes, ids = orchard(0, side=2)
    options = {"instance_field": ids} if with_ids else {"backbone": "mixing"}
    _, found = fewpoint.segment(xyz, classes, objects=[GROUND, BALL], epochs=1, **options)
    assert np.bincount(found.instance[ids == 0])[1:].max() > 0.95 * (ids == 0).sum()
    assert len(np.unique(found.instance[ids > 0])) == (8 if with_ids else 4)
    assert not set(found.instance[ids == 0]) & set(found.instance[ids > 0])


def test_too_many_scenes_are_thinned_without_losing_a_class(monkeypatch):
    monkeypatch.setattr(mixing, "_POINTS_HELD", 30)
    scenes = [SimpleNamespace(xyz=np.zeros((10, 3)), target=np.full(10, int(i == 17))) for i in range(40)]
    held = mixing.hold(scenes, 0)
    assert len(held) <= 4
    assert {scene.target[0] for scene in held} == {0, 1}
