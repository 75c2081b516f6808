"""What a run remembers beside its receipts: JSON facts with arrays, in a zip. Reading one runs no code."""

import json
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from fewpoint.core.errors import FewpointError
from fewpoint.io import provenance
from fewpoint.io.saving import atomic, before_replacing

_DAMAGE = (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error)


def note_path(output: Path, kind: str) -> Path:
    """Where a note of this kind about `output` belongs."""
    return output.parent / provenance.FOLDER / kind / provenance.digest(repr(output.name))[:32]


def write_note(path: Path, facts: Mapping[str, Any], arrays: Iterable[tuple[str, np.ndarray]] = ()) -> None:
    """Atomically, and with one array in memory at a time."""
    provenance.make_folder(path.parent.parent)
    provenance.make_folder(path.parent)
    with (
        before_replacing(None),
        atomic(path) as temporary,
        zipfile.ZipFile(temporary, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as note,
    ):
        note.writestr("facts", json.dumps(facts))
        for name, array in arrays:
            with note.open(name, "w") as file:
                np.lib.format.write_array(file, array, allow_pickle=False)


def read_facts(path: Path) -> dict[str, Any]:
    """They are empty if the note is missing or damaged, so that its work is done again."""
    try:
        with zipfile.ZipFile(path) as note:
            return {} if note.testzip() else json.loads(note.read("facts"))
    except _DAMAGE:
        return {}


def read_arrays(path: Path, *names: str) -> list[np.ndarray]:
    try:
        with zipfile.ZipFile(path) as note:
            return [np.lib.format.read_array(note.open(name), allow_pickle=False) for name in names]
    except _DAMAGE as error:
        raise FewpointError(
            f"The working file {path} was removed or damaged during the run. Run the command again."
        ) from error
