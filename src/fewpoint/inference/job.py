"""What `predict` does to every file, and what becomes of each."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from fewpoint.core.errors import FewpointError
from fewpoint.data.compatibility import check_fields
from fewpoint.data.plan import Plan
from fewpoint.data.store import PointStore
from fewpoint.inference.result import ScanResult
from fewpoint.inference.rules import Rules
from fewpoint.io import Scan, check_output, open_scan, provenance
from fewpoint.io.outputs import not_replaced

log = logging.getLogger(__name__)


class Collector(Protocol):
    """What makes some `files` from all the results of a batch, and gives those any `heights`."""

    files: list[Path]
    heights: bool

    def add(self, results: Sequence[ScanResult], name: str) -> None: ...
    def write(self, *, overwrite: bool, work: str) -> None: ...


@dataclass
class Outcome:
    """What became of one scan.

    Attributes:
        scan: The input.
        output: Where its result belongs.
        skipped: Whether that was already finished, with the same model, options and input.
        error: Why there is no result, if there is none.
        counts: The number of points of each class code, if it was predicted now.
    """

    scan: Path
    output: Path
    skipped: bool = False
    error: str | None = None
    counts: Counter[int] = field(default_factory=Counter)

    def fail(self, error: FewpointError) -> None:
        self.error, self.skipped = str(error), False
        log.error("%s", error)

    @contextmanager
    def reporting(self) -> Iterator[None]:
        try:
            yield
        except FewpointError as error:
            self.fail(error)


@dataclass(frozen=True)
class Job:
    """What is done to every file. It can be sent to another process.

    Attributes:
        plan: The model's.
        measure: With no model, what makes the plan that suits some points.
        recipe: A digest of the model and the rules, which a finished result must share to be skipped.
        write_table: Writes a table of objects beside each result, or one for a whole survey.
        check: Refuses a scan, with its output, that cannot give what is asked for.
        up: The axis that the user says points up, if any.
        overwrite: Whether to replace files that are not our own unedited output.
    """

    plan: Plan
    measure: Callable[[PointStore], Plan] | None
    rules: Rules
    recipe: str
    write_table: Callable[..., None] | None
    check: Callable[[Scan, Path], None]
    up: str | None
    overwrite: bool

    def open(self, outcome: Outcome) -> Scan:
        """Its scan, unless that cannot be predicted."""
        scan = open_scan(outcome.scan, up=self.up)
        self.rules.check(scan)
        self.check(scan, outcome.output)
        check_fields(self.plan, scan)
        return scan

    def check_output(self, outcome: Outcome, scan: Scan) -> None:
        """Nobody chose the output's name, so neither does it replace the result of another scan."""
        check_output(outcome.output, [], scan, overwrite=self.overwrite)
        source = None if self.overwrite else provenance.source_of(outcome.output)
        if outcome.output.exists() and source and source.exists() and not source.samefile(outcome.scan):
            raise not_replaced(outcome.output, f"is the result of {source}")

    def note_stale(self, table: Path, outcomes: Sequence[Outcome]) -> None:
        if not self.write_table and table.exists() and any(outcome.counts for outcome in outcomes):
            log.warning("%s describes an earlier result. Add --object-tables to renew it.", table)
