"""The files of a labelling run."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from fewpoint.core.errors import FewpointError
from fewpoint.io import Scan, check_outputs, output_paths
from fewpoint.io.outputs import check_places
from fewpoint.ui.class_list import list_path


@dataclass(frozen=True)
class Files:
    """`clicks` and `audit` are resumed, `result` and `model` exported, and `start` and `places` only read."""

    scan: Path
    clicks: Path
    audit: Path
    result: Path
    model: Path
    start: Path | None = None
    places: Path | None = None
    overwrite: bool = False

    @classmethod
    def beside(
        cls,
        scan: Path,
        *,
        clicks: Path | None,
        result: Path | None,
        model: Path | None,
        audit: Path | None = None,
        start: Path | None = None,
        places: Path | None = None,
        overwrite: bool = False,
    ) -> Self:
        """Name those not given after the scan. An export gets names that replace no earlier file."""
        suffix = output_paths([scan], ".")[0].suffix
        tags = (f"-{number}" * (number > 1) for number in count(1))
        pairs = (
            [scan.parent / f"{scan.stem}-classified{tag}{end}" for end in (suffix, ".model")] for tag in tags
        )
        free = next(pair for pair in pairs if not any(path.exists() for path in pair))
        clicks = clicks or scan.parent / f"{scan.stem}-clicks.csv"
        audit = audit or clicks.with_name(f"{clicks.stem.removesuffix('-clicks')}-audit.csv")
        return cls(scan, clicks, audit, result or free[0], model or free[1], start, places, overwrite)

    def check(self, scan: Scan) -> None:
        """Refuse now what would fail only after the clicking."""
        for path, option in ((self.clicks, "--labels"), (self.audit, "--audit")):
            if path.suffix.lower() not in (".csv", ".txt"):
                raise FewpointError(f"Clicks cannot be saved in {path}. Give {option} a name ending in .csv.")
        written = [self.result, self.model, self.clicks, list_path(self.clicks), self.audit]
        check_places(written, [self.scan, self.start, self.places])
        check_outputs([(self.result, scan), (self.model, "model")], [], overwrite=self.overwrite)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other labellers off the files that this one edits. A lock ends with its process."""
        with ExitStack() as stack:
            for path, option in ((self.clicks, "--labels"), (self.audit, "--audit")):
                real = Path(os.path.realpath(path))
                try:
                    stack.enter_context(FileLock(real.with_name(f".{real.name}.lock"), timeout=0))
                except Timeout:
                    raise FewpointError(
                        f"{path} is open in another labeller. Use that one's page or stop it, or name "
                        f"another file with {option}."
                    ) from None
            yield
