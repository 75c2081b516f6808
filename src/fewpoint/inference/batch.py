"""Predicting many files into a folder: skipping what is finished, and carrying on past what is bad."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from fewpoint.core import progress
from fewpoint.core.errors import FewpointError
from fewpoint.data.tiling import TiledScene
from fewpoint.inference.rules import Rules
from fewpoint.inference.stored import StoredPrediction
from fewpoint.inference.tiles import predict_scene
from fewpoint.inference.workers import MOST_TILES, Workers
from fewpoint.io import Scan, check_output, finishing_all, formats, open_scan, output_paths, provenance
from fewpoint.io.outputs import check_places, not_replaced
from fewpoint.io.partial_files import clear_partial_files
from fewpoint.io.scan import OBJECT_TABLE

log = logging.getLogger(__name__)

Start = Callable[[int], AbstractContextManager[Workers]]


class Collector(Protocol):
    """What makes some `files` from all the results of a batch. It sees each before it is written."""

    files: list[Path]

    def add(self, results: Sequence[StoredPrediction], name: str) -> None: ...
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


@dataclass(frozen=True)
class Job:
    """What is done to every file.

    Attributes:
        open_scene: `data.compatibility.open_scene`, with its first argument given.
        recipe: A digest of the model and the rules, which a finished result must share to be skipped.
        write_table: Writes a table of objects beside each result, or one for a whole survey.
        check: Refuses a scan, with its output, that cannot give what is asked for.
        up: The axis that the user says points up, if any.
        overwrite: Whether to replace files that are not our own unedited output.
    """

    open_scene: Callable[..., TiledScene]
    has_objects: bool
    rules: Rules
    recipe: str
    write_table: Callable[..., None] | None
    collector: Collector
    check: Callable[[Scan, Path], None]
    up: str | None
    overwrite: bool


def predict_files(
    job: Job, paths: Sequence[Path], folder: Path, start: Start, *, other_inputs: Sequence[Path], tiles: bool
) -> list[Outcome]:
    """Classify each file into `folder`. `start` gives workers for about so many jobs."""
    outcomes = [Outcome(*pair) for pair in zip(paths, output_paths(paths, folder), strict=True)]
    groups = [outcomes] if tiles else [[outcome] for outcome in outcomes]
    tables = [
        Path(folder, OBJECT_TABLE if tiles else f"{group[0].output.name}.{OBJECT_TABLE}") for group in groups
    ]
    outputs = [outcome.output for outcome in outcomes] + tables * bool(job.write_table)
    check_places(outputs + job.collector.files, [*paths, *other_inputs])
    read = [file for path in paths for file in formats.files_read(path)] if job.collector.files else []
    work = provenance.digest(
        job.recipe, repr((tiles, [path.name for path in outputs[: len(paths)]])), files=read
    )
    collecting = not all(provenance.is_finished(file, work) for file in job.collector.files)

    with start(len(groups)) if len(groups) > 1 else nullcontext() as pool:

        def run(group: Sequence[Outcome], table: Path) -> None:
            with _reporting(*group) if len(group) == 1 else nullcontext():
                _predict_group(
                    job, group, table, (lambda _: nullcontext(pool)) if pool else start, collecting
                )
            if not job.write_table and table.exists() and any(outcome.counts for outcome in group):
                log.warning("%s describes an earlier result. Add --object-tables to renew it.", table)

        if len(groups) == 1:
            run(groups[0], tables[0])
        else:  # one file is read or written while the tiles of another are predicted
            files = ThreadPoolExecutor(min(pool.slots if pool else 1, MOST_TILES))
            try:
                for done, _ in enumerate(files.map(run, groups, tables), 1):
                    progress.report("Scans", done, len(groups))
            finally:
                files.shutdown(wait=False, cancel_futures=True)
    if collecting and not all(outcome.error for outcome in outcomes):
        is_whole = not any(outcome.error for outcome in outcomes)
        with finishing_all():
            job.collector.write(overwrite=job.overwrite, work=work * is_whole)
    return outcomes


def _predict_group(job: Job, group: Sequence[Outcome], table: Path, start: Start, collecting: bool) -> None:
    """Predict the files of one scene. Each result depends on all of them, written or not.

    While `collecting`, the batch's own files are due, so finished results are predicted again for them.
    """

    def is_due(work: str) -> bool:
        """Mark the results that are finished, and say whether anything is left that may be written."""
        allowed = [outcome for outcome in group if not outcome.error]
        for outcome in allowed:
            outcome.skipped = provenance.is_finished(outcome.output, work)
        is_wanted = bool(allowed) and (collecting or is_table_due(work))
        return is_wanted or not all(outcome.skipped for outcome in allowed)

    def is_table_due(work: str) -> bool:
        return job.write_table is not None and not provenance.is_finished(table, work)

    for file in [table, *(file for outcome in group for file in formats.files_written(outcome.output))]:
        clear_partial_files(file)
    work = provenance.digest(job.recipe, files=[f for each in group for f in formats.files_read(each.scan)])
    if not is_due(work):
        return
    opened = _open(job, group)
    if is_table_due(work):
        check_output(table, [], "table", overwrite=job.overwrite)
    if job.has_objects:
        _refuse_clashing_ids(list(opened.values()), work)
    if not is_due(work):
        return
    scene = job.open_scene(
        list(opened),
        keep_classes=bool(job.rules.kept),
        on_error=lambda scan, error: _fail(opened[scan], error),
    )
    if len(scene.store.scans) < len(group):  # a run that can read them all numbers the objects otherwise
        work = provenance.digest(work, repr([opened[scan].output.name for scan in scene.store.scans]))
        if not is_due(work):
            return
    with start(len(scene.tiles())) as workers:
        results = predict_scene(scene, workers, job.rules)
    job.collector.add(results, group[0].output.name)
    for result in results:
        if not ((outcome := opened[result.scan]).skipped or outcome.error):
            with _reporting(outcome):
                result.write(outcome.output, overwrite=job.overwrite, work=work)
                outcome.counts = result.counts()
            result.scan.release()
    if job.write_table and is_table_due(work):
        job.write_table(results, table, overwrite=job.overwrite, work=work)


def _open(job: Job, group: Sequence[Outcome]) -> dict[Scan, Outcome]:
    """The scans that can be predicted. One whose output is refused is among them, with its error."""
    opened = {}
    for outcome in group:
        with _reporting(outcome):
            scan = open_scan(outcome.scan, up=job.up)
            job.rules.check(scan)
            job.check(scan, outcome.output)
            opened[scan] = outcome
            with _reporting(outcome):
                if not outcome.skipped:
                    check_output(outcome.output, [], scan, overwrite=job.overwrite)
                if not (outcome.skipped or job.overwrite):
                    _protect_namesake(outcome)
            if len(group) > 1:
                scan.release()
    return opened


def _protect_namesake(outcome: Outcome) -> None:
    """Nobody chose the output's name, so it does not replace the result of another scan."""
    source = provenance.source_of(outcome.output)
    if outcome.output.exists() and source and source.exists() and not source.samefile(outcome.scan):
        raise not_replaced(outcome.output, f"is the result of {source}")


def _refuse_clashing_ids(group: Sequence[Outcome], work: str) -> None:
    """Write no part of a survey beside a result of other work that stays, and numbers its objects too."""
    refused = [outcome.output for outcome in group if outcome.error and outcome.output.exists()]
    if stale := [path for path in refused if provenance.receipt_of(path).work not in ("", work)]:
        for outcome in group:
            if not (outcome.error or outcome.skipped):
                cause = f"its object ids would clash with those in {stale[0]}, which is not replaced"
                remedy = "Move that file, or add --overwrite."
                _fail(outcome, FewpointError(f"{outcome.output} is not written: {cause}. {remedy}"))


@contextmanager
def _reporting(outcome: Outcome) -> Iterator[None]:
    try:
        yield
    except FewpointError as error:
        _fail(outcome, error)


def _fail(outcome: Outcome, error: FewpointError) -> None:
    outcome.error, outcome.skipped = str(error), False
    log.error("%s", error)
