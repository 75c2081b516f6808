"""Giving each object of a survey one id, as its files come in, and changing few earlier ids."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from fewpoint.inference.survey.records import FileRecord
from fewpoint.inference.survey.seams import links

Cluster = tuple[int, int]
"""A file's number, and the position of one of its clusters."""


@dataclass(eq=False)
class _SurveyObject:
    """One with several clusters. `earlier` are the ids that they had."""

    clusters: list[Cluster]
    files: set[int]
    earlier: set[int]
    id: int = 0


@dataclass(eq=False)
class _File:
    record: FileRecord
    clusters: np.ndarray
    earlier: np.ndarray
    objects: dict[int, _SurveyObject] = field(default_factory=dict)
    awaited: int | None = None


class Numbering:
    """A file gets its ids once no file to come can add to its objects. Memory follows the files that wait.

    Args:
        neighbours: Of each file.
        contents: Each file's, which name it in seams.
        highest: Of the ids in the results that stay. New ones follow it.
    """

    def __init__(self, neighbours: Sequence[set[int]], contents: Sequence[str], highest: int) -> None:
        self._neighbours, self._contents, self._highest = neighbours, contents, highest
        self._to_come, self._taken = set(range(len(contents))), np.arange(highest + 1) == 0
        self._waiting: dict[int, _File] = {}

    def add(self, number: int, record: FileRecord | None) -> None:
        """Take in a file, with None for one that has no prediction."""
        self._to_come.remove(number)
        if record is None:
            return
        file = self._waiting[number] = _File(record, record.clusters(), record.ids())
        ids, counts = np.unique(file.earlier[file.earlier > 0], return_counts=True)
        for shared in ids[counts > 1]:  # a written result cannot tell these apart any more
            self._join((number, at) for at in np.flatnonzero(file.earlier == shared).tolist())
        for other in sorted(self._neighbours[number] & self._waiting.keys()):
            for clusters in self._shared(number, other):
                self._join(clusters)

    def settled(self) -> Iterator[tuple[int, np.ndarray]]:
        """The files whose ids are now final, with one for each cluster."""
        for number, file in sorted(self._waiting.items()):
            if file.awaited not in self._to_come:
                reached = {number}.union(*(each.files for each in file.objects.values()))
                near = (other for each in reached for other in self._neighbours[each])
                file.awaited = next((other for other in near if other in self._to_come), None)
                if file.awaited is None:
                    yield number, self._ids(self._waiting.pop(number))

    def _ids(self, file: _File) -> np.ndarray:
        ids = np.zeros(len(file.clusters), np.int64)
        for at, earlier in enumerate(file.earlier.tolist()):
            if whole := file.objects.get(at):
                ids[at] = whole.id = whole.id or self._take(whole.earlier)
            else:
                ids[at] = self._take([earlier])
        return ids

    def _take(self, earlier: Iterable[int]) -> int:
        """The lowest of these ids that no other object has, or else a new one."""
        if free := [each for each in earlier if not self._taken[each]]:
            self._taken[min(free)] = True
            return min(free)
        self._highest += 1
        return self._highest

    def _shared(self, *pair: int) -> Iterable[list[Cluster]]:
        """Sets of the clusters of two files that are one object."""
        files = [self._waiting[number] for number in pair]
        records = [file.record for file in files]
        if records[0].job == records[1].job:
            common = np.intersect1d(files[0].clusters, files[1].clusters).tolist()
            rows = [[side, cluster, cluster] for cluster in common for side in (0, 1)]
        else:
            notes, seams = [each.note for each in records], [each.seam for each in records]
            rows = links(notes, seams, [self._contents[number] for number in pair]).tolist()
        objects = defaultdict(list)
        for side, cluster, whole in rows:
            at = int(np.searchsorted(own := files[side].clusters, cluster))
            if at < len(own) and own[at] == cluster:
                objects[whole].append((pair[side], at))
        return [clusters for clusters in objects.values() if len(clusters) > 1]

    def _join(self, clusters: Iterable[Cluster]) -> None:
        each = []
        for number, at in clusters:
            file = self._waiting[number]
            each.append(
                file.objects.setdefault(at, _SurveyObject([(number, at)], {number}, {int(file.earlier[at])}))
            )
        largest = max(each, key=lambda whole: len(whole.clusters))
        for other in set(each) - {largest}:
            largest.clusters += other.clusters
            largest.files |= other.files
            largest.earlier |= other.earlier
            for number, at in other.clusters:
                self._waiting[number].objects[at] = largest
