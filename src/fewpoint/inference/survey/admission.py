"""The first pass over a survey: which files can be predicted, where they lie, and what their outputs hold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fewpoint.core import progress
from fewpoint.core.errors import FewpointError
from fewpoint.data.catalogue import CatalogueEntry
from fewpoint.data.channels import FieldSummary
from fewpoint.data.compatibility import check_fields
from fewpoint.data.survey import check_entries
from fewpoint.inference.crew import Hire
from fewpoint.inference.job import Job, Outcome
from fewpoint.io import Frame, formats, metric_frame, provenance
from fewpoint.io.notes import note_path
from fewpoint.io.partial_files import clear_partial_files

_NEAR = 20_000  # metres, within which a projection serves as well as one about the survey's first file


@dataclass(frozen=True, eq=False)
class Member:
    """A file that can be predicted.

    Attributes:
        is_new: Whether its entry was not on record.
        is_intact: Whether its output is as fewpoint wrote it.
        refusal: Why its output may not be replaced, if so.
    """

    outcome: Outcome
    entry: CatalogueEntry
    is_new: bool
    is_intact: bool
    refusal: FewpointError | None


def admit(job: Job, outcomes: Sequence[Outcome], earlier: Frame | None, hire: Hire) -> list[Member]:
    """The others fail. All get one frame, which is the `earlier` one if that suits."""
    like, members = _shared_frame(job, outcomes, earlier), []
    light = replace(job, measure=None)
    with hire(len(outcomes)) as crew:
        examined = crew.each(partial(_examine, light, like), outcomes)
        for done, (outcome, found) in enumerate(zip(outcomes, examined, strict=True), 1):
            if isinstance(found, FewpointError):
                outcome.fail(found)
            else:
                members.append(replace(found, outcome=outcome))
            progress.report("Indexing", done, len(outcomes))
    check_entries([member.entry for member in members])
    for member in members:
        if member.is_new:
            member.entry.save(note_path(member.outcome.output, "entries"))
    unit = next(filter(None, (each.entry.frame.metres_per_unit for each in members)), None)
    frames = (replace(each.entry.frame, metres_per_unit=unit) for each in members)
    return [
        replace(each, entry=replace(each.entry, frame=f)) for each, f in zip(members, frames, strict=True)
    ]


def _shared_frame(job: Job, outcomes: Sequence[Outcome], earlier: Frame | None) -> Frame | None:
    for outcome in outcomes:
        try:
            own = metric_frame(job.open(outcome))
        except FewpointError:
            continue  # which is reported in its turn
        if earlier and earlier.projection and own.projection:
            away = np.abs(earlier.apply(own.undo(np.ones((1, 3))))).max()
            return replace(own, projection=earlier.projection) if away < _NEAR else own
        return own
    return None


def _examine(job: Job, like: Frame | None, outcome: Outcome) -> Member:
    output, fields = outcome.output, [channel.name for channel in job.plan.channels]
    for file in formats.files_written(output):
        clear_partial_files(file)
    reading = repr((fields, job.up, like and (like.projection, like.up)))
    contents = provenance.digest(reading, files=formats.files_read(outcome.scan))
    scan, known = (
        job.open(outcome),
        CatalogueEntry.recalled(note_path(output, "entries"), outcome.scan, contents),
    )
    entry = known or CatalogueEntry.of(scan, contents, metric_frame(scan, like=like), fields)
    if len(entry.sample):
        check_fields(job.plan, scan, FieldSummary.of(entry.values))
    refusal = None
    try:
        job.check_output(outcome, scan)
    except FewpointError as error:
        refusal = error.with_traceback(None)
    is_intact = provenance.is_finished(output, provenance.receipt_of(output).work)
    return Member(outcome, entry, known is None, is_intact, refusal)
