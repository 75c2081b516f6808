"""What `suggest` answers with, and the file that a person fills in."""

import os
from dataclasses import dataclass

import numpy as np

from fewpoint.io import check_output, recording, write_csv


@dataclass(frozen=True)
class Doubt:
    """A click that looks mistaken: its point, the class that it was given, and the one it looks like."""

    index: int
    xyz: tuple[float, ...]
    given: str
    guess: str


@dataclass(frozen=True, eq=False)
class Suggestions:
    """The points most worth labelling next, best first.

    Attributes:
        index: (K,) positions in the scan.
        xyz: (K, 3) in the scan's own coordinates.
        guess: The name of the class that the model gives each; "" with no model.
        confidence: (K,) the chance that it gives that class; NaN with no model.
        novel: (K,) True for a point unlike any click, False for one between two classes.
        doubts: The existing clicks that look mistaken, the worst first.
        for_audit: Whether they were drawn at random, to measure the accuracy.
    """

    index: np.ndarray
    xyz: np.ndarray
    guess: list[str]
    confidence: np.ndarray
    novel: np.ndarray
    doubts: list[Doubt]
    for_audit: bool = False

    @classmethod
    def at_random(cls, index: np.ndarray, xyz: np.ndarray) -> "Suggestions":
        count = len(index)
        return cls(
            index, xyz, [""] * count, np.full(count, np.nan), np.zeros(count, bool), [], for_audit=True
        )

    def __len__(self) -> int:
        return len(self.index)

    def write(self, path: str | os.PathLike, *, overwrite: bool = False) -> None:
        """Write a clicks file with `class` left empty. Only with `overwrite` does it replace a filled one."""
        check_output(path, [], "table", overwrite=overwrite)
        self.write_checked(path, overwrite=overwrite)

    def write_checked(self, path: str | os.PathLike, *, overwrite: bool) -> None:
        """`write`, to a path that was checked before the points were chosen."""
        reasons = ["audit" if self.for_audit else "new" if novel else "unsure" for novel in self.novel]
        columns = self.xyz.tolist(), self.guess, self.confidence.tolist(), reasons
        rows = (
            [*map(_short, xyz), None, guess, round(sure, 2) if guess else None, reason]
            for xyz, guess, sure, reason in zip(*columns, strict=True)
        )
        with recording(path, overwrite=overwrite):
            write_csv(path, ["x", "y", "z", "class", "guess", "confidence", "reason"], rows)


def _short(value: float) -> float:
    """Without the last digits, which only show that 0.01 is not a binary fraction."""
    return float(f"{value:.14g}")
