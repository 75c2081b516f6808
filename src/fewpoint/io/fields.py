"""What fields are called across formats."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import count

import numpy as np

from fewpoint.core.cloud import Cloud

AXES = ("x", "y", "z")
COLOURS = ("red", "green", "blue")
SPLAT_COLOURS = ("f_dc_0", "f_dc_1", "f_dc_2")
SURFACE_FIELDS = (
    *COLOURS,
    *SPLAT_COLOURS,
    "nir",
    "intensity",
    "reflectance",
    "return_number",
    "number_of_returns",
)
STATION = "station"
KEPT_AS = {
    "classification": "original_class",
    "confidence": "original_confidence",
    "instance": "original_instance",
}
RESULT_FIELDS = (*KEPT_AS, *KEPT_AS.values())

_SPELLINGS = {
    "x": "x easting east e lon long longitude xcoord coordx xcoordinate pointx posx positionx cartesianx",
    "y": "y northing north n lat latitude ycoord coordy ycoordinate pointy posy positiony cartesiany",
    "z": "z elevation elev altitude alt h zcoord coordz zcoordinate pointz posz positionz cartesianz height",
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
    **{name: name.replace("_", "") for name in (*KEPT_AS.values(), *SPLAT_COLOURS)},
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


def distinct(names: Sequence[str]) -> list[str]:
    """The names, with those that come again numbered: `width`, `width_2`."""
    taken, found = set(names), dict[str, None]()
    for name in names:
        numbered = (f"{name}_{number}" for number in count(2))
        found[next(n for n in numbered if n not in taken and n not in found) if name in found else name] = (
            None
        )
    return list(found)


def match_field(names: Collection[str], wanted: str) -> str | None:
    """The one of `names` that a user means, by our name for it or by the file's."""
    exact = [name for name in (wanted, *canonical_names([wanted])) if name in names]
    return next(iter(exact or [name for name in names if plain(name) == plain(wanted)]), None)


def is_one_number(values: np.ndarray) -> bool:
    return values.ndim == 1 and values.dtype.kind in "buif"


def is_withheld(cloud: Cloud) -> np.ndarray:
    """An (N,) mask. In a table the flag may be a word, as R and spreadsheets write it."""
    flags = cloud.fields.get("withheld", np.zeros(len(cloud), bool))
    if is_one_number(flags):
        return flags > 0
    return np.isin(np.char.lower(flags.astype(str)), ("true", "yes", "t", "1"))


def flat_columns(fields: Mapping[str, np.ndarray]) -> Iterable[tuple[str, np.ndarray]]:
    """Each field as (N,) columns, for formats without arrays or booleans: `normal` gives `normal_0`..."""
    for name, values in fields.items():
        values = values.view(np.uint8) if values.dtype == bool else values
        if values.ndim == 1:
            yield name, values
        else:
            parts = values.reshape(len(values), -1).T
            names = distinct([*fields, *(f"{name}_{i}" for i in range(len(parts)))])
            yield from zip(names[len(fields) :], parts, strict=True)
