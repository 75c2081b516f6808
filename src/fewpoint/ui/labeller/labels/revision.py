"""The classes and labels after some edit. An edit makes a new revision, which shares what did not change."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fewpoint.core.classes import FIRST_FREE_CODE, MAX_CODE, ClassTable, assign_codes
from fewpoint.core.errors import FewpointError
from fewpoint.core.labels import Labels, ScanLabels
from fewpoint.io.labels.ids import object_ids
from fewpoint.io.labels.painted import MOST_POINTS
from fewpoint.ui.class_list import KEYS, LabelClass, key_of, same_class
from fewpoint.ui.colours import css
from fewpoint.ui.labeller.labels.row import Row

Locate = Callable[[np.ndarray], np.ndarray]
"""Gives the file's (K, 3) coordinates of the points at some positions in the scan."""


@dataclass(frozen=True)
class Revision:
    """The classes, the rows of the clicks file, and those of the audit, which are not learned from.

    It `mends` if the labels go on top of a given model, and so need not tell every class.
    """

    classes: tuple[LabelClass, ...] = ()
    rows: tuple[Row, ...] = ()
    audit: tuple[Row, ...] = ()
    mends: bool = False

    def named(self, name: str) -> LabelClass | None:
        return next((each for each in self.classes if same_class(each.name, name)), None)

    def with_id(self, id: int | None) -> LabelClass:
        if not (found := [each for each in self.classes if each.id == id]):
            raise FewpointError("Pick a class first, or add one.")
        return found[0]

    @cached_property
    def labelling(self) -> tuple[Row, ...]:
        """The rows that label points of this scan."""
        return tuple(row for row in self.rows if row.name and len(row.points))

    @cached_property
    def labels(self) -> Labels:
        return labels_of(self.labelling)

    @cached_property
    def codes(self) -> dict[int, LabelClass]:
        """The classes that have labels, by the codes that `segment` gives them."""
        return {code: each for code, name in self.labels.names.items() if (each := self.named(name))}

    def predicted_as(self, starting: ClassTable) -> dict[int, LabelClass]:
        """As `codes`, but a model that is mended keeps those of its `starting` classes."""
        keys = {key_of(each.name): each for each in self.codes.values()}
        return {
            code: keys[key] for key, code in assign_codes(keys, starting if self.mends else {})[0].items()
        }

    @cached_property
    def split(self) -> tuple[str, ...]:
        """The names of the classes that are split into objects."""
        marked = {row.name for row in self.labelling if row.instance}
        return tuple(each.name for each in self.classes if each.objects or each.name in marked)

    @property
    def can_learn(self) -> bool:
        return len(self.labels.names) > (0 if self.mends else 1)

    @property
    def model_inputs(self) -> tuple[object, ...]:
        """All that the prediction depends on: revisions that have the same give the same."""
        return self.labelling if self.can_learn else (), self.split

    def free_instance(self) -> str:
        numbers = (
            int(row.instance) for row in self.rows if row.instance.isdecimal() and len(row.instance) < 10
        )
        return str(max(numbers, default=0) + 1)

    def with_class(self, name: str, colour: str | None = None) -> "Revision":
        """With a class of this name, which gets a free key and, unless another has it, this colour."""
        new = LabelClass(max((each.id for each in self.classes), default=-1) + 1, _tidied(name), "#000000")
        if self.named(new.name):
            return self
        codes, table = assign_codes(key_of(each.name) for each in (*self.classes, new))
        usual = colour or css(table.palette()[codes[key_of(new.name)]])
        spare = map(css, ClassTable().palette(range(FIRST_FREE_CODE, MAX_CODE))[FIRST_FREE_CODE:MAX_CODE])
        colours, keys = {each.colour for each in self.classes}, {each.key for each in self.classes}
        colour = next((each for each in (usual, *spare) if each not in colours), usual)
        free = [key for key in KEYS if key not in keys]
        new = replace(new, colour=colour, key=new.name if new.name in free else next(iter(free), ""))
        return replace(self, classes=(*self.classes, new))

    def restyled(self, old: LabelClass, **changes: Any) -> "Revision":
        """With another colour, key or `objects` for a class. One that had the key takes this one's."""
        new = replace(old, **changes)
        others = (
            replace(each, key=old.key) if new.key and each.key == new.key else each for each in self.classes
        )
        return replace(self, classes=tuple(new if each.id == old.id else each for each in others))

    def renamed(self, old: LabelClass, name: str) -> "Revision":
        """With a class and its labels renamed. Giving it another class's name merges it into that."""
        new = replace(old, name=_tidied(name))
        rest = replace(self, classes=tuple(each for each in self.classes if each != old))
        other = rest.named(new.name)

        def rename(rows: tuple[Row, ...]) -> tuple[Row, ...]:
            name = (other or new).name
            return tuple(row.labelled(name, row.instance) if row.name == old.name else row for row in rows)

        classes = rest.classes if other else tuple(new if each == old else each for each in self.classes)
        return replace(self, classes=classes, rows=rename(self.rows), audit=rename(self.audit))

    def without_class(self, old: LabelClass) -> "Revision":
        """Without a class and its labels on this scan. Its answers in the audit are to be given again."""
        return replace(
            self,
            classes=tuple(each for each in self.classes if each != old),
            rows=tuple(row for row in self.rows if row.name != old.name or not len(row.points)),
            audit=tuple(row.labelled("", "") if row.name == old.name else row for row in self.audit),
        )

    def erased(self, points: np.ndarray, locate: Locate) -> "Revision":
        """Without any label on these points."""
        return self._changing(points, locate, lambda click: None)

    def labelled(self, points: np.ndarray, label: Row, locate: Locate) -> "Revision":
        """With these points given the class and object of `label`, in place of any that they had.

        A click that is there already keeps its row, and its object unless that or its class changes.
        """

        def relabel(click: Row) -> Row:
            kept = click.instance if click.name == label.name else ""
            return click.labelled(label.name, label.instance or kept)

        revision = self._changing(points, locate, relabel)
        new = np.setdiff1d(points, _points_of(revision.labelling))
        parts = (new[start : start + MOST_POINTS] for start in range(0, len(new), MOST_POINTS))
        return replace(revision, rows=(*revision.rows, *(label.at(part, locate(part)) for part in parts)))

    def _changing(
        self, points: np.ndarray, locate: Locate, change: Callable[[Row], Row | None]
    ) -> "Revision":
        """With each click among `points` changed, and the rest of them cut out of the painted rows."""
        owners = np.repeat(np.arange(len(self.labelling)), [len(row.points) for row in self.labelling])
        changed: dict[Row, Row | None] = {}
        for number in np.unique(owners[np.isin(_points_of(self.labelling), points)]):
            row = self.labelling[number]
            left = row.points[~np.isin(row.points, points)]
            changed[row] = (
                change(row) if len(row.points) == 1 else row.at(left, locate(left)) if len(left) else None
            )
        return replace(self, rows=tuple(filter(None, (changed.get(row, row) for row in self.rows))))


def labels_of(rows: Iterable[Row]) -> Labels:
    """What `segment` makes of these rows: a point that was given two classes is left out."""
    rows = sorted(rows, key=lambda row: not row.instance)
    keys = {name: key_of(name) for name in dict.fromkeys(row.name for row in rows)}
    (codes, names), lengths = assign_codes(keys.values()), [len(row.points) for row in rows]
    index = _points_of(rows)
    classes = np.repeat(np.array([codes[keys[row.name]] for row in rows], np.uint8), lengths)
    ids = np.repeat(object_ids([row.instance for row in rows]), lengths)
    labels = ScanLabels.join([ScanLabels(index, classes, ids if ids.any() else None)])
    clashing = index[labels.classes[np.searchsorted(labels.index, index)] != classes]
    return Labels((labels,), names).without(clashing)


def _points_of(rows: Iterable[Row]) -> np.ndarray:
    return np.concatenate([np.zeros(0, np.int64), *(row.points for row in rows)])


def _tidied(name: str) -> str:
    """As a clicks file gives it back, so that `6.0` is `6`."""
    name = " ".join(name.split())
    return name if key_of(name) == "" else next(iter(assign_codes([key_of(name)])[1].values()))
