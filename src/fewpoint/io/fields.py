"""What fields are called across formats, which of them are features, and which a run writes."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from fewpoint.core.cloud import Cloud, Prediction
from fewpoint.core.errors import FewpointError

if TYPE_CHECKING:
    from fewpoint.io.scan import Scan

AXES = ("x", "y", "z")
COLOURS = ("red", "green", "blue")
SURFACE_FIELDS = (*COLOURS, "nir", "intensity", "reflectance", "return_number", "number_of_returns")
KEPT_AS = {
    "classification": "original_class",
    "confidence": "original_confidence",
    "instance": "original_instance",
}
RESULT_FIELDS = (*KEPT_AS, *KEPT_AS.values())

_SPELLINGS = {
    "x": "x easting east e lon long longitude xcoord coordx xcoordinate pointx posx positionx cartesianx",
    "y": "y northing north n lat latitude ycoord coordy ycoordinate pointy posy positiony cartesiany",
    "z": "z elevation elev height altitude alt h zcoord coordz zcoordinate pointz posz positionz cartesianz",
    "red": "red r diffusered colorred",
    "green": "green g diffusegreen colorgreen",
    "blue": "blue b diffuseblue colorblue",
    "nir": "nir infrared nearinfrared",
    "intensity": "intensity i remission",
    "reflectance": "reflectance reflectivity",
    "return_number": "returnnumber returnnum",
    "number_of_returns": "numberofreturns numreturns returncount",
    "gps_time": "gpstime",
    "withheld": "withheld withheldflag",
    "classification": "classification class",
    "confidence": "confidence",
    "instance": "instance",
    **{kept: kept.replace("_", "") for kept in KEPT_AS.values()},
}
_CANONICAL = {
    spelling: (rank, name)
    for name, spellings in _SPELLINGS.items()
    for rank, spelling in enumerate(spellings.split())
}


def plain(name: str) -> str:
    """A name without case, punctuation, a unit in brackets, or CloudCompare's prefix."""
    return re.sub(r"^scalar_|\s*[(\[].*[)\]]$|[\W_]", "", name.strip().casefold())


def canonical_names(stored: Sequence[str]) -> list[str]:
    """Our name for each of a file's fields. Where two claim one name, the plainer spelling gets it."""
    names = list(stored)
    claims = [(*_CANONICAL[plain(s)], s, i) for i, s in enumerate(stored) if plain(s) in _CANONICAL]
    taken = set()
    for _, name, _, i in sorted(claims, key=lambda claim: (claim[2] != claim[1], claim[0])):
        if name not in taken:
            taken.add(name)
            names[i] = name
    return names


def match_field(names: Collection[str], wanted: str) -> str | None:
    """The one of `names` that a user means, by our name for it or by the file's."""
    exact = [name for name in (wanted, *canonical_names([wanted])) if name in names]
    return next(iter(exact or [name for name in names if plain(name) == plain(wanted)]), None)


def find_field(scan: "Scan", wanted: str) -> str:
    """The field of `scan` that a user means, which it must have."""
    if (name := match_field(scan.field_names, wanted)) is not None:
        return name
    held = ", ".join(scan.field_names) or "none besides its coordinates"
    raise FewpointError(f"{scan.name} has no field '{wanted}'. Its fields are: {held}.")


def feature_fields(scan: "Scan", chosen: Sequence[str] | None, exclude: Collection[str] = ()) -> list[str]:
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


def is_one_number(values: np.ndarray) -> bool:
    return values.ndim == 1 and values.dtype.kind in "buif"


def is_withheld(cloud: Cloud) -> np.ndarray:
    """An (N,) mask. In a table the flag may be a word, as R and spreadsheets write it."""
    flags = cloud.fields.get("withheld", np.zeros(len(cloud), bool))
    if is_one_number(flags):
        return flags > 0
    return np.isin(np.char.lower(flags.astype(str)), ("true", "yes", "t", "1"))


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


def flat_columns(fields: Mapping[str, np.ndarray]) -> Iterable[tuple[str, np.ndarray]]:
    """Each field as (N,) columns, for formats without arrays or booleans: `normal` gives `normal_0`..."""
    for name, values in fields.items():
        values = values.view(np.uint8) if values.dtype == bool else values
        if values.ndim == 1:
            yield name, values
        else:
            yield from ((f"{name}_{i}", part) for i, part in enumerate(values.reshape(len(values), -1).T))
