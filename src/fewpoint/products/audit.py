"""An audit: a result's accuracy, counted on random points whose class a person gave."""

import logging

import numpy as np

from fewpoint.core.classes import ClassTable
from fewpoint.core.errors import FewpointError, first_few
from fewpoint.core.labels import Labels, ScanLabels
from fewpoint.inference.stored import StoredPrediction
from fewpoint.semantic.estimate import Estimate

log = logging.getLogger(__name__)


def held_out_answers(answers: Labels, trained_on: Labels, classes: ClassTable, name: str) -> ScanLabels:
    """The answers that were not learned from, in the codes of `classes`, with -1 for one that it lacks."""
    (given,) = answers.scans
    codes, lacking = np.full(len(given), -1), []
    for code, key in answers.names.keys_given().items():
        try:
            codes[given.classes == code] = classes.code_of(key)
        except FewpointError:
            lacking.append(str(key))
    if lacking:
        log.warning("%s has classes that no click has, which count as errors: %s.", name, first_few(lacking))
    kept = ~np.isin(given.index, trained_on.scans[0].index)
    if not kept.any():
        raise FewpointError(
            f"{name} has no answers that were not also learned from. Fill in its 'class' column, and leave "
            "it out of --labels."
        )
    return ScanLabels(given.index[kept], codes[kept])


def audit(stored: StoredPrediction, answers: ScanLabels) -> Estimate:
    right = first = 0
    for chunk in stored.chunks():
        here = answers[(answers.index >= first) & (answers.index < first + len(chunk))]
        right += int(np.count_nonzero(chunk.classes[here.index - first] == here.classes))
        first += len(chunk)
    return Estimate.of_sample(right / len(answers), len(answers))
