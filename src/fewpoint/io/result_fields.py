"""Adding a prediction to a scan's fields, and keeping the fields that it would replace."""

from collections.abc import Collection, Mapping
from itertools import count

import numpy as np

from fewpoint.core.cloud import Cloud, Prediction
from fewpoint.io.fields import KEPT_AS, match_field


def fields_written(*, objects: bool) -> list[str]:
    return [name for name in KEPT_AS if objects or name != "instance"]


def fields_to_keep(names: Collection[str], ours: Collection[str], *, objects: bool) -> dict[str, str]:
    """Which of a scan's fields a result would replace, and a free name to keep each under.

    Args:
        ours: The fields that are on record as an earlier prediction, and so are simply replaced.
    """

    def free(kept: str) -> str:
        return next(name for n in count(1) if not match_field(names, name := kept + f"_{n}" * (n > 1)))

    replaced = [name for name in fields_written(objects=objects) if name in names and name not in ours]
    return {name: free(KEPT_AS[name]) for name in replaced}


def with_results(
    chunk: Cloud, prediction: Prediction, keep: Mapping[str, str], *, objects: bool, las: bool
) -> Cloud:
    """`chunk` with the prediction among its fields. `keep` is from `fields_to_keep`."""
    fields = {
        name if name == "classification" else keep.get(name, name): values
        for name, values in chunk.fields.items()
    }
    if "classification" in keep:
        fields[keep["classification"]] = fields["classification"]
    elif las:  # which always has classes, all 0 at first
        fields.setdefault("original_class", np.zeros(len(chunk), np.uint8))
    fields["classification"] = np.asarray(prediction.classes, np.uint8)
    fields["confidence"] = np.asarray(prediction.confidence, np.float32)
    if objects:
        fields["instance"] = np.asarray(prediction.instance, np.uint32)
    return Cloud(chunk.xyz, fields, chunk.name, chunk.crs)
