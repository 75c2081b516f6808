"""Writing a file so that it is either whole or not there."""

import csv
import os
import re
import secrets
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from fewpoint.core.errors import FewpointError

_BLOCK = 1 << 24
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_SIGNED_NUMBER = re.compile(r"[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


@contextmanager
def atomic(path: str | os.PathLike) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` if the block succeeds and is removed if not."""
    target = Path(os.path.realpath(path))
    temporary = target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.part")
    try:
        if target.exists() and not target.is_file():
            raise FewpointError(f"Cannot write {path}: it is a folder or a device. Give the name of a file.")
        target.parent.mkdir(parents=True, exist_ok=True)
        yield temporary
        with temporary.open("r+b") as file:
            os.fsync(file.fileno())
        with suppress(OSError):  # there may be no earlier file, or no permissions on this disk
            shutil.copymode(target, temporary)
        temporary.replace(target)
    except OSError as error:
        raise FewpointError(
            f"Cannot write {path}: {error.strerror or error}. Make room there or choose another place."
        ) from error
    finally:
        with suppress(OSError):
            temporary.unlink()


def as_text(cell: str) -> str:
    """`cell` with the apostrophe that keeps a spreadsheet from running it as a formula, if it needs one."""
    return f"'{cell}" if _FORMULA.match(cell) and not _SIGNED_NUMBER.fullmatch(cell) else cell


def from_text(cell: str) -> str:
    """Undo `as_text`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def write_csv(path: str | os.PathLike, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a UTF-8 table atomically. Floats keep every digit, None is empty, and text stays text."""
    with atomic(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(as_text, header))
        writer.writerows([as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)


def copy_span(source: Path, start: int, stop: int, target: BinaryIO) -> None:
    """Copy some bytes of a file, however many, to where `target` stands."""
    with source.open("rb") as file:
        file.seek(start)
        for at in range(start, stop, _BLOCK):
            target.write(file.read(min(_BLOCK, stop - at)))
