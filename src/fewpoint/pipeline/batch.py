"""Predicting many files into a folder: skipping what is finished, and carrying on past what is bad."""

import logging
import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from fewpoint.core import progress
from fewpoint.core.errors import FewpointError
from fewpoint.io import Scan, check_output, formats, open_scan, output_paths, scan_paths
from fewpoint.io.scan import OBJECT_TABLE
from fewpoint.pipeline import model_file, receipts
from fewpoint.pipeline.model import Model, load
from fewpoint.pipeline.opening import open_world
from fewpoint.pipeline.predict import predict_world
from fewpoint.pipeline.results import Rules, require_objects, write_object_table
from fewpoint.pipeline.workers import MOST_TILES, Workers, local_workers

log = logging.getLogger(__name__)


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


def predict(
    model: Model | str | os.PathLike,
    scans: str | os.PathLike | Iterable[str | os.PathLike],
    folder: str | os.PathLike,
    *,
    tiles: bool = False,
    keep_classes: Collection[int | str] | None = None,
    min_confidence: float = 0.0,
    object_tables: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    device: str = "auto",
) -> list[Outcome]:
    """Classify files of any size into `folder`, each under its own name.

    A file that cannot be predicted does not stop the others: look at each outcome's `error`.

    Args:
        model: A model, or its file.
        scans: Files, or folders of them.
        folder: Where the results go.
        tiles: Whether the files are parts of one survey, which share context and objects.
        keep_classes: Points that already have one of these classes keep it.
        min_confidence: Points whose class is less sure than this, from 0 to 1, are left unclassified.
        object_tables: Whether to write a CSV of objects beside each result; with `tiles`, one `objects.csv`.
        workers: The number of Dask processes to start on this machine.
        scheduler: The address of a running Dask cluster.
        device: Where a model that is given as a file runs, here or on the workers.
    """
    given = list(scans) if isinstance(scans, Iterable) and not isinstance(scans, str) else [scans]
    if not given or not all(isinstance(each, str | os.PathLike) for each in given):
        raise FewpointError("predict takes files or folders. For points in memory, use Model.predict.")
    paths = _scans_to_predict(given, Path(folder).resolve())
    inputs = [*paths, *([] if isinstance(model, Model) else [Path(model)])]
    model = model if isinstance(model, Model) else load(model, device="cpu" if scheduler else device)
    rules = Rules.of(model.plan.classes, keep_classes, min_confidence)
    if object_tables:
        require_objects(model.plan)
    outcomes = [Outcome(*pair) for pair in zip(paths, output_paths(paths, folder), strict=True)]
    groups = [outcomes] if tiles else [[outcome] for outcome in outcomes]
    tables = [
        Path(folder, OBJECT_TABLE if tiles else f"{group[0].output.name}.{OBJECT_TABLE}") for group in groups
    ]
    _check_outputs([outcome.output for outcome in outcomes] + tables * object_tables, inputs)
    recipe = receipts.digest(model_file.encode(model.plan, model.network, {}, None), repr(rules))

    with _start(model, len(groups), workers, scheduler, device) as pool:

        def run(group: Sequence[Outcome], table: Path) -> None:
            _predict_group(model, rules, recipe, group, table if object_tables else None, pool)
            if not object_tables and table.exists() and any(outcome.counts for outcome in group):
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


def _scans_to_predict(given: Sequence[str | os.PathLike], folder: Path) -> list[Path]:
    """The scans, less the earlier results that turn up where their `folder` lies inside a given one."""
    paths = scan_paths(given)
    if not any(Path(each).resolve() in folder.parents for each in given):
        return paths
    return [path for path in paths if path.resolve().parent != folder or not receipts.source_of(path)]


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


def _start(
    model: Model, groups: int, workers: int | None, scheduler: str | None, device: str
) -> AbstractContextManager[Workers | None]:
    if workers is None and scheduler is None:
        return local_workers(model.plan, model.network, groups) if groups > 1 else nullcontext()
    from fewpoint.pipeline.cluster import cluster_workers

    return cluster_workers(model.plan, model.network, device, processes=workers, scheduler=scheduler)


def _predict_group(
    model: Model,
    rules: Rules,
    recipe: str,
    group: Sequence[Outcome],
    table: Path | None,
    pool: Workers | None,
) -> None:
    """Predict the files of one world. Each result depends on all of them."""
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
            if not outcome.skipped:
                _protect_earlier(outcome)
                _protect_edits(outcome.output)
            opened[scan] = outcome
            if len(group) > 1:
                scan.release()
    with _reporting(*group) if len(group) == 1 else nullcontext():
        if table:
            _protect_edits(table)
        world = open_world(model.plan, list(opened), rules, lambda scan, error: _fail(opened[scan], error))
        needed = any(table or not opened[scan].skipped for scan in world.store.scans)
        results = predict_world(model.network, world, rules, workers=pool) if needed else []
        for result in results:
            if not (outcome := opened[result.scan]).skipped:
                with _reporting(outcome):
                    result.write(outcome.output)
                    receipts.record(outcome.output, work, outcome.scan)
                    outcome.counts = result.counts()
                result.scan.release()
        if table and results:
            write_object_table(results, table)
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
