"""Labels, once they have been matched to the points of scans."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from fewpoint.core.classes import MAX_CODE, ClassTable, assign_codes
from fewpoint.core.spill import Shelf, Spill


@dataclass(frozen=True, eq=False)
class ScanLabels:
    """The labelled points of one scan, survey or tile.

    Attributes:
        index: (M,) int64 positions in it, ascending and unique.
        classes: (M,) uint8 class codes.
        instance: (M,) int64 object ids that count within it, with 0 for no object;
            None if the labels say nothing about objects.
    """

    index: np.ndarray
    classes: np.ndarray
    instance: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, rows: np.ndarray) -> "ScanLabels":
        instance = None if self.instance is None else self.instance[rows]
        return ScanLabels(self.index[rows], self.classes[rows], instance)

    @classmethod
    def none(cls) -> "ScanLabels":
        return cls(np.zeros(0, np.int64), np.zeros(0, np.uint8))

    @classmethod
    def join(cls, parts: Sequence["ScanLabels"]) -> "ScanLabels":
        """One label for each point of the parts: that of the first part to have one."""
        ids = [np.zeros(len(part), np.int64) if part.instance is None else part.instance for part in parts]
        joined = cls(
            np.concatenate([part.index for part in parts]),
            np.concatenate([part.classes for part in parts]),
            np.concatenate(ids) if any(part.instance is not None for part in parts) else None,
        )
        is_ordered = (np.diff(joined.index) > 0).all()
        return joined if is_ordered else joined[np.unique(joined.index, return_index=True)[1]]

    def among(self, points: np.ndarray) -> "ScanLabels":
        """The labels of these (N,) points, indexed by their places among them."""
        if len(self) <= len(points) // 8:
            places = np.flatnonzero(np.isin(points, self.index))
            rows = np.searchsorted(self.index, points[places])
        else:
            rows = np.searchsorted(self.index, points).clip(max=len(self) - 1)
            places = np.flatnonzero(self.index[rows] == points)
            rows = rows[places]
        return replace(self[rows], index=places)


class LabelStore(Sequence[ScanLabels]):
    """The labels of many scans or tiles, which wait in a temporary file."""

    def __init__(self, entries: Iterable[ScanLabels] = ()) -> None:
        self._spill, self._shelves = Spill(), list[list[Shelf]]()
        for labels in entries:
            self.append(labels)

    def append(self, labels: ScanLabels) -> None:
        self._shelves.append([self._spill.put(each) for each in vars(labels).values() if each is not None])

    def __len__(self) -> int:
        return len(self._shelves)

    def __getitem__(self, number: int) -> ScanLabels:  # type: ignore[override]
        return ScanLabels(*map(self._spill.get, self._shelves[number]))


@dataclass(frozen=True, eq=False)
class Labels:
    """The labels of a training run.

    Attributes:
        scans: One entry per scan, in the order that the scans were given. An entry may be empty.
        names: Every class that occurs.
        source_fields: The scan fields that the labels came from, which must never be features.
        known: The classes that a scan or a model has already, whose codes these labels respect.
        object_names: The user's own name for each object id that stands for one.
    """

    scans: Sequence[ScanLabels]
    names: ClassTable
    source_fields: tuple[str, ...] = ()
    known: Mapping[int, str] = field(default_factory=dict)
    object_names: Mapping[int, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return sum(map(len, self.scans))

    @property
    def has_objects(self) -> bool:
        return any(scan.instance is not None and scan.instance.any() for scan in self.scans)

    def updated(self, newer: "Labels") -> "Labels":
        """These labels with `newer` ones, which win where both label a point. A name is one class in both."""
        keys = [labels.names.keys_given() for labels in (self, newer)]
        codes, names = assign_codes((key for each in keys for key in each.values()), self.known)
        old, new = (
            labels._recoded({code: codes[key] for code, key in each.items()})
            for labels, each in zip((self, newer), keys, strict=True)
        )
        scans = self._stored(ScanLabels.join(pair) for pair in zip(new, old, strict=True))
        spelt = {**self.object_names, **newer.object_names}
        return replace(self, scans=scans, names=names, object_names=spelt)._compacted()

    def beside(self, known: Mapping[int, str]) -> "Labels":
        """With codes that suit these classes too: the same name is the same class, and a new one is apart."""
        return replace(self, known={**self.known, **known})._compacted()

    def without(self, index: np.ndarray) -> "Labels":
        """The labels of one scan, less those of the points at these positions."""
        (scan,) = self.scans
        return replace(self, scans=(scan[~np.isin(scan.index, index)],))._compacted()

    def _compacted(self) -> "Labels":
        """Without the classes that have no label left, so that codes do not depend on what was removed."""
        keys = self.names.only(
            c for scan in self.scans for c in np.unique(scan.classes).tolist()
        ).keys_given()
        codes, names = assign_codes(keys.values(), self.known)
        scans = self._stored(self._recoded({code: codes[key] for code, key in keys.items()}))
        return replace(self, scans=scans, names=names)

    def _stored(self, scans: Iterable[ScanLabels]) -> Sequence[ScanLabels]:
        return LabelStore(scans) if len(self.scans) > 1 else tuple(scans)

    def _recoded(self, codes: dict[int, int]) -> Iterator[ScanLabels]:
        table = np.zeros(MAX_CODE + 1, np.uint8)
        table[list(codes)] = list(codes.values())
        return (replace(scan, classes=table[scan.classes]) for scan in self.scans)
