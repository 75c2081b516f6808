"""A run's facts as text, worded once for the terminal, the report and the labeller."""

import math
from collections.abc import Mapping
from math import isclose
from typing import TYPE_CHECKING

from fewpoint.core.built_in import VEGETATION_BANDS, BuiltIn

if TYPE_CHECKING:
    from fewpoint.data.plan import Plan
    from fewpoint.semantic.estimate import Estimate

CLASS_COLUMNS = ("Class", "Code", "Clicks", "Points", "Share")
_MOST_OBJECTS = 200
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
    def size(value: float) -> str:
        return length(value, plan.metres_per_unit)

    fields = ", ".join(channel.name for channel in plan.channels)
    rows = [
        ("Point spacing", size(plan.spacing)),
        ("Learns from", f"shape and {fields}" if fields else "shape alone"),
    ]
    if plan.backbone == "built-in":
        low, high = VEGETATION_BANDS
        unit = "m" if plan.metres_per_unit else "units, taken to be metres,"
        outdoors = f"for outdoors, with vegetation divided at {low:g} and {high:g} {unit} above the ground"
        rows[1] = "Classes", f"built in, {'for indoors' if BuiltIn.FLOOR in plan.classes else outdoors}"
    elif plan.crop_points:
        network = f"{plan.backbone}{f', {plan.width} wide' if plan.width else ''}"
        network += f", with stages of {', '.join(map(str, plan.blocks))} blocks" * bool(plan.blocks)
        crops = f"{plan.crop_points:,} points at a time, one every {size(plan.crop_voxel)}"
        rows += [("Looks at", f"{crops}, within about {size(plan.crop_radius)}"), ("Network", network)]
    else:
        rows.append(
            ("Looks at", f"{plan.levels} scales, from {size(plan.voxel)} to {size(plan.coarsest_voxel)}")
        )
        if plan.node_voxel:
            network = f"mixing, over one point every {size(plan.node_voxel)}"
            network += f", with heights shrunk to {plan.flatten:.0%}" * (plan.flatten != 1)
        else:
            head = counted(plan.networks, "perceptron") if plan.networks else "a kernel classifier"
            network = f"moments, into {head}"
            network += f", {'with' if plan.encoder else 'without'} the pretrained encoder"
        rows.append(("Network", network))
    if plan.object_classes:
        names = ", ".join(plan.classes[code] for code in plan.object_classes)
        how = "separated by the pretrained encoder" if plan.rates_objects else "their connected pieces"
        if plan.learns_objects:
            how = f"learned from objects of about {size(plan.object_radius)} radius"
        rows.append(("Objects", f"{names}: {how}"))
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


def estimate_sentence(estimate: "Estimate | None", plan: "Plan") -> str:
    audit = "fewpoint suggest --audit"
    if estimate is None:
        causes = {
            "moments": "not every large class has several clicks on this scan",
            "built-in": "no point is labelled",
        }
        if plan.learns_objects:
            causes["moments"] = "the classes were learned from clicks that were grown into whole objects"
        cause = causes.get(plan.backbone, f"the {plan.backbone} backbone makes no estimate")
        return f"The accuracy is unknown, since {cause}. To measure it, run {audit}."
    return (
        f"Estimated accuracy: {_interval(estimate)} of the points, if every class has been clicked. "
        f"To measure it, run {audit}."
    )


def clicked_objects_sentence(ids: Mapping[int, int], names: Mapping[int, str]) -> str:
    pairs = [f"{names.get(given, given)} is {found}" for given, found in sorted(ids.items())]
    more = f", and {len(pairs) - _MOST_OBJECTS:,} more" * (len(pairs) > _MOST_OBJECTS)
    return f"Your objects' ids in the result: {', '.join(pairs[:_MOST_OBJECTS])}{more}."


def audit_sentence(audit: "Estimate") -> str:
    return f"Audited accuracy: {_interval(audit)}, on {counted(audit.clicks, 'random point')}."


def _interval(estimate: "Estimate") -> str:
    """Rounded so that nothing short of certain reads as 100%."""
    accuracy = estimate.accuracy if estimate.accuracy == 1 else min(estimate.accuracy, 0.99)
    low, high = math.floor(100 * estimate.low), math.ceil(100 * estimate.high - 1e-6)
    return f"{accuracy:.0%} (95% interval {low}% to {high}%)"
