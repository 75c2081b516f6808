"""ScanNetV2 (Dai et al. 2017): 1,613 meshes of rooms, scored on their vertices."""

import json
import pickle
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from fewpoint.core.errors import FewpointError
from fewpoint.core.settings import require
from fewpoint.data.scene import Scene
from fewpoint.io import find_field, open_scan
from fewpoint.recipes.datasets.benchmark import (
    Benchmark,
    Entry,
    Fold,
    cached,
    check_size,
    class_numbers,
    find,
    require_finite,
    write_numbers,
)
from fewpoint.recipes.datasets.rows import read_text

CLASSES = {  # with their NYU40 ids
    "wall": (1,), "floor": (2,), "cabinet": (3,), "bed": (4,), "chair": (5,), "sofa": (6,), "table": (7,),
    "door": (8,), "window": (9,), "bookshelf": (10,), "picture": (11,), "counter": (12,), "desk": (14,),
    "curtain": (16,), "refrigerator": (24,), "shower curtain": (28,), "toilet": (33,), "sink": (34,),
    "bathtub": (36,), "otherfurniture": (39,),
}  # fmt: skip
_SCENES = {"train": 1_201, "val": 312, "test": 100}
_MESH, _LABELS = "_vh_clean_2.ply", "_vh_clean_2.labels.ply"
_OBJECTS = ("_vh_clean_2.0.010000.segs.json", ".aggregation.json")
_LAYOUT = f"scans/<id>/<id>{_MESH} and <id>{_LABELS}, and the test scenes in scans_test/"


def open_scannet(root: Path, split: str, cache: Path) -> Benchmark:
    """`split` is "val" or "test"."""
    require(split in ("val", "test"), "split", split, "val or test")
    meshes = find(root, f"scene*/scene*{_MESH}")
    stems = {mesh.parent.name: mesh.parent / mesh.parent.name for mesh in meshes}
    fold = Fold("train", _entries(root, "train", stems, cache), _entries(root, split, stems, cache))
    complete = check_size("ScanNetV2", root, fold, (_SCENES["train"], _SCENES[split]), _LAYOUT)
    return Benchmark(
        classes=tuple(CLASSES), folds=[fold], complete=complete, write=_write, hidden_truth=split == "test"
    )


def _entries(root: Path, split: str, stems: dict[str, Path], cache: Path) -> list[Entry]:
    lists = find(root, f"scannetv2_{split}.txt")
    if not lists:
        raise FewpointError(f"{root} has no scannetv2_{split}.txt. Copy it there from ScanNet's repository.")
    entries = []
    for name in sorted(set(read_text(lists[0]).split()) & set(stems)):
        endings = (_MESH,) if split == "test" else (_MESH, _LABELS, *_OBJECTS)
        files = [Path(f"{stems[name]}{ending}") for ending in endings]
        files = files if all(file.exists() for file in files) else files[:2]  # objects are optional
        if all(file.exists() for file in files):
            entries.append(Entry(name, partial(cached, cache, name, files, partial(_parse, *files))))
    return entries


def _parse(mesh: Path, labels: Path | None = None, *objects: Path) -> Scene:
    xyz, colour = _vertices(mesh, "red", "green", "blue")
    require_finite(mesh, xyz)
    ids = _vertices(labels, "label")[1][:, 0] if labels else np.zeros(len(xyz))
    instance = _objects(*objects) if objects else None
    for path, values in zip((labels, *objects), (ids, instance), strict=False):
        if values is not None and len(values) != len(xyz):
            raise FewpointError(
                f"{path} is for {len(values):,} vertices, but the mesh has {len(xyz):,}. Download both again."
            )
    return Scene(xyz, colour / 255, class_numbers(ids, CLASSES), instance)


def _vertices(path: Path, *names: str) -> tuple[np.ndarray, np.ndarray]:
    scan = open_scan(path)
    fields = [find_field(scan, name) for name in names]
    cloud = scan.read(fields)
    return cloud.xyz, np.stack([cloud.fields[field] for field in fields], 1)


def _objects(segments: Path, groups: Path) -> np.ndarray:
    try:
        segment = json.loads(read_text(segments))["segIndices"]
        objects = json.loads(read_text(groups))["segGroups"]
        owner = {member: int(group["objectId"]) + 1 for group in objects for member in group["segments"]}
        return np.array([owner.get(member, 0) for member in segment])
    except (ValueError, KeyError, TypeError) as error:
        raise FewpointError(
            f"{segments} or {groups.name} is damaged ({error}). Download both again."
        ) from error


def _write(folder: Path, entry: Entry, classes: np.ndarray, objects: np.ndarray | None) -> None:
    write_numbers(folder / f"{entry.name}.txt", np.array([ids[0] for ids in CLASSES.values()])[classes])


def read_label_file(path: Path) -> dict[str, np.ndarray]:
    """The clicked vertices of each scene, from a torch pickle such as ``points20``. It cannot run code."""
    builders = {"_reconstruct": np.zeros(1).__reduce__()[0], "scalar": np.int64(0).__reduce__()[0]}
    allowed: list[Any] = [
        np.ndarray,
        np.dtype,
        *{type(np.dtype(code)) for code in np.typecodes["AllInteger"]},
    ]
    for name, builder in builders.items():  # as NumPy 1 and 2 call them
        allowed += [(builder, f"numpy.{core}.multiarray.{name}") for core in ("core", "_core")]
    try:
        with torch.serialization.safe_globals(allowed):
            clicks = torch.load(path, "cpu", weights_only=True)
        return {str(name): np.asarray(points).astype(np.int64).ravel() for name, points in clicks.items()}
    except OSError as error:
        raise FewpointError(
            f"Cannot read {path}: {error.strerror or error}. Check the file and its name."
        ) from error
    except (
        pickle.UnpicklingError,
        EOFError,
        RuntimeError,
        AttributeError,
        LookupError,
        TypeError,
        ValueError,
    ) as error:
        raise FewpointError(
            f"{path} is not a plain mapping from scenes to vertex numbers. Give ScanNet's points20 file."
        ) from error
