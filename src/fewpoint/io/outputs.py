"""Choosing and checking the names of outputs, before any work is done."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import takewhile
from pathlib import Path

from fewpoint.core.errors import FewpointError
from fewpoint.io import formats
from fewpoint.io.scan import Scan

_LABEL_SUFFIXES = (".geojson", ".json", ".tsv", ".label")  # besides those that scans have too


def check_outputs(
    result: str | os.PathLike | None, others: Iterable[Path], inputs: Sequence[Path], scan: Scan
) -> None:
    """`check_output` for the `result` of a scan and a run's other outputs, no two of which may be one."""
    seen: set[str] = set()
    scans = [] if result is None else [(Path(result), scan)]
    for path, written in [*scans, *((other, None) for other in others)]:
        check_output(path, [scan.path, *inputs], written)
        if os.path.realpath(path) in seen:
            raise FewpointError(f"Two of the outputs are one file, {path}. Rename one.")
        seen.update(map(os.path.realpath, formats.files_written(path)))


def check_output(path: str | os.PathLike, inputs: Iterable[Path | None], scan: Scan | None = None) -> None:
    """Refuse an output that would destroy an input or could not be written.

    Args:
        inputs: The files that the run reads, with None for points that are in memory.
        scan: The scan that will be written there, if the output is one.
    """
    path = Path(path)
    given = filter(None, [*inputs, scan.path if scan else None])
    read = [file for each in given for file in formats.files_read(each) if os.path.isfile(file)]  # noqa: PTH113
    for written in formats.files_written(path):
        if os.path.exists(written) and any(written.samefile(file) for file in read):  # noqa: PTH110
            raise FewpointError(f"The output {written} is also an input. Choose another name or folder.")
    folder = next(parent for parent in path.absolute().parents if os.path.exists(parent))  # noqa: PTH110
    if os.path.isdir(path):  # noqa: PTH112
        raise FewpointError(f"The output {path} is a folder. Give the name of a file.")
    if not folder.is_dir():
        raise FewpointError(f"Cannot write {path}: {folder} is a file, not a folder. Choose another place.")
    if not os.access(folder, os.W_OK | os.X_OK):
        raise FewpointError(f"Cannot write {path}: no permission to write in {folder}. Choose another place.")
    if scan is not None:
        formats.check_writable(path, scan.source)


def check_model_output(path: str | os.PathLike) -> None:
    """Refuse to write a model, which may have any name, over a scan or labels."""
    path = Path(path)
    is_data = formats.is_scan(path) or path.suffix.lower() in _LABEL_SUFFIXES
    if is_data and os.path.isfile(path) and path.stat().st_size and not is_model(path):  # noqa: PTH113
        raise FewpointError(
            f"{path} looks like a scan or labels, so a model does not replace it. Give the model another "
            f"name, such as {path.stem}.model. A classified scan is what fewpoint segment -o writes."
        )


def is_model(path: Path) -> bool:
    """A model may have any name, so go by its start: the length of its JSON, and then that."""
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):  # noqa: PTH113
        return False
    with path.open("rb") as file:
        return file.read(10)[4:] == b'\0\0\0\0{"'


def output_paths(paths: Sequence[str | os.PathLike], folder: str | os.PathLike) -> list[Path]:
    """A place in `folder` for each scan's result, under the scan's name.

    Scans that share a name are told apart by their folders: `a/scan.laz` gives `a-scan.laz`.
    """
    scans = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100
    names = [(scan if formats.is_writable(scan) else scan.with_suffix(".laz")).name for scan in scans]
    shared = Counter(name.casefold() for name in names)
    taken = {name for name, count in shared.items() if count == 1}
    for i, name in enumerate(list(names)):
        if shared[name.casefold()] == 1:
            continue
        namesakes = [scan.parent for scan in scans if scan.stem.casefold() == scans[i].stem.casefold()]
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
