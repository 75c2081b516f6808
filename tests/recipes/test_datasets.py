import logging
import zipfile
from collections import Counter

import numpy as np
import pytest
import torch
from recipes import downloads
from sklearn.cluster import DBSCAN
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import NearestNeighbors

from fewpoint.core.errors import FewpointError
from fewpoint.recipes.datasets import s3dis
from fewpoint.recipes.datasets.rows import read_rows
from fewpoint.recipes.datasets.s3dis import open_s3dis
from fewpoint.recipes.datasets.scannet import open_scannet, read_label_file
from fewpoint.recipes.datasets.semantickitti import open_semantickitti
from fewpoint.recipes.datasets.shapenet import PARTS, open_shapenet, part_instances


def names(entries):
    return [entry.name for entry in entries]


def class_counts(benchmark, scene):
    return Counter(benchmark.classes[number] if number >= 0 else None for number in scene.target)


def test_s3dis_drops_damaged_lines_and_the_repeated_wall_and_says_so(download, tmp_path, caplog):
    caplog.set_level(logging.INFO)
    benchmark = open_s3dis(download / "s3dis", "area5", tmp_path)
    (fold,) = benchmark.folds
    assert names(fold.train) == ["Area_1/office_1", "Area_1/office_2", "Area_2/WC_1"]
    scene = fold.test[0].load()
    assert class_counts(benchmark, scene) == {"floor": 399, "wall": 400, "chair": 799}
    assert np.bincount(scene.instance).tolist() == [0, 399, 400, 399, 400]
    wall = np.hstack([scene.xyz, scene.channels * 255])[-400:]
    assert wall == pytest.approx(downloads.room(3)["wall_1"], abs=1e-3, rel=1e-3)
    for words in ["floor_1.txt: dropped 1", "line 7", "line 9", "repeats wall_1.txt", "3 of 204", "1 of 68"]:
        assert words in caplog.text
    assert class_counts(benchmark, fold.train[2].load())["clutter"] == 1


def test_six_fold_tests_on_each_area_after_training_on_the_others(download, tmp_path):
    folds = open_s3dis(download / "s3dis", "6-fold", tmp_path).folds
    assert [(f.name, len(f.train), len(f.test)) for f in folds] == [
        ("area1", 2, 2),
        ("area2", 3, 1),
        ("area5", 3, 1),
    ]
    assert not any(set(names(fold.train)) & set(names(fold.test)) for fold in folds)


def test_a_room_is_parsed_again_only_if_it_or_its_cache_changes(tmp_path, monkeypatch):
    downloads.s3dis(tmp_path / "data")
    entry, reads = open_s3dis(tmp_path / "data", "area5", tmp_path / "cache").folds[0].train[0], []
    monkeypatch.setattr(s3dis, "read_rows", lambda *arguments: reads.append(1) or read_rows(*arguments))
    assert np.array_equal(entry.load().xyz, entry.load().xyz)
    assert len(reads) == 4
    next((tmp_path / "cache").rglob("*.npy")).write_bytes(b"\x93NUMPY")
    assert len(entry.load().xyz) == 1600
    next((tmp_path / "data").glob("*/Area_1/office_1/*/wall_1.txt")).write_text("1 2 3 4 5 6\n")
    assert len(entry.load().xyz) == 1201


@pytest.mark.parametrize(
    "flaw", [b"4\x105 6", b"4\x1c5 6", b"4 5\x1a0 6", b"4 5", b"4 5 6 7", b"4 5 \xff", b"4 - 6", b"4 nan 6"]
)
@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
def test_a_damaged_line_is_the_only_one_lost(tmp_path, flaw, ending):
    (tmp_path / "rows").write_bytes(ending.join([b"1 2 3 ", flaw, b"", b"-7e-1\t.8 9."]))
    np.testing.assert_equal(read_rows(tmp_path / "rows", 3), [[1, 2, 3], [np.nan] * 3, [-0.7, 0.8, 9]])


def test_a_file_of_something_else_is_refused(tmp_path):
    (tmp_path / "rows").write_text("1 2\n3 4\n")
    with pytest.raises(FewpointError, match="rows: most lines do not hold 6"):
        read_rows(tmp_path / "rows", 6)


def test_scannet_maps_nyu40_ids_and_reads_objects(download, tmp_path):
    benchmark = open_scannet(download / "scannet", "val", tmp_path)
    (fold,) = benchmark.folds
    assert (names(fold.train), names(fold.test)) == (["scene0000_00", "scene0001_00"], ["scene0011_00"])
    scene = fold.test[0].load()
    assert class_counts(benchmark, scene) == {None: 3, "floor": 397, "wall": 400, "otherfurniture": 800}
    assert np.array_equal(scene.instance, np.repeat([1, 2, 3, 4], 400))
    assert scene.channels[:400] * 255 == pytest.approx(downloads.room(11)["floor_1"][:, 3:], abs=0.2)


@pytest.mark.parametrize("ending", ["_vh_clean_2.ply", "_vh_clean_2.labels.ply", ".aggregation.json"])
def test_a_scannet_file_cut_short_is_named(tmp_path, ending):
    downloads.scannet(tmp_path)
    path = tmp_path / f"scans/scene0011_00/scene0011_00{ending}"
    path.write_bytes(path.read_bytes()[:-50])
    with pytest.raises(FewpointError, match=path.name):
        open_scannet(tmp_path, "val", tmp_path / "cache").folds[0].test[0].load()


@pytest.mark.parametrize("kind", [np.array, list, torch.tensor, lambda points: list(np.int32(points))])
def test_points20_is_read_as_numpy_1_wrote_it(tmp_path, kind):
    torch.save({"scene0000_00": kind([5, 9])}, tmp_path / "new")
    with zipfile.ZipFile(tmp_path / "new") as new, zipfile.ZipFile(tmp_path / "old", "w") as old:
        for name in new.namelist():
            old.writestr(name, new.read(name).replace(b"numpy._core", b"numpy.core"))
    for name in ("new", "old"):
        assert read_label_file(tmp_path / name)["scene0000_00"].tolist() == [5, 9]


def test_a_label_file_cannot_run_code(tmp_path):
    class Opens:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    torch.save({"scene0000_00": Opens()}, tmp_path / "points20")
    with pytest.raises(FewpointError, match="not a plain mapping"):
        read_label_file(tmp_path / "points20")
    assert not (tmp_path / "ran").exists()


def test_semantickitti_follows_the_official_split_and_class_map(download):
    benchmark = open_semantickitti(download / "semantickitti", "val")
    (fold,) = benchmark.folds
    assert (names(fold.train), names(fold.test)) == (["00/000000", "00/000001", "09/000000"], ["08/000000"])
    scene = fold.test[0].load()
    assert class_counts(benchmark, scene) == {None: 4, "road": 396, "building": 400, "car": 800}
    assert np.unique(scene.instance, return_counts=True)[1].tolist() == [800, 400, 400]


def test_both_shapenet_layouts_give_the_same_shapes(download, tmp_path):
    one, other = (
        open_shapenet(download / n, "test", tmp_path / n).folds[0] for n in ("shapenet", "shapenet-points")
    )
    assert (len(one.train), [entry.category for entry in one.test]) == (4, ["mug", "table"])
    table, same = one.test[1].load(), other.test[1].load()
    np.testing.assert_equal(vars(table), vars(same))
    assert Counter(zip(table.target, table.instance, strict=True)) == {
        (47, 1): 149,
        (48, 2): 150,
        (48, 3): 150,
    }
    assert table.channels[0].tolist() == [0] * 15 + [1]
    assert (PARTS["airplane"], PARTS["motorbike"], PARTS["table"]) == (range(4), range(30, 36), range(47, 50))


def test_part_instances_are_dbscans_clusters_with_noise_joined():
    rng = np.random.default_rng(0)
    xyz = rng.normal(size=(600, 3)) + np.repeat(np.eye(3) * 12, 200, axis=0)
    xyz[0] = [30, 0, 0]
    radius = 3 * np.median(NearestNeighbors(n_neighbors=4).fit(xyz).kneighbors()[0][:, 3])
    expected, ids = DBSCAN(radius, min_samples=5).fit_predict(xyz), part_instances(xyz, np.zeros(600, int))
    assert adjusted_rand_score(expected[expected >= 0], ids[expected >= 0]) == 1
    assert (expected[0], ids[0], ids.max()) == (-1, ids[1], 3)
