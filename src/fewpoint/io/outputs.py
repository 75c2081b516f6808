"""Naming outputs, and the one rule for what they may replace, which is applied before any work is done."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Literal

from fewpoint.core.errors import FewpointError
from fewpoint.io import formats, gis, provenance
from fewpoint.io.scan import Scan, without_copc

Kind = Scan | Literal["table", "layer", "raster", "report", "model", "other"]
"""What an output holds. A scan stands for that scan with its prediction."""

_TABLE = (".csv", ".txt", "")
_SUFFIXES = {
    "table": ("CSV", _TABLE),
    "layer": ("CSV, GeoPackage, GeoJSON or a shapefile", (*_TABLE, *gis.DRIVERS)),
    "raster": ("GeoTIFF", (".tif", ".tiff")),
    "report": ("HTML", (".html", ".htm", "")),
}
_OTHER_DATA = (".geojson", ".json", ".tsv", ".label", ".gpkg", ".shp", ".tif", ".html")  # besides scans


def check_output(
    path: str | os.PathLike | None, inputs: Iterable[Path | None], kind: Kind, *, overwrite: bool = False
) -> None:
    """`check_outputs` for a run that has one."""
    check_outputs([(path, kind)], inputs, overwrite=overwrite)


def check_outputs(
    outputs: Iterable[tuple[str | os.PathLike | None, Kind]],
    inputs: Iterable[Path | None],
    *,
    overwrite: bool = False,
) -> None:
    """Refuse outputs that could not be written, or that would replace anything but our own unedited output.

    Args:
        outputs: Each of a run's outputs and what it holds, with None for one that was not asked for.
        inputs: The other files that the run reads, with None for points that are in memory.
        overwrite: Whether to allow replacing any file that is not an input.
    """
    wanted = [(Path(path), kind) for path, kind in outputs if path is not None]
    scans = [kind.path for _, kind in wanted if isinstance(kind, Scan)]
    check_places([path for path, _ in wanted], [*inputs, *scans])
    for path, kind in wanted:
        _check_extension(path, kind)
        if not overwrite and (foreign := provenance.foreign_file(path)):
            was_ours = provenance.receipt_of(foreign).contents
            cause = (
                "has changed since fewpoint wrote it" if was_ours else "is not on record as fewpoint's output"
            )
            raise not_replaced(foreign, cause)
        _check_closed(path)


def check_places(outputs: Sequence[Path], inputs: Iterable[Path | None]) -> None:
    """Refuse outputs that are inputs or each other, or where no file can be. It takes linear time."""
    read = {_identity(file) for each in filter(None, inputs) for file in formats.files_read(each)}
    seen: set[str] = set()
    for path in outputs:
        for file in formats.files_written(path):
            if _identity(file) in read:
                raise FewpointError(f"The output {file} is also an input. Choose another name or folder.")
            if (place := os.path.normcase(os.path.realpath(file))) in seen:
                raise FewpointError(f"Two of the outputs are one file, {file}. Rename one.")
            seen.add(place)
        folder = next(parent for parent in path.absolute().parents if os.path.exists(parent))  # noqa: PTH110
        if os.path.isdir(path):  # noqa: PTH112
            raise FewpointError(f"The output {path} is a folder. Give the name of a file.")
        if os.path.exists(path) and not path.is_file():  # noqa: PTH110
            raise FewpointError(f"The output {path} is a device. Give the name of a file.")
        if not folder.is_dir():
            raise FewpointError(
                f"Cannot write {path}: {folder} is a file, not a folder. Choose another place."
            )
        if not os.access(folder, os.W_OK | os.X_OK):
            raise FewpointError(
                f"Cannot write {path}: no permission to write in {folder}. Choose another place."
            )


def not_replaced(path: Path, cause: str) -> FewpointError:
    return FewpointError(
        f"{path} {cause}, so it is not replaced. Move it or choose another output; or, to lose it, add "
        "--overwrite (in Python, overwrite=True)."
    )


def _identity(file: Path) -> object:
    """What all the names of one file share. Some network disks give every file the number 0."""
    status = file.stat() if os.path.exists(file) else None  # noqa: PTH110
    return (status.st_dev, status.st_ino) if status and status.st_ino else os.path.realpath(file)


def _check_extension(path: Path, kind: Kind) -> None:
    suffix = path.suffix.lower()
    if isinstance(kind, Scan):
        kind.check_result(path)
    elif kind in _SUFFIXES and suffix not in _SUFFIXES[kind][1]:
        forms, (usual, *_) = _SUFFIXES[kind]
        raise FewpointError(
            f"Cannot write {path}: a {kind} is written as {forms}, not as {suffix or 'a bare name'}. "
            f"Name it {path.with_suffix(usual)}."
        )
    elif kind == "raster" or (kind == "layer" and gis.is_layer(path)):
        gis.require_libraries(path)
    elif kind == "model" and suffix != ".bin" and (formats.is_scan(path) or suffix in _OTHER_DATA):
        raise FewpointError(
            f"{path} would pass for a scan or labels, not a model. Give the model another name, such as "
            f"{path.stem}.model. A classified scan is what fewpoint segment -o writes."
        )


def _check_closed(path: Path) -> None:
    """Windows cannot replace a file that is open. Giving it its own name finds out, and changes nothing."""
    for file in filter(os.path.isfile, formats.files_written(path)):
        try:
            file.rename(file)
        except PermissionError as error:
            raise FewpointError(
                f"Cannot replace {file}: it is open in another program, or protected. Close it, or choose "
                "another output."
            ) from error


def is_model(path: Path) -> bool:
    """A model has no extension of its own, so go by its start: the length of its JSON, and then that."""
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):  # noqa: PTH113
        return False
    with path.open("rb") as file:
        return file.read(10)[4:] == b'\0\0\0\0{"'


def output_paths(paths: Sequence[str | os.PathLike], folder: str | os.PathLike) -> list[Path]:
    """A place in `folder` for each scan's result, under the scan's name.

    Scans that share a name are told apart by their folders: `a/scan.laz` gives `a-scan.laz`.
    """
    scans = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100
    plain = [without_copc(scan if formats.is_writable(scan) else scan.with_suffix(".laz")) for scan in scans]
    names = [path.name for path in plain]
    shared = Counter(name.casefold() for name in names)
    taken = {name for name, count in shared.items() if count == 1}
    for i, name in enumerate(list(names)):
        if shared[name.casefold()] == 1:
            continue
        namesakes = [path.parent for path in plain if path.stem.casefold() == plain[i].stem.casefold()]
        folders = scans[i].parent.parts[max(1, _shared_depth(namesakes)) :]
        names[i], number = "-".join([*folders, name]), 1
        while names[i].casefold() in taken:
            number += 1
            names[i] = "-".join([*folders, f"{Path(name).stem}-{number}{Path(name).suffix}"])
        taken.add(names[i].casefold())
    return [Path(folder) / name for name in names]


def _shared_depth(folders: Sequence[Path]) -> int:
    """How many leading parts these paths have in common."""
    levels = zip(*(folder.parts for folder in folders), strict=False)
    return sum(1 for _ in takewhile(lambda names: len(set(names)) == 1, levels))
