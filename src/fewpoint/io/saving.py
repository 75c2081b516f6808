"""Writing a file so that it is either whole or not there."""

import csv
import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from itertools import count
from pathlib import Path
from typing import BinaryIO

from fewpoint.core.errors import FewpointError
from fewpoint.io.partial_files import partial_file

_BLOCK = 1 << 24
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_SIGNED_NUMBER = re.compile(r"[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_hook: ContextVar[Callable[[Path, Path], None] | None] = ContextVar("hook", default=None)
_renamed: ContextVar[list[str] | None] = ContextVar("renamed", default=None)


@contextmanager
def atomic(path: str | os.PathLike) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` if the block succeeds and is removed if not.

    If `path` cannot be replaced, the finished file is kept under another name, which the error gives.
    """
    target = Path(os.path.realpath(path))
    try:
        if target.exists() and not target.is_file():
            raise FewpointError(f"Cannot write {path}: it is a folder or a device. Give the name of a file.")
        target.parent.mkdir(parents=True, exist_ok=True)
        with partial_file(target) as temporary:
            yield temporary
            with temporary.open("r+b") as file:
                os.fsync(file.fileno())
            with suppress(OSError):  # there may be no earlier file, or no permissions on this disk
                shutil.copymode(target, temporary)
            _put_in_place(temporary, target)
    except OSError as error:
        raise FewpointError(
            f"Cannot write {path}: {error.strerror or error}. Make room there or choose another place."
        ) from error


@contextmanager
def before_replacing(hook: Callable[[Path, Path], None] | None) -> Iterator[None]:
    """Have `atomic` call `hook` with each finished file and its target, which an OSError leaves as it is."""
    token = _hook.set(hook)
    try:
        yield
    finally:
        _hook.reset(token)


@contextmanager
def finishing_all() -> Iterator[list[str]]:
    """Hold back the errors about files that were kept under other names, until the outermost block ends."""
    outer = _renamed.get()
    token = _renamed.set(messages := [] if outer is None else outer)
    try:
        yield messages
    finally:
        _renamed.reset(token)
    if messages and outer is None:
        raise FewpointError(" ".join(messages))


def _put_in_place(finished: Path, target: Path) -> None:
    try:
        if hook := _hook.get():
            hook(finished, target)
        finished.replace(target)
    except OSError as error:
        if not target.exists():
            raise
        names = (target.with_stem(f"{target.stem}-new" + f"-{number}" * (number > 1)) for number in count(1))
        kept = finished.rename(next(name for name in names if not os.path.lexists(name)))
        with finishing_all() as messages:
            messages.append(
                f"Cannot replace {target}: {error.strerror or error}. The finished file is kept as {kept}. "
                "Close any program that has the old one open, and rename whichever you want to keep."
            )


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
