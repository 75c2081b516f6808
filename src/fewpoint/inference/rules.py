"""What overrules a network: the classes that points keep, and the least confidence for a new one."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from fewpoint.core.classes import MAX_CODE, ClassKey, ClassTable
from fewpoint.core.errors import FewpointError
from fewpoint.core.settings import listed, require
from fewpoint.data.store import has_class_codes, not_numbers
from fewpoint.io import Scan
from fewpoint.io.labels.held import classes_held


@dataclass(frozen=True)
class Rules:
    """Each holds class codes.

    Attributes:
        keep: Points that came with one of these keep it.
        change: If there are any, only points that came with one of these may change.
        clicked: And they may change only to one of these.
    """

    keep: tuple[int, ...] = ()
    min_confidence: float = 0.0
    change: tuple[int, ...] = ()
    clicked: tuple[int, ...] = ()

    @classmethod
    def of(
        cls,
        classes: ClassTable,
        keep_classes: Collection[ClassKey] | None,
        min_confidence: float,
        change: Collection[ClassKey] | None = None,
        clicks: Mapping[int, int] = {},
    ) -> Self:
        """`clicks` counts the labels of each of the `classes`. The built-in ones have none."""
        require(0 <= min_confidence <= 1, "min_confidence", min_confidence, "from 0 to 1")
        keep, changing = (
            tuple(sorted(set(map(classes.code_of, listed(c) or ())))) for c in (keep_classes, change)
        )
        clicked = {code for code in classes if clicks.get(code) or not clicks}
        return cls(keep, min_confidence, changing, tuple(sorted(clicked)) if changing else ())

    @property
    def kept(self) -> tuple[int, ...]:
        """The codes that may come from the scan and not from the network."""
        return tuple(range(MAX_CODE + 1)) if self.change else self.keep

    def check(self, scan: Scan) -> None:
        if self.change and not scan.is_las:
            classes_held(scan, "--change")
        if self.keep and "classification" not in scan.field_names:
            raise FewpointError(f"{scan.name} has no classes to keep. Leave out --keep-classes.")
        if self.keep and not has_class_codes(scan):
            raise not_numbers(scan, "classification")

    def restore(
        self, before: np.ndarray, classes: np.ndarray, confidence: np.ndarray, instance: np.ndarray
    ) -> None:
        """Put back, in place, the (N,) classes from `before` that must stay."""
        fixed = stays = np.isin(before, self.keep)
        if self.change:
            before = np.fmax(before, 0)  # no class is 0
            fixed = fixed | ~np.isin(before, self.change)
            stays = fixed | ~np.isin(classes, self.clicked)
        instance[stays & (before != classes)] = 0
        classes[stays], confidence[fixed] = before[stays], 1
