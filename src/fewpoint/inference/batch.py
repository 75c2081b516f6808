"""Predicting many files into a folder: skipping what is finished, and carrying on past what is bad."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from fewpoint.core import progress
from fewpoint.core.errors import FewpointError
from fewpoint.data.compatibility import open_scene
from fewpoint.data.plan import Plan
from fewpoint.inference import receipts
from fewpoint.inference.stored import Rules, StoredPrediction
from fewpoint.inference.tiles import predict_scene
from fewpoint.inference.workers import MOST_TILES, Workers
from fewpoint.io import Scan, check_output, formats, open_scan, output_paths
from fewpoint.io.scan import OBJECT_TABLE

log = logging.getLogger(__name__)

TableWriter = Callable[[Sequence[StoredPrediction], Path], None]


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


def predict_files(
    plan: Plan,
    rules: Rules,
    recipe: str,
    paths: Sequence[Path],
    folder: Path,
    start: Callable[[int], AbstractContextManager[Workers]],
    *,
    other_inputs: Sequence[Path],
    tiles: bool,
    write_table: TableWriter | None,
) -> list[Outcome]:
    """Classify each file into `folder`.

    Args:
        recipe: A digest of the model and the rules, which a finished result must share to be skipped.
        start: Gives workers for about so many jobs.
        write_table: Writes a table of objects beside each result or, with `tiles`, one for all.
    """
    outcomes = [Outcome(*pair) for pair in zip(paths, output_paths(paths, folder), strict=True)]
    groups = [outcomes] if tiles else [[outcome] for outcome in outcomes]
    tables = [
        Path(folder, OBJECT_TABLE if tiles else f"{group[0].output.name}.{OBJECT_TABLE}") for group in groups
    ]
    _check_outputs(
        [outcome.output for outcome in outcomes] + tables * bool(write_table), [*paths, *other_inputs]
    )

    with start(len(groups)) if len(groups) > 1 else nullcontext() as pool:

        def run(group: Sequence[Outcome], table: Path) -> None:
            workers = (lambda _: nullcontext(pool)) if pool else start
            _predict_group(plan, rules, recipe, group, table if write_table else None, write_table, workers)
            if not write_table and table.exists() and any(outcome.counts for outcome in group):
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
    return outcomes


def _check_outputs(outputs: Sequence[Path], inputs: Sequence[Path]) -> None:
    """Refuse to write over any input, in a time that does not grow as the square of their number."""
    by_identity = {
        file.stat().st_ino: path for path in inputs for file in formats.files_read(path) if file.exists()
    }
    for output in outputs:
        existing = (file.stat().st_ino for file in formats.files_written(output) if file.exists())
        check_output(output, [by_identity.get(identity) for identity in existing])


def _protect_earlier(outcome: Outcome) -> None:
    """Refuse to replace a scan that is no result, or the result of another scan of the same name."""
    source = receipts.source_of(outcome.output) if outcome.output.exists() else outcome.scan
    if source is None:
        try:
            is_result = "confidence" in open_scan(outcome.output).field_names
        except FewpointError:
            return  # not a scan at all
        problem = None if is_result else "is a scan that fewpoint did not write"
    else:
        is_other = source.exists() and not source.samefile(outcome.scan)
        problem = f"is the result of {source}" if is_other else None
    if problem:
        raise FewpointError(
            f"{outcome.output} {problem}, so it is not replaced. Remove it, or choose another folder."
        )


def _protect_edits(output: Path) -> None:
    """Refuse to replace a result that has changed, unless it is a binary file that is past reading."""
    if not receipts.is_changed(output):
        return
    if output.suffix.lower() not in formats.TEXT_SUFFIXES:
        try:
            open_scan(output)
        except FewpointError:
            return
    raise FewpointError(
        f"{output} has changed since predict wrote it, so it is not replaced. Move it elsewhere to keep "
        "your edits, or remove it, and run again."
    )


def _predict_group(
    plan: Plan,
    rules: Rules,
    recipe: str,
    group: Sequence[Outcome],
    table: Path | None,
    write_table: TableWriter | None,
    start: Callable[[int], AbstractContextManager[Workers]],
) -> None:
    """Predict the files of one scene. Each result depends on all of them."""
    work = receipts.digest(recipe, files=[file for each in group for file in formats.files_read(each.scan)])
    for outcome in group:
        outcome.skipped = receipts.is_finished(outcome.output, work)
    table = None if table is None or receipts.is_finished(table, work) else table
    if table is None and all(outcome.skipped for outcome in group):
        return
    opened: dict[Scan, Outcome] = {}
    for outcome in group:
        with _reporting(outcome):
            scan = open_scan(outcome.scan)
            check_output(outcome.output, [], scan)
            rules.check(scan)
            if not outcome.skipped:
                _protect_earlier(outcome)
                _protect_edits(outcome.output)
            opened[scan] = outcome
            if len(group) > 1:
                scan.release()
    with _reporting(*group) if len(group) == 1 else nullcontext():
        if table:
            _protect_edits(table)
        scene = open_scene(
            plan,
            list(opened),
            keep_classes=bool(rules.keep),
            on_error=lambda scan, error: _fail(opened[scan], error),
        )
        if not any(table or not opened[scan].skipped for scan in scene.store.scans):
            return
        with start(len(scene.tiles())) as workers:
            results = predict_scene(scene, workers, rules)
        for result in results:
            if not (outcome := opened[result.scan]).skipped:
                with _reporting(outcome):
                    result.write(outcome.output)
                    receipts.record(outcome.output, work, outcome.scan)
                    outcome.counts = result.counts()
                result.scan.release()
        if table and write_table:
            write_table(results, table)
            receipts.record(table, work, group[0].scan)


@contextmanager
def _reporting(outcome: Outcome) -> Iterator[None]:
    try:
        yield
    except FewpointError as error:
        _fail(outcome, error)


def _fail(outcome: Outcome, error: FewpointError) -> None:
    outcome.error, outcome.skipped = str(error), False
    log.error("%s", error)
