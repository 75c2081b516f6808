import numpy as np
import pytest

from fewpoint.geometry.features import Pyramid
from fewpoint.geometry.grid import View
from fewpoint.geometry.voxel_graph import SPAN_WIDTH, STRETCH, voxel_graph
from fewpoint.simulation import simulate_scan

XYZ = simulate_scan(seed=2, size=20, density=6).xyz + 1e-4
ASKED = np.arange(0, len(XYZ), 7)


def pyramid(view=View()):  # noqa: B008
    return Pyramid(XYZ, np.zeros((len(XYZ), 0), np.float32), ASKED, 0.4, 5, view)


def asked_nodes(built):
    return built.voxels[1].of[built.voxels[0].of[built.asked]]


def test_nodes_and_their_links_equal_those_found_by_brute_force():
    built, below = pyramid(), None
    for level, nodes in enumerate(voxel_graph(built, 3)):
        position = built.position / 2**level
        cells, of = np.unique(np.floor(position), axis=0, return_inverse=True)
        own = np.arange(len(cells)) if level else np.unique(of[ASKED])
        touching = np.abs(cells[own, None] - cells).max(2) <= 1
        kept = np.flatnonzero(touching.any(0))
        centroids = np.array([position[of == cell].mean(0) for cell in kept])
        assert nodes.position == pytest.approx(centroids * [1, 1, STRETCH], abs=1e-4)
        assert np.array_equal(kept[nodes.neighbours[:, 0]], own)
        for row, expected in zip(nodes.neighbours, touching, strict=True):
            assert set(kept[row]) == set(np.flatnonzero(expected))
        if level:
            assert np.array_equal(nodes.parent, of[below])
            for cell, row in enumerate(nodes.column):
                first, last = np.flatnonzero((cells[:, :2] == cells[cell, :2]).all(1))[[0, -1]]
                assert list(row) == [cell, max(first, cell - 1), min(last, cell + 1), first, last]
        if level > 1:
            assert [set(row) for row in nodes.children] == [set(np.flatnonzero(of[below] == c)) for c in own]
        below = np.unique(of, return_index=True)[1][kept]  # a point of each node


def test_a_span_grows_with_the_gap_to_what_lies_below():
    def spans(gap):
        xyz = np.array([[0.5, 0.5, 0.5], [0.5, 0.5, 0.5 + gap]])
        built = Pyramid(xyz, np.zeros((2, 0), np.float32), np.arange(2), 1.0, 5, View())
        return voxel_graph(built, 1)[0].shape[:, -SPAN_WIDTH:]

    assert (spans(9) > spans(3)).tolist() == [[0, 0, 0, 0, 1, 0, 1], [0, 0, 0, 1, 0, 1, 0]]


def test_shapes_are_the_same_after_a_quarter_turn():
    first, second = pyramid(), pyramid(View(np.pi / 2))
    shapes = [voxel_graph(each, 1)[1].shape[asked_nodes(each)] for each in (first, second)]
    assert np.median(shapes[0].std(0)) > 0.2
    assert shapes[0] == pytest.approx(shapes[1], abs=0.02)


def test_a_part_millions_of_voxels_away_keeps_its_layout():
    shift = np.array([(2**23 + 1024) * 0.4, 0, 0])
    both = Pyramid(
        np.r_[XYZ, XYZ, XYZ + shift],
        np.zeros((3 * len(XYZ), 0), np.float32),
        np.r_[ASKED, 2 * len(XYZ) + ASKED],
        0.4,
        5,
        View(),
    )
    near, far = np.split(voxel_graph(both, 1)[1].position[asked_nodes(both)], 2)
    assert far - far[0] == pytest.approx(near - near[0], abs=1e-3)
