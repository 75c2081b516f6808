"""One module per file format, chosen by extension and imported when it is needed.

Each has `read(path) -> Source`. One that can be written also has `write(path, source, chunks)`, which
writes `chunks` atomically, and `check(path, source)`, which refuses a source that it would not keep whole.
"""

from collections.abc import Iterator, Mapping
from importlib import import_module
from pathlib import Path
from types import ModuleType

from fewpoint.core.cloud import Cloud
from fewpoint.core.errors import FewpointError
from fewpoint.io.formats import kitti
from fewpoint.io.source import Source

LAS_SUFFIXES = (".las", ".laz")
TEXT_SUFFIXES = (".xyz", ".txt", ".csv", ".asc", ".pts")
_MODULES = {
    **dict.fromkeys(LAS_SUFFIXES, "las"),
    ".ply": "ply",
    ".pcd": "pcd",
    ".e57": "e57",
    ".ptx": "ptx",
    **dict.fromkeys(TEXT_SUFFIXES, "text"),
    ".bin": "kitti",
    ".npy": "npy",
    ".npz": "npy",
}


def is_scan(path: Path) -> bool:
    return path.suffix.lower() in _MODULES


def is_writable(path: Path) -> bool:
    return is_scan(path) and path.suffix.lower() not in (".e57", ".ptx")


def files_read(path: Path) -> list[Path]:
    """`path` and the files that are read with it."""
    if path.suffix.lower() == ".shp":
        return [path, *filter(Path.is_file, files_written(path)[1:])]
    return [path, *kitti.companions_read(path)] if path.suffix.lower() == ".bin" else [path]


def files_written(path: Path) -> list[Path]:
    """`path` and the files that are written with it."""
    if path.suffix.lower() == ".shp":
        return [path, *map(path.with_suffix, (".shx", ".dbf", ".prj", ".cpg"))]
    return [path, *kitti.companions(path)] if path.suffix.lower() == ".bin" else [path]


def read(path: Path) -> Source:
    try:
        if path.is_dir():
            raise FewpointError(f"{path} is a folder. Give one scan in it.")
        size = path.stat().st_size
        if not is_scan(path):
            raise FewpointError(
                f"{path} is not a kind of scan that fewpoint reads. Convert it to one of {' '.join(_MODULES)}"
            )
        if size == 0:
            raise FewpointError(f"{path} is empty. Copy or export it again.")
        return _module(path).read(path)
    except OSError as error:
        raise FewpointError(f"Cannot read {path}: {error.strerror or error}. Check the path.") from error


def check_writable(path: Path, source: Source) -> None:
    if not is_writable(path):
        endings = " ".join(suffix for suffix in _MODULES if is_writable(Path(f"scan{suffix}")))
        raise FewpointError(f"Cannot write {path}: the name of a scan must end in one of {endings}")
    _module(path).check(path, source)


def write(
    path: Path, source: Source, chunks: Iterator[Cloud], classes: Mapping[int, str] | None = None
) -> None:
    """Only LAS has a place for the names of `classes`."""
    check_writable(path, source)
    names = [classes] if path.suffix.lower() in LAS_SUFFIXES else []
    _module(path).write(path, source, chunks, *names)


def _module(path: Path) -> ModuleType:
    return import_module(f"{__name__}.{_MODULES[path.suffix.lower()]}")
