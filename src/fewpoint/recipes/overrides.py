"""Settings in nested dataclasses, read and changed by their own names. An unknown one is an error."""

import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass, replace
from difflib import get_close_matches
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, get_args, get_origin, get_type_hints

from fewpoint.core.errors import FewpointError
from fewpoint.recipes.sparse_labels import parse_rate

T = TypeVar("T")

_SWITCHES = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def settings_of(value: Any) -> dict[str, Any]:
    """Every setting that `value` holds, at any depth."""
    settings: dict[str, Any] = {}
    for field in fields(value):
        item = getattr(value, field.name)
        settings |= settings_of(item) if is_dataclass(item) else {field.name: item}
    return settings


def as_text(value: object) -> str:
    """A setting as `overridden` reads it."""
    if isinstance(value, tuple | list):
        return ",".join(map(as_text, value))
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)


def overridden(value: T, changes: Mapping[str, object]) -> T:
    """A copy of `value` with settings changed, each checked against its declared type."""
    known = settings_of(value)
    for name in changes:
        if name not in known:
            close = get_close_matches(name, known, 1)
            hint = f"Did you mean {close[0]}?" if close else f"It has {', '.join(sorted(known))}."
            raise FewpointError(f"This recipe has no setting '{name}'. {hint}")
    return _changed(value, changes)


def _changed(value: Any, changes: Mapping[str, object]) -> Any:
    new = {}
    for name, kind in get_type_hints(type(value)).items():
        if is_dataclass(getattr(value, name)):
            new[name] = _changed(getattr(value, name), changes)
        elif name in changes:
            text = as_text(changes[name]).strip()
            try:
                new[name] = _parse(text, kind)
            except (ValueError, KeyError, FewpointError):
                raise FewpointError(f"{name} is '{text}', but must be {_describe(kind)}.") from None
    return replace(value, **new)


def _parse(text: str, kind: Any) -> Any:
    origin, options = get_origin(kind), get_args(kind)
    if origin is UnionType:
        return None if text.lower() == "none" else _parse(text, options[0])
    if origin is tuple:
        return tuple(_parse(item.strip(), options[0]) for item in text.split(",") if item.strip())
    if origin is Literal:
        return options[options.index(text.lower())]
    if kind is bool:
        return _SWITCHES[text.lower()]
    if kind is float and math.isfinite(number := parse_rate(text)):
        return number
    if kind in (int, str):
        return kind(text)
    raise ValueError(text)


def _describe(kind: Any) -> str:
    origin, options = get_origin(kind), get_args(kind)
    if origin is UnionType:
        return " or ".join(filter(None, map(_describe, options)))
    if origin is tuple:
        return f"a list with commas, each item being {_describe(options[0])}"
    if origin is Literal:
        return f"one of {', '.join(options)}"
    words = {bool: "true or false", int: "a whole number", float: "a number", str: "text", NoneType: "none"}
    return words.get(kind, "")
