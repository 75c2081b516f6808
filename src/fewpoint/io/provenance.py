"""Whose file it is. Each output has a receipt, in a hidden folder beside it, with a hash of its contents."""

import hashlib
import json
import logging
import os
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from fewpoint.core.errors import FewpointError
from fewpoint.io import formats
from fewpoint.io.saving import atomic, before_replacing

log = logging.getLogger(__name__)

FOLDER = ".fewpoint"


class Receipt(NamedTuple):
    """What fewpoint last wrote under one name. It is stored as a JSON list, of the first three or of all.

    Attributes:
        work: A digest of the model, options and inputs, if the work may be skipped when it is finished.
        contents: The file's digest.
        source: The scan that it was made from, as a path from the file's folder.
        fields: Those of its fields that hold predictions.
        replaced: The digest of the output that it replaces, which is still there if the run was killed.
    """

    work: str = ""
    contents: str = ""
    source: str = ""
    fields: Collection[str] = ("classification", "confidence")
    replaced: str = ""


def digest(*parts: bytes | str, files: Iterable[Path] = ()) -> str:
    """A hash of these values and of the contents of these files. A missing file counts as empty."""
    hashes = [hashlib.sha256(part.encode() if isinstance(part, str) else part).digest() for part in parts]
    for path in files:
        with suppress(OSError), path.open("rb") as file:
            hashes.append(hashlib.file_digest(file, "sha256").digest())
    return hashlib.sha256(b"".join(hashes)).hexdigest()


def receipt_of(path: Path) -> Receipt:
    """The receipt for this name, whatever the file holds now. It is blank if there is none."""
    try:
        stored = json.loads(_receipt_path(path).read_bytes())
        return Receipt(*stored) if isinstance(stored, list) else Receipt()
    except (OSError, ValueError, TypeError):
        return Receipt()


def foreign_file(output: Path) -> Path | None:
    """A file that writing `output` would replace, and that is neither empty nor our own unedited output."""
    for file in formats.files_written(output):
        if os.path.isfile(file) and file.stat().st_size:  # noqa: PTH113
            receipt = receipt_of(file)
            if not (receipt.contents and digest(files=[file]) in (receipt.contents, receipt.replaced)):
                return None if _matches_as_one(output) else file
    return None


def is_finished(output: Path, work: str) -> bool:
    """Whether `output` is still all that was written for the work with this digest."""
    written = [file for file in formats.files_written(output) if receipt_of(file).work == work]
    return output in written and _are_unedited(output, [*written, *formats.files_read(output)])


def predicted_fields(scan: Path) -> Collection[str]:
    """The fields of a scan that are known to hold our predictions and nobody's edits."""
    return receipt_of(scan).fields if _are_unedited(scan, formats.files_read(scan)) else ()


def source_of(output: Path) -> Path | None:
    """The scan that `output` was made from, if that was recorded."""
    source = receipt_of(output).source
    return Path(os.path.realpath(_real(output).parent / source)) if source else None


@contextmanager
def recording(
    output: str | os.PathLike,
    *,
    overwrite: bool,
    work: str = "",
    source: Path | None = None,
    fields: Collection[str] = (),
) -> Iterator[None]:
    """Record as ours the `output` that the block writes through `atomic`. The others are as in `Receipt`.

    The receipt is written first, and holds for the earlier output too, so a kill at any moment leaves a file
    that is known. One that became somebody's since `check_outputs` stays, and ours gets another name.
    """

    def record(finished: Path, target: Path) -> None:
        if foreign and not overwrite:
            raise OSError("it was changed during the run")
        replaced = "" if foreign else digest(files=[target])
        origin = _path_from(target.parent, source) if source else ""
        _write(target, Receipt(work, digest(files=[finished]), origin, sorted(fields), replaced))

    foreign = foreign_file(Path(output))
    with before_replacing(record):
        yield


def make_folder(folder: Path) -> None:
    """One for records. Whoever may write the outputs beside it may write in it."""
    with suppress(OSError):
        folder.mkdir(parents=True)
        shutil.copymode(folder.parent, folder)


def _are_unedited(output: Path, files: Iterable[Path]) -> bool:
    contents = {file: receipt_of(file).contents for file in files}
    each_matches = all(known and known == digest(files=[file]) for file, known in contents.items())
    return each_matches or _matches_as_one(output)


def _matches_as_one(output: Path) -> bool:
    """Whether one receipt stands for all the files of a KITTI sweep, as the short ones do."""
    files = formats.files_written(output)
    return len(files) > 1 and receipt_of(output).contents == digest(files=files)


def _write(target: Path, receipt: Receipt) -> None:
    path = _receipt_path(target)
    make_folder(path.parent)
    try:
        with before_replacing(None), atomic(path) as temporary:
            temporary.write_text(json.dumps(receipt))
    except FewpointError as error:
        log.warning("%s has no receipt, so only --overwrite will replace it. %s", target, error)


def _path_from(folder: Path, file: Path) -> str:
    """A path that stays right when a folder that holds both is moved."""
    file = _real(file)
    return os.path.relpath(file, folder) if file.drive == folder.drive else str(file)


def _receipt_path(path: Path) -> Path:
    path = _real(path)
    return path.parent / FOLDER / digest(repr(path.name))[:32]


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
