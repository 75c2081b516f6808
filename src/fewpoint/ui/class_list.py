"""The labeller's list of classes, with their keys and colours. It is kept beside the clicks file."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fewpoint.core.classes import ClassKey, ClassTable, assign_codes
from fewpoint.core.errors import FewpointError
from fewpoint.io import atomic
from fewpoint.io.labels.marks import class_keys
from fewpoint.io.labels.shapes import read_text
from fewpoint.ui.colours import from_css

KEYS = tuple("1234567890")


@dataclass(frozen=True)
class LabelClass:
    """A class that the user can label with.

    Attributes:
        id: What it is known by while the labeller runs, whatever it is renamed to.
        colour: As `#rrggbb`.
        key: One of `KEYS`, or "".
        objects: Whether it is split into objects even where no label has an object id.
    """

    id: int
    name: str
    colour: str
    key: str = ""
    objects: bool = False

    def __post_init__(self) -> None:
        if key_of(self.name.strip()) == "":
            raise FewpointError(f"'{self.name}' cannot be a class. Type a name, or a number from 0 to 255.")
        if not re.fullmatch(r"#[0-9a-fA-F]{6}", self.colour) or self.key not in ("", *KEYS):
            raise FewpointError(f"{self.name} needs a colour such as #2d8c50, and a key from 0 to 9 or none.")


def key_of(name: str) -> ClassKey:
    """What a clicks file makes of a name: a code, a name, or "" for no class."""
    return class_keys([name], "The", np.array([name]), "name")[0]


def same_class(one: str, other: str) -> bool:
    """Whether two names mean one class, as `Roof` and `roof ` do, or `6` and `building`."""
    return len(assign_codes([key_of(one), key_of(other)])[1]) == 1


def list_path(clicks: Path) -> Path:
    return clicks.with_name(f"{clicks.stem}.classes.json")


def read_class_list(clicks: Path) -> tuple[LabelClass, ...]:
    """The classes that go with a clicks file; none if the labeller has not saved any."""
    if not (path := list_path(clicks)).exists():
        return ()
    text = read_text(path)
    try:
        return tuple(LabelClass(number, **entry) for number, entry in enumerate(json.loads(text)))
    except (ValueError, TypeError, AttributeError, FewpointError) as error:
        raise FewpointError(
            f"{path} is not a list of classes ({str(error).rstrip('.')}). Mend it, or delete it to get new "
            "keys and colours."
        ) from error


def write_class_list(clicks: Path, classes: Sequence[LabelClass]) -> None:
    entries = ({field: value for field, value in vars(each).items() if field != "id"} for each in classes)
    lines = ",\n".join(f"  {json.dumps(entry, ensure_ascii=False)}" for entry in entries)
    with atomic(list_path(clicks)) as temporary:
        temporary.write_text(f"[\n{lines}\n]\n", "utf-8")


def chosen_colours(label_files: Iterable[Path], table: ClassTable) -> dict[int, tuple[int, ...]]:
    """By code, the colours that the labeller gives those of `table` that these files hold."""
    listed = [each for path in label_files for each in read_class_list(path)]
    return {
        code: from_css(each.colour)
        for code, name in table.items()
        for each in listed
        if same_class(each.name, name)
    }
