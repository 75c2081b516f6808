import numpy as np

from fewpoint.data.plan import Plan
from fewpoint.instances.connected import connected_objects

PLAN = Plan(classes={2: "ground", 5: "tree", 6: "building"}, spacing=1, voxel=1, levels=7)


def sheet(left, right, height):
    x, y = np.mgrid[left:right, :20].reshape(2, -1)
    return np.stack([x, y, np.full(len(x), height)], 1).astype(float)


def test_connected_pieces_take_in_their_walls_and_leave_specks_out():
    wall = np.stack([np.zeros(20), np.arange(20), np.zeros(20)], 1)
    parts = [
        sheet(0, 20, 8),
        wall,
        sheet(25, 45, 8),
        sheet(45, 60, 8),
        sheet(0, 60, -1),
        np.array([[90.0, 0, 0]]),
    ]
    sizes = [len(part) for part in parts]
    ids = connected_objects(
        np.concatenate(parts), np.repeat([2, 2, 2, 1, 0, 2], sizes), np.array([0, 1, 1], bool), PLAN
    )
    np.testing.assert_array_equal(ids, np.repeat([2, 2, 3, 1, 0, 0], sizes))
