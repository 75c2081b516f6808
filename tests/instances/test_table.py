import csv

import numpy as np
import pytest

from fewpoint import Cloud, Prediction
from fewpoint.data.plan import Plan
from fewpoint.instances.connected import connected_objects
from fewpoint.products import object_table
from fewpoint.products.object_table import ObjectTable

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


@pytest.mark.parametrize("ground", [2, 64])
def test_the_table_measures_objects_on_a_slope_from_shuffled_chunks(ground, tmp_path, monkeypatch):
    monkeypatch.setattr(object_table, "_MOST_CELLS", 40)
    floor = np.concatenate([sheet(0, 20, 100), sheet(30, 100, 100), sheet(100, 200, 120)])
    xyz = np.concatenate([floor, sheet(20, 30, 107), sheet(150, 154, 123), [[np.nan] * 3]]) + np.array(
        [5e5, 54e5, 0]
    )
    sizes = [len(floor), 200, 80, 1]
    classes, ids = np.repeat(np.uint8([ground, 6, 70, 0]), sizes), np.repeat(np.uint32([0, 1, 2, 0]), sizes)
    classes[len(floor)] = 70
    objects = ObjectTable()
    for rows in np.array_split(np.random.default_rng(0).permutation(len(xyz)), 3):
        objects.add(Cloud(xyz[rows]), Prediction(classes[rows], np.float32(ids[rows] / 4), ids[rows]))
    objects.write(tmp_path / "objects.csv", {6: "building", 70: "=shed"})
    header, roof, shed = csv.reader((tmp_path / "objects.csv").read_text("utf-8-sig").splitlines())
    assert dict(zip(header, roof, strict=True)) == {
        "instance": "1", "class": "6", "name": "building", "points": "200", "x": "500024.5", "y": "5400009.5",
        "z": "107.0", "size_x": "9.0", "size_y": "19.0", "size_z": "0.0", "height": "7.0",
        "confidence": "0.25",
    }  # fmt: skip
    assert float(shed[header.index("height")]) == 3
    assert shed[2].endswith("=shed") and not shed[2].startswith("=")


@pytest.mark.filterwarnings("error")
def test_class_2_is_not_the_ground_where_it_is_split_into_objects():
    xyz = np.concatenate([sheet(0, 40, 0), sheet(15, 20, 3), [[3.4e38] * 3]])
    classes, ids = np.repeat(np.uint8([[1, 2, 0], [0, 1, 0]]), [800, 100, 1], axis=1)
    objects = ObjectTable(object_classes=[2])
    objects.add(Cloud(xyz), Prediction(classes, np.ones(len(xyz)), ids))
    assert [row.height for row in objects.rows()] == [3]
