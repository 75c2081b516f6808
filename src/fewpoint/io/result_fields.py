"""Adding a prediction to a scan's fields, and keeping the fields that it would replace."""

from collections.abc import Mapping

import numpy as np

from fewpoint.core.cloud import Cloud, Prediction
from fewpoint.io.fields import KEPT_AS


def fields_to_keep(fields: Mapping[str, np.ndarray], *, objects: bool) -> dict[str, str]:
    """The input's own fields that a result would replace, and the name to keep each under.

    A result of an earlier run is simply replaced. It is known by its place, since we write `confidence`
    (0 to 1) straight after the classes and `instance` after that.
    """
    names, ours = list(fields), []
    if "confidence" in names[1:]:
        at, confidence = names.index("confidence"), fields["confidence"]
        is_chance = confidence.dtype.kind in "uif" and not (confidence > 1).any()
        if is_chance and names[at - 1] in ("classification", "original_class"):
            ours = ["classification", *names[at:]]
    replaced = [name for name in KEPT_AS if name in names and (objects or name != "instance")]
    return {name: KEPT_AS[name] for name in replaced if name not in ours and KEPT_AS[name] not in names}


def with_results(
    chunk: Cloud, prediction: Prediction, keep: Mapping[str, str], *, objects: bool, las: bool
) -> Cloud:
    """`chunk` with the prediction among its fields. `keep` is from `fields_to_keep`."""
    fields = {
        name if name == "classification" else keep.get(name, name): values
        for name, values in chunk.fields.items()
    }
    if "classification" in keep:
        fields["original_class"] = fields["classification"]
    fields["classification"] = np.asarray(prediction.classes, np.uint8)
    fields["confidence"] = np.asarray(prediction.confidence, np.float32)
    if objects:
        fields["instance"] = np.asarray(prediction.instance, np.uint32)
    if las and "original_class" not in fields:  # LAS fixes the classes' place, so this must mark the result's
        pairs = list(fields.items())
        pairs.insert(list(fields).index("confidence"), ("original_class", np.zeros(len(chunk), np.uint8)))
        fields = dict(pairs)
    return Cloud(chunk.xyz, fields, chunk.name, chunk.crs)
