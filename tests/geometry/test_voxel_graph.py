import numpy as np
import pytest

from fewpoint.geometry.features import Pyramid
from fewpoint.geometry.grid import View
from fewpoint.geometry.voxel_graph import STRETCH, asked_nodes, voxel_graph
from fewpoint.simulation import simulate_scan

XYZ = simulate_scan(seed=2, size=20, density=6).xyz + 1e-4
ASKED = np.arange(0, len(XYZ), 7)


def pyramid(view=View()):  # noqa: B008
    return Pyramid(XYZ, np.zeros((len(XYZ), 0), np.float32), ASKED, 0.4, 5, view)


def test_nodes_and_their_links_equal_those_found_by_brute_force():
    built, below = pyramid(), None
    for level, nodes in enumerate(voxel_graph(built, 3), 1):
        position = built.position / 2**level
        cells, of = np.unique(np.floor(position), axis=0, return_inverse=True)
        centroids = np.array([position[of == cell].mean(0) for cell in range(len(cells))])
        assert nodes.position == pytest.approx(centroids * [1, 1, STRETCH], abs=1e-4)
        for cell, row in enumerate(nodes.neighbours):
            assert row[0] == cell
            assert set(row) == set(np.flatnonzero(np.abs(cells - cells[cell]).max(1) <= 1))
        if below is None:
            assert np.array_equal(asked_nodes(built), of[ASKED])
        else:
            assert np.array_equal(nodes.parent[below], of)
            assert all(set(row) == set(below[of == cell]) for cell, row in enumerate(nodes.children))
        below = of


def test_shapes_are_the_same_after_a_quarter_turn():
    first, second = pyramid(), pyramid(View(np.pi / 2))
    shapes = [voxel_graph(each, 1)[0].shape[asked_nodes(each)] for each in (first, second)]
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
    near, far = np.split(voxel_graph(both, 1)[0].position[asked_nodes(both)], 2)
    assert far - far[0] == pytest.approx(near - near[0], abs=1e-3)
