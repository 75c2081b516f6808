"""The hidden files in which outputs grow, and clearing those that a killed run left behind."""

import os
import re
import secrets
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

_LONGEST_NAME = 50


@contextmanager
def partial_file(target: Path) -> Iterator[Path]:
    """A new name beside `target`, which no other run clears until the block ends and removes it."""
    clear_partial_files(target)
    part = target.with_name(f"{_prefix(target)}{secrets.token_hex(4)}.part")
    lock = part.with_suffix(".lock")  # apart, since on a Windows share a lock would stop our own writes
    try:
        with lock.open("wb") as file:
            with suppress(OSError):  # a disk without locks, where nothing is cleared either
                _lock(file)
            yield part
    finally:
        for path in (part, lock):
            with suppress(OSError):
                path.unlink()


def clear_partial_files(target: Path) -> None:
    """Remove the partial files of `target` that no living run is writing."""
    own = re.compile(re.escape(_prefix(target)) + r"[0-9a-f]{8}\.(part|lock)")
    with suppress(OSError):
        for name in filter(own.fullmatch, os.listdir(target.parent)):  # noqa: PTH208
            lock = target.with_name(name).with_suffix(".lock")
            with suppress(OSError):
                with lock.open("ab") as file:
                    _lock(file)
                lock.unlink()
                lock.with_suffix(".part").unlink()


def _lock(file: BinaryIO) -> None:
    """Raise OSError if another run holds this file. On Windows, removing it does that."""
    if sys.platform != "win32":
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _prefix(target: Path) -> str:
    name = target.name
    if len(name) > _LONGEST_NAME:
        name = f"{name[:_LONGEST_NAME]}~{zlib.crc32(os.fsencode(name)):08x}"
    return f".{name}."
