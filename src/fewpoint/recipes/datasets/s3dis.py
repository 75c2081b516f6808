"""S3DIS (Armeni et al. 2016): 272 rooms in six areas, with one text file for each object."""

import logging
import re
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fewpoint.core.errors import FewpointError
from fewpoint.core.settings import require
from fewpoint.data.scene import Scene
from fewpoint.io import atomic
from fewpoint.recipes.datasets.benchmark import (
    Benchmark,
    Entry,
    Fold,
    cached,
    check_size,
    find,
    require_finite,
)
from fewpoint.recipes.datasets.rows import read_rows, undamaged

log = logging.getLogger(__name__)

CLASSES = (
    "ceiling", "floor", "wall", "beam", "column", "window", "door",
    "table", "chair", "sofa", "bookcase", "board", "clutter",
)  # fmt: skip
_NUMBERS = {name: number for number, name in enumerate(CLASSES)} | {"stairs": CLASSES.index("clutter")}
_ROOMS = {1: 44, 2: 40, 3: 23, 4: 49, 5: 68, 6: 48}
_LAYOUT = "Area_N/<room>/Annotations/<class>_<n>.txt"


def open_s3dis(root: Path, split: str, cache: Path) -> Benchmark:
    """`split` is the area to test on, as in "area5", or "6-fold" for each in turn."""
    splits = {f"area{area}": [area] for area in _ROOMS} | {"6-fold": list(_ROOMS)}
    require(split in splits, "split", split, "area1 to area6, or 6-fold")
    rooms: dict[int, list[Entry]] = {area: [] for area in _ROOMS}
    for folder in find(root, "Area_[1-6]/*/Annotations"):
        name = "/".join(folder.parts[-3:-1])
        rooms[int(name[5])].append(Entry(name, partial(_load, folder, name, cache)))

    folds, complete = [], True
    for area in [area for area in splits[split] if rooms[area]] or splits[split]:
        fold = Fold(
            f"area{area}", [room for other in rooms if other != area for room in rooms[other]], rooms[area]
        )
        complete &= check_size(
            "S3DIS", root, fold, (sum(_ROOMS.values()) - _ROOMS[area], _ROOMS[area]), _LAYOUT
        )
        folds.append(fold)
    return Benchmark(classes=CLASSES, folds=folds, complete=complete, write=_write)


def _load(folder: Path, name: str, cache: Path) -> Scene:
    files = sorted(folder.glob("[!.]*.txt"))
    return cached(cache, name, files, partial(_parse, folder, files))


def _parse(folder: Path, files: list[Path]) -> Scene:
    objects, classes = [np.zeros((0, 6))], [0]
    for path in files:
        original = path.with_stem(re.sub(r" \(\d+\)$", "", path.stem))
        if original != path and original in files:
            log.info(f"{path}: skipped, as it repeats {original.name}.")
            continue
        name = path.stem.split("_")[0]
        if name not in _NUMBERS:
            raise FewpointError(f"{path}: '{name}' is not a class of S3DIS. Remove or rename the file.")
        objects.append(undamaged(read_rows(path, 6)))
        classes.append(_NUMBERS[name])
    rows, sizes = np.concatenate(objects), [len(points) for points in objects]
    require_finite(folder, rows)
    return Scene(
        rows[:, :3], rows[:, 3:] / 255, np.repeat(classes, sizes), np.repeat(range(len(sizes)), sizes)
    )


def _write(folder: Path, entry: Entry, classes: np.ndarray, objects: np.ndarray | None) -> None:
    arrays: dict[str, Any] = {"xyz": entry.load().xyz, "classification": classes.astype(np.uint8)}
    if objects is not None:
        arrays["instance"] = objects.astype(np.uint32)
    with atomic(folder / f"{entry.name}.npz") as temporary, temporary.open("wb") as file:
        np.savez(file, **arrays)
