"""One scale of intensity and of colour for all the stations of a file."""

from collections.abc import Sequence
from typing import Any

Limits = tuple[float, float]

GROUPS = {"intensityLimits": ("intensity",), "colorLimits": ("colorRed", "colorGreen", "colorBlue")}
_ALIKE = 0.6  # of the range of all stations together


def declared_limits(libe57: Any, node: Any, prototype: Any, group: str) -> Limits | None:
    """The range of a station's fields in one of `GROUPS`: as declared, or else that of their integer type."""

    def number(path: str) -> float:
        value = node[group][path]
        return value.scaledValue() if isinstance(value, libe57.ScaledIntegerNode) else value.value()

    ends: list[float] = []
    for name in filter(prototype.isDefined, GROUPS[group]):
        paths = [f"{name}Minimum", f"{name}Maximum"]
        if all(node.isDefined(f"{group}/{path}") for path in paths) and number(paths[0]) < number(paths[1]):
            ends += map(number, paths)
        elif isinstance(field := prototype[name], libe57.IntegerNode):
            ends += field.minimum(), field.maximum()
    if not ends or not 0 < max(ends) - min(ends) < 2**32:
        return None
    return (0, 1) if min(ends) >= 0 and max(ends) <= 1 else (min(ends), max(ends))


def common_limits(stations: Sequence[Limits | None]) -> Limits | None:
    """The widest range, to bring the others to; None if they agree.

    Many programs declare the values that occur, not those that could, so ranges that are alike agree.
    """
    known = [limits for limits in stations if limits]
    if not known:
        return None
    whole = max(high for _, high in known) - min(low for low, _ in known)
    if all(high - low > _ALIKE * whole for low, high in known):
        return None
    return max(known, key=lambda limits: limits[1] - limits[0])
