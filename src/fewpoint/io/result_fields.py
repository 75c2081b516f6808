"""Adding a prediction to a scan's fields, and keeping the fields that it would replace."""

from collections.abc import Collection, Mapping
from itertools import count

import numpy as np

from fewpoint.core.cloud import Cloud, Prediction
from fewpoint.io.fields import KEPT_AS, match_field

_TYPES = {"confidence": np.float32, "instance": np.uint32, "height": np.float32}


def fields_written(*, objects: bool = False, height: bool = False) -> list[str]:
    return ["classification", "confidence", *["instance"] * objects, *["height"] * height]


def fields_to_keep(names: Collection[str], ours: Collection[str], written: Collection[str]) -> dict[str, str]:
    """Which of a scan's fields a result would replace, and a free name to keep each under.

    Args:
        ours: The fields that are on record as an earlier prediction, and so are simply replaced.
    """

    def free(kept: str) -> str:
        return next(name for n in count(1) if not match_field(names, name := kept + f"_{n}" * (n > 1)))

    replaced = [name for name in written if name in names and name not in ours]
    return {name: free(KEPT_AS.get(name, f"original_{name}")) for name in replaced}


def with_results(
    chunk: Cloud, prediction: Prediction, keep: Mapping[str, str], written: Collection[str], *, las: bool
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
    fields |= {
        name: np.asarray(getattr(prediction, name), kind) for name, kind in _TYPES.items() if name in written
    }
    return Cloud(chunk.xyz, fields, chunk.name, chunk.crs)
