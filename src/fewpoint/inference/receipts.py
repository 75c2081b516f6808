"""Receipts, which tell whether a result was made from this model, these options and this input."""

import hashlib
import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from fewpoint.io import atomic, formats

FOLDER = ".fewpoint"


def digest(*parts: bytes | str, files: Iterable[Path] = ()) -> str:
    """A hash of these values and of the contents of these files. A missing file counts as empty."""
    hashes = [hashlib.sha256(part.encode() if isinstance(part, str) else part).digest() for part in parts]
    for path in files:
        with suppress(OSError), path.open("rb") as file:
            hashes.append(hashlib.file_digest(file, "sha256").digest())
    return hashlib.sha256(b"".join(hashes)).hexdigest()


def is_finished(output: Path, work: str) -> bool:
    """Whether `output` is still the file that was written for the work with this digest."""
    done, contents, _ = _read(output)
    return done == work and contents == _contents(output)


def is_changed(output: Path) -> bool:
    """Whether `output` is there, but is no longer the file that its receipt is for."""
    contents = _read(output)[1]
    return contents != "" and output.exists() and contents != _contents(output)


def source_of(output: Path) -> Path | None:
    """The input that `output` was made from, if it has a receipt."""
    source = _read(output)[2]
    return Path(source) if source else None


def record(output: Path, work: str, source: Path) -> None:
    with atomic(_receipt(output)) as temporary:
        temporary.write_text(json.dumps([work, _contents(output), str(source.resolve())]))


def _read(output: Path) -> tuple[str, str, str]:
    try:
        work, contents, source = json.loads(_receipt(output).read_bytes())
    except (OSError, ValueError):
        return "", "", ""
    return work, contents, source


def _receipt(output: Path) -> Path:
    return output.parent / FOLDER / digest(repr(output.name))[:32]


def _contents(output: Path) -> str:
    return digest(files=formats.files_written(output))
