"""ShapeNet-Part (Yi et al. 2016): 16 categories of shape, with 50 parts in all."""

import json
from dataclasses import replace
from functools import partial
from itertools import accumulate
from pathlib import Path

import numpy as np

from fewpoint.core.errors import FewpointError
from fewpoint.core.settings import require
from fewpoint.data.scene import Scene
from fewpoint.geometry.graphs import components
from fewpoint.recipes.datasets.benchmark import (
    Benchmark,
    Entry,
    Fold,
    cached,
    check_size,
    find,
    require_finite,
    write_numbers,
)
from fewpoint.recipes.datasets.rows import read_rows, read_text, undamaged

_COUNTS = {
    "airplane": 4, "bag": 2, "cap": 2, "car": 4, "chair": 4, "earphone": 3, "guitar": 3, "knife": 2,
    "lamp": 4, "laptop": 2, "motorbike": 6, "mug": 2, "pistol": 3, "rocket": 3, "skateboard": 3, "table": 3,
}  # fmt: skip
PARTS = {
    name: range(stop - _COUNTS[name], stop)
    for name, stop in zip(_COUNTS, accumulate(_COUNTS.values()), strict=True)
}
CLASSES = tuple(f"{name} {part}" for name, count in _COUNTS.items() for part in range(1, count + 1))
_SHAPES = {"train": 12_137, "val": 1_870, "test": 2_874}
_LAYOUT = "synsetoffset2category.txt, train_test_split/ and a folder for each category"
_LEAST_IN_CLUSTER = 5


def open_shapenet(root: Path, split: str, cache: Path) -> Benchmark:
    """`split` "test" trains on the train and val lists, as is usual; "val" trains on the first alone."""
    require(split in ("val", "test"), "split", split, "val or test")
    index = next(iter(find(root, "synsetoffset2category.txt")), None)
    if index is None:
        raise FewpointError(f"{root} is not ShapeNet-Part. Give the folder that has {_LAYOUT}.")
    pairs = (line.split() for line in read_text(index).splitlines())
    categories = {pair[-1]: pair[0].lower() for pair in pairs if pair}
    lists = ["train", "val"] if split == "test" else ["train"]
    train = [entry for name in lists for entry in _entries(index, name, categories, cache)]
    fold = Fold(split, train, _entries(index, split, categories, cache))
    complete = check_size(
        "ShapeNet-Part", root, fold, (sum(map(_SHAPES.__getitem__, lists)), _SHAPES[split]), _LAYOUT
    )
    return Benchmark(classes=CLASSES, folds=[fold], complete=complete, write=_write)


def _entries(index: Path, split: str, categories: dict[str, str], cache: Path) -> list[Entry]:
    path = index.parent / f"train_test_split/shuffled_{split}_file_list.json"
    try:
        shapes = sorted({(Path(item).parts[-2], Path(item).name) for item in json.loads(read_text(path))})
    except (ValueError, TypeError, IndexError) as error:
        raise FewpointError(f"{path} is not a JSON list of shapes ({error}). Download it again.") from error
    entries = []
    for synset, shape in shapes:
        folder, category, name = index.parent / synset, categories.get(synset, ""), f"{synset}/{shape}"
        if category not in PARTS:
            raise FewpointError(f"{index} gives no known category for {synset}. Download it again.")
        files = [folder / f"{shape}.txt"]
        if not files[0].exists():
            files = [folder / f"points/{shape}.pts", folder / f"points_label/{shape}.seg"]
        if all(file.exists() for file in files):
            entries.append(
                Entry(name, partial(_load, files, name, category, cache), category, PARTS[category])
            )
    return entries


def _load(files: list[Path], name: str, category: str, cache: Path) -> Scene:
    scene = cached(cache, name, files, partial(_parse, files, category))
    one_hot = np.array([other == category for other in PARTS], np.float32)
    return replace(scene, channels=np.broadcast_to(one_hot, (len(scene.xyz), len(PARTS))))


def _parse(files: list[Path], category: str) -> Scene:
    parts = PARTS[category]
    if len(files) == 1:
        rows = undamaged(read_rows(files[0], 7))
    else:
        xyz, labels = read_rows(files[0], 3), read_rows(files[1], 1)
        if len(xyz) != len(labels):
            raise FewpointError(
                f"{files[1]} has {len(labels):,} labels for {len(xyz):,} points. Download it again."
            )
        rows = undamaged(np.hstack([xyz, labels - 1 + parts.start]))
    require_finite(files[0], rows)
    if not np.isin(rows[:, -1], parts).all():
        raise FewpointError(f"{files[-1]} has a part that a {category} does not have. Download it again.")
    xyz, target = rows[:, :3] - rows[:, :3].mean(0), rows[:, -1].astype(np.int64)
    xyz /= np.linalg.norm(xyz, axis=1).max() or 1
    return Scene(xyz, np.zeros((len(xyz), 0)), target, part_instances(xyz, target))


def part_instances(xyz: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Object ids from 1, by DBSCAN within each part. A point that is not dense joins the nearest that is."""
    from scipy.spatial import KDTree

    radius = 3 * np.median(
        KDTree(xyz).query(xyz, [min(5, len(xyz))])[0]
    )  # the first found is the point itself
    ids = np.zeros(len(xyz), np.int64)
    for part in np.unique(target):
        members = np.flatnonzero(target == part)
        points = xyz[members]
        dense = points[
            KDTree(points).query_ball_point(points, radius, return_length=True) >= _LEAST_IN_CLUSTER
        ]
        tree = KDTree(dense if len(dense) else points[:1])
        clusters = components(tree.n, tree.query_pairs(radius, output_type="ndarray"))
        ids[members] = ids.max() + 1 + clusters[tree.query(points)[1]]
    return ids


def _write(folder: Path, entry: Entry, classes: np.ndarray, objects: np.ndarray | None) -> None:
    write_numbers(folder / f"{entry.name}.txt", classes)
