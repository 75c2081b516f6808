import numpy as np
import pytest
import torch
from sklearn.metrics import adjusted_rand_score, jaccard_score

import fewpoint
from fewpoint.core.cloud import Cloud
from fewpoint.data.scene import Scene
from fewpoint.networks.points import Architecture
from fewpoint.training.crops.cutting import Blocks, TrainingCrops, VoxelCover
from fewpoint.training.crops.learning import Batches
from fewpoint.training.crops.method import CropMethod, Sampling
from fewpoint.training.optimiser import Optimisation


def yard(count=200):
    """Ground, a wall, and a ball beside each end of the wall, told apart by their geometry alone."""
    rng = np.random.default_rng(0)
    ball = rng.normal(size=(count, 3))
    ball /= np.linalg.norm(ball, axis=1, keepdims=True)
    ground, wall = (
        rng.uniform(-4, 4, (2 * count, 3)) * [1, 1, 0],
        rng.uniform([-2, 0, 0.6], [2, 0, 3], (count, 3)),
    )
    xyz = np.concatenate([ground, wall, np.repeat([[-3, 0, 5], [1, 0, 5]], count // 2, axis=0) + 0.8 * ball])
    return (
        xyz,
        np.repeat([2, 6, 64], [2 * count, count, count]),
        np.repeat([0, 1, 2], [3 * count, count // 2, count // 2]),
    )


@pytest.mark.parametrize("backbone", ["pointnet", "pointnet++", "dgcnn", "pointnext"])
def test_each_backbone_fits_a_small_scene_and_its_file_predicts_the_same(tmp_path, backbone):
    xyz, classes, _ = yard()
    xyz = xyz + np.array([500_000, 5_400_000, 100])
    model = fewpoint.train(xyz, classes, backbone=backbone, width=8, epochs=8)
    prediction = model.predict(xyz)
    assert jaccard_score(classes, prediction.classes, average="macro") > 0.9
    model.save(tmp_path / "model")
    assert np.array_equal(fewpoint.load(tmp_path / "model").predict(xyz).confidence, prediction.confidence)


@pytest.mark.parametrize("every", [1, 10])
def test_objects_are_learned_from_full_labels_or_clicks_and_other_classes_get_none(every):
    xyz, classes, instance = yard()
    classes = np.where(np.arange(len(xyz)) % every, -1, classes)
    model = fewpoint.train(
        xyz, classes, instance_field=instance, backbone="pointnext", width=8, blocks=(1, 1, 1, 1), epochs=8
    )
    prediction = model.predict(xyz)
    assert adjusted_rand_score(instance, prediction.instance) > 0.9
    assert not prediction.instance[prediction.classes != 64].any()


def test_the_same_seed_gives_the_same_weights_from_a_few_clicks():
    xyz, classes, _ = yard(60)
    cloud, clicks = Cloud(xyz, {"intensity": xyz[:, 2]}), np.where(np.arange(len(xyz)) % 20, -1, classes)
    a, b = (fewpoint.train(cloud, clicks, backbone="pointnet++", width=4, epochs=1).network for _ in range(2))
    torch.testing.assert_close(a.state_dict(), b.state_dict(), rtol=0, atol=0)


def test_blocks_are_a_metre_wide_half_a_metre_apart_and_deal_out_every_point():
    rng = np.random.default_rng(0)
    xyz = rng.random((6000, 3)) * [2, 1.5, 3] + 7
    regions = list(Blocks(xyz, Sampling(points=512, block=1)).cover(rng))
    offsets = xyz[:, :2] - xyz[:, :2].min(0)
    expected = [
        ((offsets >= [x, y]) & (offsets < [x + 1, y + 1])).all(1) for x in (0, 0.5, 1) for y in (0, 0.5)
    ]
    assert sorted(sorted(r.points) for r in regions) == sorted(
        list(np.flatnonzero(inside)) for inside in expected
    )
    for region in regions:
        assert {len(sample) for sample in region.samples} == {512}
        assert len(np.unique(region.samples)) == len(region.points)


def test_enough_passes_give_every_asked_point_its_own_turn():
    rng = np.random.default_rng(0)
    xyz = rng.random((5000, 3)) * [30, 30, 1]
    asked = np.flatnonzero(xyz[:, 0] < 10)
    voxels = VoxelCover(xyz, 1.0, asked, rng)
    passes = [
        np.concatenate([np.zeros(0), *(r.points for r in voxels.cover(turn, 50, rng))])
        for turn in range(voxels.fullest)
    ]
    assert np.isin(voxels.stand_in[asked], passes[0]).all()
    assert np.array_equal(np.floor(xyz[voxels.stand_in]), np.floor(xyz))
    assert np.isin(asked, np.concatenate(passes)).all()


def test_crops_near_a_label_always_hold_one():
    rng = np.random.default_rng(0)
    scene = Scene(rng.random((5000, 3)), np.zeros((5000, 0)), np.where(np.arange(5000) == 7, 0, -1))
    crops = TrainingCrops(scene, Sampling(points=20, voxel=0.01, centre="near-label"))
    assert all(7 in crops.draw(0, rng) for _ in range(20))


def test_an_epoch_gives_each_scene_its_draws_in_a_new_order():
    method = CropMethod(
        architecture=Architecture(backbone="pointnet", width=2), sampling=Sampling(points=1),
        optimisation=Optimisation(epochs=2, lr=1), inputs=("xyz",), batch=4,
    )  # fmt: skip
    scenes = [Scene(np.zeros((1, 3)), np.zeros((1, 0)), np.array([number])) for number in range(3)]
    batches = Batches(scenes, [1, 2, 3], method, method.build(0, 3), seed=0, passes=2)
    first, second = torch.cat([batches(step).target for step in range(6)]).view(2, 12)
    assert first.bincount().tolist() == second.bincount().tolist() == [2, 4, 6]
    assert not torch.equal(first, second)


@pytest.mark.parametrize("backbone", ["pointnet", "dgcnn", "pointnext"])
def test_a_tiny_flat_scan_with_duplicates_and_a_stray_point_gets_an_answer(backbone):
    xyz = np.array([[0, 0, 0], [0, 0, 0], [1, 0, 0], [2, 0, 0], [2, 1, 0], [3, 1, 0], [1e4, 0, 0]], float)
    model = fewpoint.train(xyz, np.array([2, -1, 2, -1, 6, 6, -1]), backbone=backbone, width=4, epochs=1)
    for scan in (xyz, xyz[:1]):
        prediction = model.predict(scan)
        assert set(prediction.classes) <= {2, 6}
        assert ((prediction.confidence >= 0.5) & (prediction.confidence <= 1)).all()
