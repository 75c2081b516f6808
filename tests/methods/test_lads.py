import subprocess
import sys

import numpy as np
import pytest

from fewpoint.core.errors import FewpointError
from fewpoint.geometry.voxels import CropIndex
from fewpoint.methods import LabelAwareSampler, label_aware_sample


@pytest.fixture
def scene():
    rng = np.random.default_rng(0)
    return rng.random((20_000, 3)) * [20, 20, 2] - 7, rng.random(20_000) < 0.01


def voxels(xyz, size=1.0):
    return [tuple(cell) for cell in np.floor(xyz / size).astype(int).tolist()]


def test_every_voxel_gives_one_point_and_a_labelled_one_if_it_can(scene):
    xyz, labelled = scene
    drawn = label_aware_sample(xyz, labelled, 1.0, None, np.random.default_rng(1))
    assert sorted(voxels(xyz[drawn])) == sorted(set(voxels(xyz)))
    assert set(voxels(xyz[drawn[labelled[drawn]]])) == set(voxels(xyz[labelled]))


@pytest.mark.parametrize(("label_aware", "expected"), [(True, [0, 0.5, 0, 0.5]), (False, [0.25] * 4)])
def test_the_choice_within_a_voxel_is_even(label_aware, expected):
    sampler, rng = (
        LabelAwareSampler(np.full((4, 3), 0.5), np.arange(4) % 2 == 1, 1.0),
        np.random.default_rng(0),
    )
    picks = [sampler.draw(None, rng, label_aware=label_aware)[0] for _ in range(2000)]
    assert np.bincount(picks, minlength=4) / 2000 == pytest.approx(expected, abs=0.04)


def test_a_crop_is_the_voxels_nearest_to_one_of_them(scene):
    xyz, labelled = scene
    cells = np.array(sorted(set(voxels(xyz))))
    crop = np.floor(xyz[label_aware_sample(xyz, labelled, 1.0, 50, 3)])
    assert len(np.unique(crop, axis=0)) == 50
    assert any(
        np.array_equal(np.sort(((crop - centre) ** 2).sum(1)), np.sort(((cells - centre) ** 2).sum(1))[:50])
        for centre in crop
    )


def test_crops_are_centred_on_voxels_evenly_whatever_their_labels_and_points():
    xyz = np.repeat([[0.5, 0, 0], [5.5, 0, 0], [9.5, 0, 0]], [100, 1, 1], axis=0)
    sampler, rng = LabelAwareSampler(xyz, np.arange(102) == 101, 1.0), np.random.default_rng(0)
    _, counts = np.unique([xyz[sampler.draw(1, rng)[0], 0] for _ in range(900)], return_counts=True)
    assert counts == pytest.approx([300] * 3, abs=50)
    assert {sampler.draw(1, rng, labelled_centre=True)[0] for _ in range(20)} == {101}


@pytest.mark.parametrize("total", [1, 255, 256, 257, 5000])
def test_the_crop_index_agrees_with_sorting(total):
    rng = np.random.default_rng(total)
    xyz = rng.standard_cauchy((total, 3))
    for count in {1, total // 3 + 1, total}:
        place = xyz[rng.integers(total)]
        expected = np.argsort(((xyz - place) ** 2).sum(1))[:count]
        assert sorted(CropIndex(xyz).nearest(place, count)) == sorted(expected)


def test_far_missing_and_absent_points_are_coped_with():
    xyz = np.array([[0, 0, 0], [np.nan, 0, 0], [5e6, 5e6, 5e6], [1e-5, 0, 0]])
    assert sorted(label_aware_sample(xyz, np.arange(4) == 3, 1e-3, 10, 0)) == [2, 3]
    assert len(label_aware_sample(np.zeros((0, 3)), np.zeros(0, bool), 1.0, 10, 0)) == 0


def test_classes_are_not_taken_for_a_mask(scene):
    with pytest.raises(FewpointError, match="target >= 0"):
        label_aware_sample(scene[0], np.where(scene[1], 0, -1), 1.0)


def test_lads_does_not_import_torch():
    code = "import sys; from fewpoint.methods import label_aware_sample; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
