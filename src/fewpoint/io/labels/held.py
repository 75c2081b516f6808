"""The classes that a scan came with."""

from collections.abc import Collection, Mapping

import numpy as np

from fewpoint.core.classes import ClassKey, ClassTable, checked_code
from fewpoint.core.errors import FewpointError
from fewpoint.core.settings import listed
from fewpoint.io.fields import is_one_number
from fewpoint.io.scan import Scan


def classes_held(scan: Scan, needed_by: str) -> ClassTable:
    """The codes in a scan's `classification`, under any names that an earlier result gave them."""
    if "classification" not in scan.field_names:
        raise FewpointError(
            f"{scan.name} has no field 'classification', which {needed_by} needs. Classify it first, with "
            "fewpoint segment."
        )
    codes, where = set(), f"{scan.name}, field 'classification'"
    for chunk in scan.chunks(["classification"]):
        if not is_one_number(values := chunk.fields["classification"]):
            raise FewpointError(f"{where}: {needed_by} needs class codes there. Replace text with numbers.")
        codes |= {checked_code(value, where) for value in np.unique(values[values >= 0]).tolist()}
    return ClassTable({code: scan.source.class_names.get(code, str(code)) for code in sorted(codes)})


def codes_to_change(held: Mapping[int, str], change: Collection[ClassKey], name: str) -> tuple[int, ...]:
    """The codes that a user means, of which the scan called `name` must have one."""
    codes = sorted({ClassTable(held).code_of(each) for each in listed(change) or ()})
    if codes and not held.keys() & codes:
        raise FewpointError(
            f"{name} has no point of class {' or '.join(map(str, codes))}, so nothing could change. Give "
            f"--change one of its classes: {', '.join(map(str, held))}."
        )
    return tuple(codes)
