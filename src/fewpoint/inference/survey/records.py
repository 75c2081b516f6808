"""What is on record for one file of a survey, beside its receipt."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from fewpoint.io import provenance
from fewpoint.io.notes import note_path, read_arrays, read_facts, write_note


@dataclass(frozen=True, eq=False)
class FileRecord:
    """One prediction of a file. It has three notes.

    `note` holds its clusters, seam and copies. `draft` holds the prediction until the result is written,
    where that must wait for other files. The third holds the ids that the survey gave its clusters.

    Attributes:
        work: As in `Layout`.
        job: What names the run of the job that made it, within which a cluster has one number.
        seam: The contents of the files that have points in its seam.
    """

    output: Path
    work: str
    job: str
    seam: tuple[str, ...] = ()

    @classmethod
    def recalled(cls, output: Path, work: str) -> Self | None:
        facts = read_facts(note_path(output, "predictions"))
        return cls(output, work, facts["job"], tuple(facts["seam"])) if facts.get("work") == work else None

    @property
    def note(self) -> Path:
        return note_path(self.output, "predictions")

    @property
    def draft(self) -> Path:
        return note_path(self.output, "drafts")

    @property
    def has_draft(self) -> bool:
        return read_facts(self.draft).get("job") == self.job

    def save_draft(self, arrays: Iterable[tuple[str, np.ndarray]]) -> None:
        write_note(self.draft, {"job": self.job}, arrays)

    def saved(
        self, clusters: np.ndarray, outline: np.ndarray, copies: np.ndarray, seam: dict[str, np.ndarray]
    ) -> Self:
        """`clusters` ascend, and `outline` has the confidence in each."""
        arrays = seam | {"clusters": clusters, "outline": outline, "copies": copies}
        write_note(self.note, {"work": self.work, "job": self.job, "seam": list(seam)}, arrays.items())
        return replace(self, seam=tuple(seam))

    def clusters(self) -> np.ndarray:
        return read_arrays(self.note, "clusters")[0]

    def ids(self) -> np.ndarray:
        """One for each cluster, or zeros if none were given yet."""
        facts = read_facts(note_path(self.output, "ids"))
        return np.array(facts["ids"], np.int64) if facts.get("job") == self.job else 0 * self.clusters()

    def save_ids(self, ids: np.ndarray) -> None:
        if len(ids):
            write_note(note_path(self.output, "ids"), {"job": self.job, "ids": ids.tolist()})

    def stamp(self, ids: np.ndarray) -> str:
        """The work on the receipt of a result with these ids."""
        return provenance.digest(self.work, self.job * bool(len(ids)), ids.astype(np.int64).tobytes())


def highest_id(output: Path) -> int:
    """In this result, whichever work made it."""
    return max(read_facts(note_path(output, "ids")).get("ids", [0]))
