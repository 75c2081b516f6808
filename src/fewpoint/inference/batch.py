"""Predicting many files into a folder: skipping what is finished, and carrying on past what is bad."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from fewpoint.core import progress
from fewpoint.core.errors import FewpointError
from fewpoint.data.compatibility import open_scene
from fewpoint.data.store import PointStore
from fewpoint.data.tiling import TiledScene
from fewpoint.inference.crew import Hire, Start
from fewpoint.inference.job import Collector, Job, Outcome
from fewpoint.inference.survey.run import predict_survey
from fewpoint.inference.tiles import predict_scene
from fewpoint.io import Scan, check_output, finishing_all, formats, output_paths, provenance
from fewpoint.io.outputs import check_places
from fewpoint.io.partial_files import clear_partial_files
from fewpoint.io.scan import OBJECT_TABLE


def predict_files(
    job: Job,
    paths: Sequence[Path],
    folder: Path,
    collector: Collector,
    hire: Hire,
    *,
    other_inputs: Sequence[Path],
    tiles: bool,
) -> list[Outcome]:
    """Classify each file into `folder`: on its own or, with `tiles`, as a part of one survey."""
    outcomes = [Outcome(*pair) for pair in zip(paths, output_paths(paths, folder), strict=True)]
    tables = [folder / OBJECT_TABLE] if tiles else [_table_of(outcome) for outcome in outcomes]
    outputs = [outcome.output for outcome in outcomes]
    check_places(outputs + tables * bool(job.write_table) + collector.files, [*paths, *other_inputs])
    if tiles:
        predict_survey(job, outcomes, tables[0], collector, hire)
        return outcomes

    read = [file for path in paths for file in formats.files_read(path)] if collector.files else []
    work = provenance.digest(job.recipe, repr([path.name for path in outputs]), files=read)
    collecting = not all(provenance.is_finished(file, work) for file in collector.files)
    with hire(len(outcomes), movable=not collector.files) as crew:
        run = partial(_predict_file, job, crew.start, collector, collecting)
        for number, done in enumerate(crew.each(run, list(outcomes))):
            if isinstance(done, FewpointError):
                outcomes[number].fail(done)
            else:
                outcomes[number] = done
            job.note_stale(tables[number], [outcomes[number]])
            if len(outcomes) > 1:
                progress.report("Scans", number + 1, len(outcomes))
    if collecting and not all(outcome.error for outcome in outcomes):
        is_whole = not any(outcome.error for outcome in outcomes)
        with finishing_all():
            collector.write(overwrite=job.overwrite, work=work * is_whole)
    return outcomes


def _predict_file(
    job: Job, start: Start, collector: Collector, collecting: bool, outcome: Outcome
) -> Outcome:
    """While `collecting`, the batch's own files are due, so a finished result is predicted again for them."""
    table = _table_of(outcome)
    for file in [table, *formats.files_written(outcome.output)]:
        clear_partial_files(file)
    work = provenance.digest(job.recipe, files=formats.files_read(outcome.scan))
    outcome.skipped = provenance.is_finished(outcome.output, work)
    write_table = None if provenance.is_finished(table, work) else job.write_table
    if outcome.skipped and not (collecting or write_table):
        return outcome
    scan = job.open(outcome)
    if not outcome.skipped:
        job.check_output(outcome, scan)
    if write_table:
        check_output(table, [], "table", overwrite=job.overwrite)
    scene = _scene_of(job, scan)
    with start(len(scene.tiles())) as workers:
        (result,) = predict_scene(scene, workers, job.rules)
    collector.add([result], outcome.output.name)
    if not outcome.skipped:
        with outcome.reporting():
            result.write(outcome.output, overwrite=job.overwrite, work=work)
            outcome.counts = result.counts()
    if write_table:
        write_table([result], table, overwrite=job.overwrite, work=work)
    return outcome


def _scene_of(job: Job, scan: Scan) -> TiledScene:
    if job.measure is None:
        return open_scene(job.plan, [scan], keep_classes=bool(job.rules.kept))
    store = PointStore([scan], [], keep_classes=bool(job.rules.kept))
    return TiledScene(store, job.measure(store))


def _table_of(outcome: Outcome) -> Path:
    return outcome.output.with_name(f"{outcome.output.name}.{OBJECT_TABLE}")
