"""What every data set's reader gives, and the steps that they share."""

import hashlib
import logging
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fewpoint.core.errors import FewpointError
from fewpoint.data.scene import Scene
from fewpoint.io import atomic
from fewpoint.training import distributed

log = logging.getLogger(__name__)

_CACHE_VERSION = 1


@dataclass(frozen=True)
class Entry:
    """A scene that has not been read yet.

    Attributes:
        name: Unique in its data set, and a relative path.
        load: Reads it, with all its labels. Its arrays may be of narrow types, and mapped from disk.
        category: For a shape, its kind.
        parts: For a shape, the classes that it can have.
    """

    name: str
    load: Callable[[], Scene]
    category: str | None = None
    parts: range | None = None


@dataclass(frozen=True)
class Fold:
    """What one network is trained on and tested on."""

    name: str
    train: Sequence[Entry]
    test: Sequence[Entry]


@dataclass(frozen=True, kw_only=True)
class Benchmark:
    """A data set under one of its official splits.

    Attributes:
        classes: The name of each class number.
        folds: Their scores are pooled.
        complete: Whether every scene of the official split was found.
        write: Saves a scene's predicted classes and objects under a folder, in the benchmark's own format.
        absent: The IoU of a class in neither truth nor prediction; NaN leaves it out of the mean.
        hidden_truth: Whether the test labels are withheld, so that the result is a submission.
    """

    classes: tuple[str, ...]
    folds: Sequence[Fold]
    complete: bool
    write: Callable[[Path, Entry, np.ndarray, np.ndarray | None], None]
    absent: float = math.nan
    hidden_truth: bool = False


def find(root: Path, pattern: str) -> list[Path]:
    """The matches of `pattern` in `root` or, as archives unpack into folders, at most two levels down."""
    for depth in range(3):
        if found := sorted(root.glob("*/" * depth + pattern)):
            return found
    return []


def check_size(title: str, root: Path, fold: Fold, official: tuple[int, int], layout: str) -> bool:
    """Whether a fold is as large as the official one. A smaller one is reported, and an empty one refused."""
    found = (len(fold.train), len(fold.test))
    if not all(found):
        raise FewpointError(
            f"{root} holds {found[0]:,} of {title}'s scenes to train on and {found[1]:,} to test on. "
            f"Give the folder of the download, which has {layout}."
        )
    complete = found[0] >= official[0] and found[1] >= official[1]
    if not complete and distributed.rank() == 0:
        log.warning(
            f"{title} is incomplete in {root}: it has {found[0]:,} of {official[0]:,} scenes to train on and "
            f"{found[1]:,} of {official[1]:,} to test on. The scores cannot be compared with published ones."
        )
    return complete


def require_finite(path: Path, xyz: np.ndarray) -> None:
    if not len(xyz) or not np.isfinite(xyz).all():
        raise FewpointError(f"{path} has no points, or points with no position. Download it again.")


def class_numbers(ids: np.ndarray, classes: Mapping[str, Sequence[int]]) -> np.ndarray:
    """The class number of each of a data set's own ids, with -1 for those that are not scored."""
    table = np.full(max(map(max, classes.values())) + 2, -1)
    for number, members in enumerate(classes.values()):
        table[list(members)] = number
    return table.take(ids.astype(np.int64), mode="clip")


def cached(folder: Path, name: str, sources: Sequence[Path], parse: Callable[[], Scene]) -> Scene:
    """The scene that `parse` makes from `sources`, mapped from a file that is made anew if they change."""
    stamps = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in sources]
    path = folder / f"{name}-{hashlib.sha256(repr((_CACHE_VERSION, stamps)).encode()).hexdigest()[:16]}.npy"
    try:
        rows = np.asarray(np.load(path, mmap_mode="r"))
    except (OSError, ValueError, EOFError):
        rows = _pack(parse())
        with atomic(path) as temporary, temporary.open("wb") as file:
            np.save(file, rows)
    instance = rows["instance"] if "instance" in (rows.dtype.names or ()) else None
    return Scene(rows["xyz"], rows["channels"], rows["target"], instance)


def _pack(scene: Scene) -> np.ndarray:
    columns = [("xyz", "f4", (3,)), ("channels", "f2", scene.channels.shape[1:]), ("target", "i2", ())]
    if scene.instance is not None:
        columns.append(("instance", "i4", ()))
    rows = np.zeros(len(scene.xyz), np.dtype(columns, align=True))
    for name, *_ in columns:
        rows[name] = getattr(scene, name)
    return rows


def write_numbers(path: Path, numbers: np.ndarray) -> None:
    """Write one integer a line."""
    with atomic(path) as temporary:
        temporary.write_bytes("".join(f"{number}\n" for number in numbers.tolist()).encode())
