"""One job of a survey: it reads its files and their margin, predicts, and writes its own results."""

import secrets
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fewpoint.core.errors import FewpointError
from fewpoint.data.margins import MarginScene, Part
from fewpoint.inference.crew import Start
from fewpoint.inference.rules import Rules
from fewpoint.inference.stored import StoredPrediction
from fewpoint.inference.survey.baseline import Baseline
from fewpoint.inference.survey.records import FileRecord
from fewpoint.inference.survey.seams import Seams
from fewpoint.inference.tiles import predict_scene


class Target(NamedTuple):
    """A result to make. One that must wait for its ids or heights, or for its place, is left as a draft."""

    output: Path
    work: str
    waits: bool


class Predicted(NamedTuple):
    """`counts` are those of the result's classes, if it was written."""

    record: FileRecord
    counts: Counter[int] | None


@dataclass(frozen=True, eq=False)
class SurveyJob:
    """There is a target for each of the `parts` that is read whole."""

    baseline: Baseline
    rules: Rules
    overwrite: bool
    parts: Sequence[Part]
    targets: Sequence[Target]


def predict_job(start: Start, job: SurveyJob) -> list[Predicted | FewpointError]:
    """It may be run again after any part of it, as when its worker is killed."""
    base, name, done = job.baseline, secrets.token_hex(8), list[Predicted | FewpointError]()
    scene = MarginScene(
        job.parts, base.plan, base.anchor, at_home=base.at_home, keep_classes=bool(job.rules.kept)
    )
    seams = Seams(scene, [part.entry.contents for part in job.parts])
    with start(len(scene.tiles())) as workers:
        results = predict_scene(scene, workers, job.rules, watch=seams)
    for number, result, target in zip(scene.own, results, job.targets, strict=True):
        record = FileRecord(target.output, target.work, name)
        try:
            clusters, outline = _draft(record, result) if target.waits else (np.zeros(0, np.int64),) * 2
            record = record.saved(
                clusters, outline, seams.copies(number), seams.of(number, result.object_ids)
            )
            if not target.waits:
                result.write(target.output, overwrite=job.overwrite, work=record.stamp(clusters))
                record.draft.unlink(missing_ok=True)
            done.append(Predicted(record, None if target.waits else result.counts()))
        except FewpointError as error:
            done.append(error.with_traceback(None))
        result.scan.release()
    return done


def _draft(record: FileRecord, result: StoredPrediction) -> tuple[np.ndarray, np.ndarray]:
    """Set the prediction aside. Returns its clusters, and the mean confidence in the outline of each."""
    sums = np.zeros((2, 1 + max((ids.max() for ids in result.object_ids.values()), default=0)))

    def arrays() -> Iterator[tuple[str, np.ndarray]]:
        for number, chunk in enumerate(result.chunks()):
            yield f"classes{number}", chunk.classes
            yield f"confidence{number}", chunk.confidence
            if chunk.instance is not None:
                yield f"instance{number}", chunk.instance
                for row, weights in enumerate((None, chunk.instance_confidence)):
                    sums[row] += np.bincount(chunk.instance, weights, sums.shape[1])

    record.save_draft(arrays())
    clusters = 1 + np.flatnonzero(sums[0, 1:])
    return clusters, sums[1, clusters] / sums[0, clusters]
