"""KITTI sweeps: float32 x, y, z and intensity in a `.bin`, with SemanticKITTI's `.label` beside it.

The format has no place for our other results, so they go in files of their own in the same style.
"""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from fewpoint.core.cloud import Cloud
from fewpoint.core.errors import FewpointError
from fewpoint.io.formats.counts import are_implausible
from fewpoint.io.saving import atomic
from fewpoint.io.source import CHUNK, Loaded, Source

_POINT_BYTES = 16
_LABEL_FILES = {
    ".label": ("classification", "instance"),
    ".original": ("original_class", "original_instance"),
}
_HELD = ("intensity", "confidence", *_LABEL_FILES[".label"], *_LABEL_FILES[".original"])
_FARTHEST = 1e7  # float32 steps by a metre out there, so larger values are some other kind of data
_MOST_ROUNDING = 1e-5


def companions(path: Path) -> list[Path]:
    return [path.with_suffix(suffix) for suffix in (".label", ".original", ".confidence")]


def companions_read(path: Path) -> list[Path]:
    beside = companions(path)
    in_dataset = path.absolute().parent.parent / "labels" / beside[0].name
    if not beside[0].is_file() and path.absolute().parent.name == "velodyne":
        beside[0] = in_dataset
    return [file for file in beside if file.is_file()]


def read(path: Path) -> Source:
    size = path.stat().st_size
    points = np.fromfile(path, "<f4", size // _POINT_BYTES * 4).reshape(-1, 4)
    implausible = are_implausible(points[:, :3], _FARTHEST)
    with np.errstate(invalid="ignore"):
        # With three or five values a point, as in nuScenes, coordinates land among the intensities.
        implausible[:, 0] |= points[:, 3] < 0
    if size % _POINT_BYTES or implausible.mean() > 0.005:
        raise FewpointError(
            f"{path} is cut short, or is not a KITTI sweep of four float32 values per point. "
            "If it is CloudCompare's own .bin, save it as LAS or PLY."
        )
    columns = dict(zip(("x", "y", "z", "intensity"), points.T, strict=True))
    for file in companions_read(path):
        if file.stat().st_size != 4 * len(points):
            raise FewpointError(
                f"{file} holds {file.stat().st_size // 4:,} values, but {path} has {len(points):,} points. "
                "Replace it with the one that belongs to this sweep."
            )
        if file.suffix == ".confidence":
            columns["confidence"] = np.fromfile(file, "<f4")
        else:
            halves = np.fromfile(file, "<u2").reshape(-1, 2).T
            columns.update(zip(_LABEL_FILES[file.suffix], halves, strict=True))
    if "original_instance" in columns and not columns["original_instance"].any():
        del columns["original_instance"]  # only the classes were replaced
    return Loaded.from_columns(path.name, columns.items())


def check(path: Path, source: Source) -> None:
    for chunk in source.chunks(source.field_names, CHUNK):
        lost = [name for name, values in chunk.fields.items() if name not in _HELD and values.any()]
        if (np.abs(chunk.xyz.astype(np.float32) - chunk.xyz) > _MOST_ROUNDING).any():
            lost.append("the last digits of its coordinates")
        if "intensity" in chunk.fields and (chunk.fields["intensity"] < 0).any():
            lost.append("negative intensities")
        if lost:
            raise FewpointError(
                f"Cannot write {path}: a KITTI sweep has no room for what {source.name} holds "
                f"({', '.join(lost)}). Write .laz or .ply instead."
            )


def write(path: Path, source: Source, chunks: Iterator[Cloud]) -> None:
    with ExitStack() as stack:
        files = {}
        for chunk in chunks:
            for suffix, values in _parts(path, chunk).items():
                if suffix not in files:
                    temporary = stack.enter_context(atomic(path.with_suffix(suffix)))
                    files[suffix] = stack.enter_context(temporary.open("wb"))
                files[suffix].write(values.tobytes())
        for file in files.values():
            file.flush()  # a full disk must show before any of the files is put in place
    for stale in companions(path)[1:]:  # left by an earlier run; a .label may be the user's own
        if stale.suffix not in files:
            stale.unlink(missing_ok=True)


def _parts(path: Path, chunk: Cloud) -> dict[str, np.ndarray]:
    """The contents of each file, by suffix."""
    zeros = np.zeros(len(chunk), np.uint16)
    parts = {path.suffix: np.column_stack([chunk.xyz, chunk.fields.get("intensity", zeros)]).astype("<f4")}
    for suffix, names in _LABEL_FILES.items():
        if any(name in chunk.fields for name in names):
            halves = np.column_stack([chunk.fields.get(name, zeros) for name in names])
            if (
                halves.dtype.kind not in "uif"
                or not ((halves >= 0) & (halves < 2**16) & (halves % 1 == 0)).all()
            ):
                raise FewpointError(
                    f"Cannot write {path}: KITTI classes and object ids are whole numbers up to 65,535. "
                    "Write .laz or .ply instead."
                )
            parts[suffix] = halves.astype("<u2")
    if "confidence" in chunk.fields:
        parts[".confidence"] = chunk.fields["confidence"].astype("<f4")
    return parts
