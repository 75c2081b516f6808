"""Running a survey: finding what is due, handing out its jobs, and writing what had to wait for others."""

from collections import Counter, deque
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from fewpoint.core import progress
from fewpoint.core.errors import FewpointError
from fewpoint.inference.crew import Crew, Hire
from fewpoint.inference.job import Collector, Job, Outcome
from fewpoint.inference.survey.admission import Member, admit
from fewpoint.inference.survey.baseline import Baseline
from fewpoint.inference.survey.layout import Layout
from fewpoint.inference.survey.numbering import Numbering
from fewpoint.inference.survey.predicting import Predicted, SurveyJob, Target, predict_job
from fewpoint.inference.survey.records import FileRecord, highest_id
from fewpoint.inference.survey.saved import SavedResult
from fewpoint.io import check_output, finishing_all, provenance
from fewpoint.io.notes import note_path
from fewpoint.io.partial_files import clear_partial_files


def predict_survey(
    job: Job, outcomes: Sequence[Outcome], table: Path, collector: Collector, hire: Hire
) -> None:
    """Fill in the `outcomes`. Any `table` of objects is one for them all, and lies among their outputs."""
    clear_partial_files(table)
    if job.write_table:
        check_output(table, [], "table", overwrite=job.overwrite)
    earlier = Baseline.recalled(note := note_path(table, "surveys"), job)
    if not (members := admit(job, outcomes, earlier.frame if earlier else None, hire)):
        return
    layout = _layout(job, members, earlier)
    run = _Run(job, members, layout, collector)
    if job.plan.object_classes and _refuse_clashing_ids(members, run.results):
        return
    if layout.baseline is not earlier:
        layout.baseline.save(note, job)
    run.predict(hire, [outcome.output for outcome in outcomes if outcome.error and outcome.output.exists()])
    run.collect(hire, table, is_whole=len(members) == len(outcomes))
    job.note_stale(table, outcomes)


def _layout(job: Job, members: Sequence[Member], earlier: Baseline | None) -> Layout:
    """On the earlier baseline while that spares work, since another would change every result."""
    entries, kept = [member.entry for member in members], [False]
    if earlier:
        layout = Layout.of(earlier, entries, job.recipe)
        pairs = zip(members, layout.works, strict=True)
        if all(kept := [bool(FileRecord.recalled(each.outcome.output, work)) for each, work in pairs]):
            return layout
    with progress.listening(None):
        fresh = Baseline.of(job, entries)
    return (
        layout
        if earlier and any(kept) and earlier.serves_for(fresh)
        else Layout.of(fresh, entries, job.recipe)
    )


def _refuse_clashing_ids(members: Sequence[Member], results: dict[int, SavedResult]) -> bool:
    """Write no part of a survey beside a result of other work that stays, and numbers its objects too."""
    stale = [
        each.outcome.output
        for number, each in enumerate(members)
        if each.outcome.error and (number not in results or results[number].is_draft)
        if each.outcome.output.exists() and provenance.receipt_of(each.outcome.output).work
    ]
    for outcome in (member.outcome for member in members if stale):
        if not (outcome.error or outcome.skipped):
            cause = f"its object ids would clash with those in {stale[0]}, which is not replaced"
            remedy = "Move that file, or add --overwrite."
            outcome.fail(FewpointError(f"{outcome.output} is not written: {cause}. {remedy}"))
    return bool(stale)


class _Run:
    """`results` has the files that are predicted, by number."""

    def __init__(self, job: Job, members: Sequence[Member], layout: Layout, collector: Collector) -> None:
        self._job, self._layout, self._collector = job, layout, collector
        self._outcomes = [member.outcome for member in members]
        self._writing: deque[tuple[int, Callable[[], Counter[int] | FewpointError]]] = deque()
        self._held: list[int] = []  # for their heights
        self.results: dict[int, SavedResult] = {}
        for number, member in enumerate(members):
            self._recall(number, member)

    def predict(self, hire: Hire, staying: Sequence[Path]) -> None:
        """Predict what is due. No new id is one that the refused outputs, which are `staying`, have."""
        job, layout = self._job, self._layout
        is_needed = bool(job.plan.object_classes or self._collector.files or self._collector.heights)
        lacking = [number for number in range(len(self._outcomes)) if number not in self.results]
        groups = layout.jobs([number for number in lacking if is_needed or not self._outcomes[number].error])
        highest = [
            *map(highest_id, staying),
            *(each.record.ids().max(initial=0) for each in self.results.values()),
        ]
        neighbours = layout.neighbours() if job.plan.object_classes else [set()] * len(self._outcomes)
        numbering = Numbering(
            neighbours, [entry.contents for entry in layout.entries], max(highest, default=0)
        )
        with hire(len(groups) or sum(each.is_draft for each in self.results.values())) as crew:
            for number, result in self.results.items():
                self._number(numbering, crew, number, result.record)
            done = crew.each(partial(predict_job, crew.start), map(self._job_of, groups))
            progress.report("Predicting", count := 0, total := sum(map(len, groups)))
            for group, found in zip(groups, done, strict=True):
                each = [found] * len(group) if isinstance(found, FewpointError) else found
                for number, predicted in zip(group, each, strict=True):
                    self._number(numbering, crew, number, self._take(number, predicted))
                progress.report("Predicting", count := count + len(group), total)
            self._finish_writing(0)

    def collect(self, hire: Hire, table: Path, *, is_whole: bool) -> None:
        """Make what needs every result: the terrain, and so the heights, the rasters and the tables."""
        job, collector = self._job, self._collector
        results = [self.results[number] for number in sorted(self.results)]
        if not results or not (collector.files or job.write_table or self._held):
            return
        stamps = (each.stamp() for each in results)
        work = provenance.digest(job.recipe, *stamps) * (
            is_whole and not any(each.is_edited for each in results)
        )
        is_due = {
            file: not (work and provenance.is_finished(file, work)) for file in [*collector.files, table]
        }
        if self._held or any(map(is_due.get, collector.files)):
            collector.add(results, table.name)
            with hire(len(self._held), movable=False) as crew:
                for done, number in enumerate(self._held, 1):
                    self._write(crew, number)
                    progress.report("Writing", done, len(self._held))
                self._finish_writing(0)
            with finishing_all():
                collector.write(overwrite=job.overwrite, work=work)
        if job.write_table and is_due[table]:
            job.write_table(results, table, overwrite=job.overwrite, work=work)

    def _recall(self, number: int, member: Member) -> None:
        outcome = member.outcome
        if record := FileRecord.recalled(outcome.output, self._layout.works[number]):
            is_written = provenance.receipt_of(outcome.output).work == record.stamp(record.ids())
            outcome.skipped = is_written and member.is_intact
            is_edited = (
                is_written and not outcome.skipped and bool(member.refusal) and outcome.output.exists()
            )
            if outcome.skipped or is_edited:
                self._keep(number, record, is_draft=False).is_edited = is_edited
                record.draft.unlink(missing_ok=True)
            elif record.has_draft:
                self._keep(number, record, is_draft=True)
        if member.refusal and not outcome.skipped:
            outcome.fail(member.refusal)

    def _keep(self, number: int, record: FileRecord, *, is_draft: bool) -> SavedResult:
        entry, plan = self._layout.entries[number], self._layout.baseline.plan
        self.results[number] = SavedResult(entry, record, plan, self._job.rules, is_draft=is_draft)
        return self.results[number]

    def _job_of(self, group: list[int]) -> SurveyJob:
        job, layout, outcomes = self._job, self._layout, self._outcomes
        all_wait = bool(job.plan.object_classes) or self._collector.heights
        targets = [
            Target(outcomes[n].output, layout.works[n], all_wait or bool(outcomes[n].error)) for n in group
        ]
        return SurveyJob(layout.baseline, job.rules, job.overwrite, layout.parts(group), targets)

    def _take(self, number: int, predicted: Predicted | FewpointError) -> FileRecord | None:
        if isinstance(predicted, FewpointError):
            self._outcomes[number].fail(predicted)
            return None
        self._outcomes[number].counts = predicted.counts or Counter()
        return self._keep(number, predicted.record, is_draft=predicted.counts is None).record

    def _number(self, numbering: Numbering, crew: Crew, number: int, record: FileRecord | None) -> None:
        """Take in one more file, and write all those whose ids that settles."""
        numbering.add(number, record)
        for settled, ids in numbering.settled():
            result = self.results[settled]
            if result.is_edited or (not result.is_draft and np.array_equal(ids, result.record.ids())):
                continue
            if result.is_draft:
                result.record.save_ids(ids)
            if not self._outcomes[settled].error:
                result.ids = None if result.is_draft else ids
                if self._collector.heights:
                    self._held.append(settled)
                else:
                    self._write(crew, settled)

    def _write(self, crew: Crew, number: int) -> None:
        deliver = partial(self.results[number].deliver, overwrite=self._job.overwrite)
        self._writing.append((number, crew.attempt(deliver)))
        self._finish_writing(4 * crew.slots)

    def _finish_writing(self, most: int) -> None:
        """Wait until no more than so many results are being written."""
        while len(self._writing) > most:
            number, wait = self._writing.popleft()
            result, outcome, counts = self.results[number], self._outcomes[number], wait()
            if isinstance(counts, FewpointError):
                outcome.fail(counts)
                continue
            if result.ids is not None:
                result.record.save_ids(result.ids)
            result.record.draft.unlink(missing_ok=True)
            result.ids, result.is_draft, outcome.skipped, outcome.counts = None, False, False, counts
