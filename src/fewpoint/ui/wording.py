"""A run's facts as text, worded once for the terminal, the report and the labeller."""

from collections.abc import Mapping
from math import isclose
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fewpoint.pipeline.estimate import Estimate
    from fewpoint.pipeline.plan import Plan

CLASS_COLUMNS = ("Class", "Code", "Clicks", "Points", "Share")
_UNITS = {1.0: "m", 0.3048: "ft", 0.01: "cm", 0.001: "mm"}


def counted(count: int, noun: str) -> str:
    """Such as "1 click" or "1,200 clicks"."""
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith('s') else 's'}"


def length(value: float, metres_per_unit: float | None) -> str:
    """A length, with the name of its unit if it is known."""
    known = (name for size, name in _UNITS.items() if isclose(size, metres_per_unit or 0, rel_tol=1e-4))
    number = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    return f"{number} {next(known, '')}".strip()


def plan_rows(plan: "Plan") -> list[tuple[str, str]]:
    coarsest, unit = plan.voxel * 2 ** (plan.levels - 1), plan.metres_per_unit
    rows = [
        ("Point spacing", length(plan.spacing, unit)),
        ("Voxels", f"{plan.levels} levels, from {length(plan.voxel, unit)} to {length(coarsest, unit)}"),
        ("Fields", ", ".join(channel.name for channel in plan.channels) or "none: geometry alone"),
        ("Backbone", plan.backbone),
    ]
    if plan.sizes:
        sizes = (f"{name.replace('_', ' ')} {value:.5g}" for name, value in plan.sizes.items())
        rows.append(("Its sizes", ", ".join(sizes)))
    if plan.object_classes:
        names = ", ".join(plan.classes[code] for code in plan.object_classes)
        rows.append(("Objects", f"{names} ({'learned' if plan.learns_objects else 'by connectivity'})"))
    return rows


def class_codes(names: Mapping[int, str], predicted: Mapping[int, int]) -> list[int]:
    """The model's classes, then any others in the result, such as kept or unclassified ones."""
    return [*names, *sorted(code for code, count in predicted.items() if count and code not in names)]


def class_rows(
    names: Mapping[int, str], clicks: Mapping[int, int], predicted: Mapping[int, int]
) -> list[tuple[str, ...]]:
    """The cells under `CLASS_COLUMNS`, for each of `class_codes`."""
    total = max(sum(predicted.values()), 1)
    return [
        (
            names.get(code, "(not predicted)"),
            str(code),
            f"{clicks.get(code, 0):,}",
            f"{predicted.get(code, 0):,}",
            f"{predicted.get(code, 0) / total:.1%}",
        )
        for code in class_codes(names, predicted)
    ]


def estimate_sentence(estimate: "Estimate | None") -> str:
    if estimate is None:
        return "No estimate of accuracy: that takes the default backbone, and several clicks a class."
    return (
        f"Estimated accuracy: {estimate.accuracy:.0%} (95% interval {estimate.low:.0%} to "
        f"{estimate.high:.0%}), from the clicks at {counted(estimate.clicks, 'place')}."
    )
