"""What a scan holds, gathered in one pass."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from fewpoint.core.cloud import has_position
from fewpoint.io.placeholders import without_placeholders
from fewpoint.io.scan import Scan

CLASS_FIELDS = ("classification", "original_class", "label")


@dataclass(frozen=True)
class Summary:
    """The extent of a scan and the values of its fields.

    Attributes:
        extent: (2, 3) the lowest and highest coordinates, in the file's units.
        unplaced: The number of points with no position.
        ranges: The lowest and highest value of each field besides no-data; None if it holds no numbers.
        counts: For each field that holds classes, the number of points with each value.
    """

    extent: np.ndarray
    unplaced: int
    ranges: dict[str, tuple[float, float] | None]
    counts: dict[str, dict[float | str, int]]


def summarise(scan: Scan) -> Summary:
    extent, unplaced = np.full((2, 3), np.nan), 0
    ranges: dict[str, tuple[float, float] | None] = dict.fromkeys(scan.field_names)
    counts: dict[str, Counter] = {
        name: Counter() for name in scan.field_names if name.lower() in CLASS_FIELDS
    }
    for chunk in scan.chunks(scan.field_names):
        placed = has_position(without_placeholders(chunk.xyz))
        unplaced += len(chunk) - int(placed.sum())
        if placed.any():
            axes = [values[placed] for values in chunk.xyz.T]
            extent[0] = np.fmin(extent[0], [values.min() for values in axes])
            extent[1] = np.fmax(extent[1], [values.max() for values in axes])
        for name, values in chunk.fields.items():
            known = values[~np.isnan(values)] if values.dtype.kind == "f" else values
            if name in scan.source.no_data:
                known = known[known != scan.source.no_data[name]]
            if known.size and values.dtype.kind in "buif":
                bounds = [known.min().item(), known.max().item(), *(ranges[name] or ())]
                ranges[name] = min(bounds), max(bounds)
            if name in counts:
                counts[name].update(dict(zip(*(a.tolist() for a in np.unique_counts(known)), strict=True)))
    return Summary(extent, unplaced, ranges, {name: dict(sorted(c.items())) for name, c in counts.items()})
