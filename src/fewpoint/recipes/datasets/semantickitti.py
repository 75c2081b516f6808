"""SemanticKITTI (Behley et al. 2019): 43,552 sweeps from a car, each read when it is needed."""

from functools import partial
from pathlib import Path

import numpy as np

from fewpoint.core.settings import require
from fewpoint.data.scene import Scene
from fewpoint.io import atomic, read
from fewpoint.recipes.datasets.benchmark import (
    Benchmark,
    Entry,
    Fold,
    check_size,
    class_numbers,
    find,
    require_finite,
)

CLASSES = {  # the ids of each class, starting with the one that a submission uses
    "car": (10, 252), "bicycle": (11,), "motorcycle": (15,), "truck": (18, 258),
    "other-vehicle": (20, 13, 16, 256, 257, 259), "person": (30, 254), "bicyclist": (31, 253),
    "motorcyclist": (32, 255), "road": (40, 60), "parking": (44,), "sidewalk": (48,), "other-ground": (49,),
    "building": (50,), "fence": (51,), "vegetation": (70,), "trunk": (71,), "terrain": (72,), "pole": (80,),
    "traffic-sign": (81,),
}  # fmt: skip
_SEQUENCES = {"train": (*range(8), 9, 10), "val": (8,), "test": tuple(range(11, 22))}
_SWEEPS = {"train": 19_130, "val": 4_071, "test": 20_351}
_LAYOUT = "sequences/NN/velodyne/*.bin and sequences/NN/labels/*.label"


def open_semantickitti(root: Path, split: str) -> Benchmark:
    """`split` is "val", for sequence 08, or "test"."""
    require(split in ("val", "test"), "split", split, "val or test")
    folders = find(root, "[0-9][0-9]/velodyne")
    fold = Fold("train", _entries(folders, "train"), _entries(folders, split))
    complete = check_size("SemanticKITTI", root, fold, (_SWEEPS["train"], _SWEEPS[split]), _LAYOUT)
    return Benchmark(
        classes=tuple(CLASSES),
        folds=[fold],
        complete=complete,
        write=_write,
        absent=0,
        hidden_truth=split == "test",
    )


def _entries(folders: list[Path], split: str) -> list[Entry]:
    return [
        Entry(f"{folder.parent.name}/{path.stem}", partial(_load, path))
        for folder in folders
        if int(folder.parent.name) in _SEQUENCES[split]
        for path in sorted(folder.glob("[!.]*.bin"))
        if split == "test" or (folder.parent / "labels" / f"{path.stem}.label").exists()
    ]


def _load(path: Path) -> Scene:
    cloud = read(path)
    require_finite(path, cloud.xyz)
    none = np.zeros(len(cloud), np.int64)
    target = class_numbers(cloud.fields.get("classification", none), CLASSES)
    ids = cloud.fields.get("instance", none).astype(np.int64)  # these count within a class
    instance = np.where((ids > 0) & (target >= 0), ids * len(CLASSES) + target, 0)
    return Scene(cloud.xyz, cloud.fields["intensity"][:, None], target, instance)


def _write(folder: Path, entry: Entry, classes: np.ndarray, objects: np.ndarray | None) -> None:
    sequence, sweep = entry.name.split("/")
    with atomic(folder / "sequences" / sequence / "predictions" / f"{sweep}.label") as temporary:
        temporary.write_bytes(np.array([ids[0] for ids in CLASSES.values()], "<u4")[classes].tobytes())
