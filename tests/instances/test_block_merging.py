from itertools import product

import numpy as np
import pytest
from scipy import ndimage
from sklearn.metrics import adjusted_rand_score

from fewpoint import FewpointError
from fewpoint.core import spill
from fewpoint.methods import block_merging
from fewpoint.methods.block_merging import BlockMerger


def merge_image(image, order, side=16, margin=3):
    """Label each overlapping block of a binary image alone, and merge the blocks in this order."""
    keys, merger, parts = np.arange(image.size).reshape(image.shape), BlockMerger(), {}
    corners = list(product(*(range(0, size, side) for size in image.shape)))
    for number in order:
        window = tuple(slice(max(0, at - margin), at + side + margin) for at in corners[number])
        core = np.zeros(image.shape, bool)
        core[tuple(slice(at, at + side) for at in corners[number])] = True
        ids, core = ndimage.label(image[window])[0].ravel(), core[window].ravel()
        merger.add(number, keys[window].ravel(), ids, np.zeros_like(ids), core)
        parts[number] = keys[window].ravel()[core], ids[core]
    merged = np.zeros(image.size, int)
    for number, final in merger.finish().items():
        merged[parts[number][0]] = final[parts[number][1]]
    return merged.reshape(image.shape)


@pytest.mark.parametrize("records_in_memory", [500, 1_000_000])
@pytest.mark.parametrize("seed", range(3))
def test_blocks_in_any_order_give_the_objects_of_the_whole(seed, records_in_memory, monkeypatch):
    monkeypatch.setattr(block_merging, "_RECORDS_IN_MEMORY", records_in_memory)
    monkeypatch.setattr(spill, "IN_MEMORY", records_in_memory)
    rng = np.random.default_rng(seed)
    image = ndimage.gaussian_filter(rng.normal(size=(64, 64)), 2) > 0.03
    np.testing.assert_array_equal(merge_image(image, rng.permutation(16)), ndimage.label(image)[0])


def test_a_ring_through_four_blocks_is_one_object():
    radius = np.hypot(*np.mgrid[-16:16, -16:16])
    ring = (radius > 9) & (radius < 12)
    np.testing.assert_array_equal(merge_image(ring, [3, 0, 2, 1]), ring)


def merged(*blocks):
    merger = BlockMerger()
    for number, block in enumerate(blocks):
        merger.add(number, *(None if column is None else np.array(column) for column in block))
    return [final[blocks[number][1]].tolist() for number, final in merger.finish().items()]


def test_a_block_that_sees_the_link_unites_two_objects():
    arms, whole = ([0, 1, 2, 3], [1, 1, 2, 2], [0] * 4), ([1, 2, 9], [1, 1, 1], [0] * 3)
    assert merged(arms, whole) == [[1, 1, 1, 1], [1, 1, 1]]


def test_a_mistake_in_a_margin_unites_nothing():
    right = [0, 1, 2, 3], [1, 1, 2, 2], [0] * 4, [True] * 4
    glimpse = [0, 1, 2, 9], [1, 1, 1, 2], [0] * 4, [False, False, False, True]
    assert merged(right, glimpse) == [[1, 1, 2, 2], [1, 1, 1, 3]]


def test_clusters_of_different_classes_stay_apart():
    assert merged(([0, 1], [1, 1], [0, 0]), ([1, 2], [1, 1], [1, 1])) == [[1, 1], [2, 2]]


def test_an_anchor_unites_clusters_that_never_overlap():
    here, there = ([0, 1], [1, 2], [0, 0], None, [7, 0]), ([5, 6], [1, 2], [0, 0], None, [0, 7])
    assert merged(here, there) == [[1, 2], [3, 1]]


def test_more_ids_than_sixteen_bits_hold_stay_unique():
    keys = np.arange(70_000)
    first, second = merged((keys, keys + 1, keys * 0), (keys + 60_000, keys[::-1] + 1, keys * 0))
    assert adjusted_rand_score(np.r_[keys, keys + 60_000], first + second) == 1
    assert max(second) == 130_000


def test_a_block_cannot_be_added_twice():
    merger, one = BlockMerger(), np.ones(1, int)
    merger.add(4, one, one, one)
    with pytest.raises(FewpointError, match="twice"):
        merger.add(4, one, one, one)


def test_no_room_for_working_files_is_explained(tmp_path, monkeypatch):
    monkeypatch.setattr(spill, "IN_MEMORY", 0)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "gone"))
    with pytest.raises(FewpointError, match="TMPDIR"):
        merged(([0, 1], [1, 1], [0, 0]))
