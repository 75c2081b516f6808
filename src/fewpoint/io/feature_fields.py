"""Which of a scan's fields are learned from."""

from collections.abc import Collection, Sequence

from fewpoint.core.errors import FewpointError
from fewpoint.io.fields import COLOURS, RESULT_FIELDS, SURFACE_FIELDS, is_one_number, plain
from fewpoint.io.scan import Scan, find_field


def choose_fields(scan: Scan, chosen: Sequence[str] | None, exclude: Collection[str] = ()) -> list[str]:
    """The fields to learn from: those `chosen`, or by default those that describe the surface.

    Args:
        exclude: The fields that the labels came from.
    """
    if chosen is None:
        held = scan.head(name for name in SURFACE_FIELDS if name in scan.field_names and name not in exclude)
        return [name for name, values in held.fields.items() if is_one_number(values)]
    expanded = (each for name in chosen for each in (COLOURS if plain(name) == "rgb" else [name]))
    names = list(dict.fromkeys(find_field(scan, name) for name in expanded))
    for name, values in scan.head(names).fields.items():
        if name in exclude or name in RESULT_FIELDS:
            raise FewpointError(
                f"{scan.name}: '{name}' holds labels or results, so it cannot be a feature. "
                "Leave it out of --fields."
            )
        if not is_one_number(values):
            raise FewpointError(
                f"{scan.name}: '{name}' does not hold one number per point. Leave it out of --fields."
            )
    return names
