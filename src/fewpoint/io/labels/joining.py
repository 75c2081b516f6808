"""Whether an id that two label files share is one object or two."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from fewpoint.core.errors import FewpointError
from fewpoint.core.metrics import count_rows
from fewpoint.io.frame import metric_frame
from fewpoint.io.labels.ids import HASHED
from fewpoint.io.labels.nearest import placed_chunks
from fewpoint.io.scan import Scan, in_turn

log = logging.getLogger(__name__)

_ONE, _TWO = 1.5, 4  # the extent of both together, in extents of one object
_SLIMMEST = 0.1  # the least width of an object, as a share of its height


@dataclass(frozen=True, eq=False)
class _Part:
    """The labels that one file gives one id: their (M,) rows, their classes and the corners of their box."""

    rows: np.ndarray
    codes: set[int]
    low: np.ndarray
    high: np.ndarray


def separate_ids(labels: np.ndarray, scans: Sequence[Scan], names: Sequence[str]) -> None:
    """Give a new id, in place, to each object that only has its number in common with an earlier file's.

    Args:
        labels: Records with the `file`, `scan`, `index`, `code` and `instance` of each label.
        names: What messages call each file.
    """
    counted = np.flatnonzero((labels["instance"] > 0) & (labels["instance"] < HASHED))
    if len(names) < 2 or not len(counted):
        return
    highest = int(labels["instance"][counted].max())
    new_ids: dict[tuple[int, int], int] = {}
    for number, scan in enumerate(in_turn(scans)):
        rows = counted[labels["scan"][counted] == number]
        used = count_rows(labels["instance"][rows], labels["file"][rows])
        if len({instance for instance, _ in used}) == len(used):
            continue
        parts = _parts(labels, rows, scan)
        for (file, instance), earlier in _earlier_parts(parts, names).items():
            if earlier is None:
                given = new_ids.setdefault((file, instance), highest + len(new_ids) + 1)
            else:
                given = labels["instance"][parts[earlier][instance].rows[0]]
            labels["instance"][parts[file][instance].rows] = given
    for file in sorted({file for file, _ in new_ids}):
        log.info("%s uses the ids of an earlier file for other objects, which are kept apart.", names[file])


def _parts(labels: np.ndarray, rows: np.ndarray, scan: Scan) -> dict[int, dict[int, _Part]]:
    """The parts among these rows by file and id, in the order of the files."""
    rows = rows[np.lexsort((labels["instance"][rows], labels["file"][rows]))]
    own, xyz = labels[rows], np.empty((len(rows), 3))
    for start, chunk in placed_chunks(scan, metric_frame(scan)):
        here = (own["index"] >= start) & (own["index"] < start + len(chunk))
        xyz[here] = chunk[own["index"][here] - start]
    parts: dict[int, dict[int, _Part]] = defaultdict(dict)
    starts = np.flatnonzero(np.diff(own["file"]) | np.diff(own["instance"])) + 1
    for at in np.split(np.arange(len(rows)), starts):
        part = _Part(rows[at], set(np.unique(own["code"][at]).tolist()), xyz[at].min(0), xyz[at].max(0))
        parts[int(own["file"][at[0]])][int(own["instance"][at[0]])] = part
    return parts


def _earlier_parts(
    parts: dict[int, dict[int, _Part]], names: Sequence[str]
) -> dict[tuple[int, int], int | None]:
    """For each file and id that was used before, the earlier file with the same object, or None."""
    sizes = defaultdict(list)
    for part in (part for own in parts.values() for part in own.values() if (part.high > part.low).any()):
        sizes[min(part.codes)].append(part.high - part.low)
    usual = {code: np.median(each, axis=0) for code, each in sizes.items()}

    found: dict[tuple[int, int], int | None] = {}
    unclear = []
    for first, second in combinations(parts, 2):
        shared = sorted(parts[first].keys() & parts[second].keys())
        verdicts = {each: _is_one(parts[first][each], parts[second][each], usual) for each in shared}
        clear = set(verdicts.values()) - {None}
        for instance, verdict in verdicts.items():
            if verdict is None and len(clear) == 1:  # the other ids show how the two files are numbered
                (verdict,) = clear
            if verdict is None:
                unclear.append((first, second, instance))
            if found.get((second, instance)) is None:
                found[second, instance] = first if verdict else None
    for first, second, instance in unclear:
        if found[second, instance] is None:
            raise FewpointError(
                f"{names[first]} and {names[second]} both use the object id {instance}, and their labels do "
                "not show whether that is one object or two. For two, give them different ids. For one, put "
                "its labels in one file."
            )
    return dict(sorted(found.items()))


def _is_one(a: _Part, b: _Part, usual: dict[int, np.ndarray]) -> bool | None:
    """Whether two parts are one object; None if that is not plain. `usual` is each class's (3,) extent."""
    if not a.codes & b.codes:
        return False
    size = np.max([a.high - a.low, b.high - b.low, usual.get(min(a.codes & b.codes), np.zeros(3))], axis=0)
    width = max(size[0], size[1], _SLIMMEST * size[2])
    size = np.array([width, width, max(size[2], width)])
    together = np.maximum(a.high, b.high) - np.minimum(a.low, b.low)
    if (together <= _ONE * size).all():
        return True
    return False if width and (together > _TWO * size).any() else None
