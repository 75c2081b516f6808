"""Labels, once they have been matched to the points of scans."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class ScanLabels:
    """The labelled points of one scan.

    Attributes:
        index: (M,) int64 positions in the scan, ascending and unique.
        classes: (M,) uint8 class codes.
        instance: (M,) int64 object ids that count within this scan, with 0 for no object;
            None if the labels say nothing about objects.
    """

    index: np.ndarray
    classes: np.ndarray
    instance: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.index)


@dataclass(frozen=True, eq=False)
class Labels:
    """The labels of a training run.

    Attributes:
        scans: One entry per scan, in the order that the scans were given. An entry may be empty.
        names: The name of every class code that occurs, in ascending order of code.
        source_fields: The scan fields that the labels came from, which must never be features.
    """

    scans: tuple[ScanLabels, ...]
    names: dict[int, str]
    source_fields: tuple[str, ...] = ()

    def __len__(self) -> int:
        return sum(map(len, self.scans))

    @property
    def has_objects(self) -> bool:
        return any(scan.instance is not None and scan.instance.any() for scan in self.scans)
