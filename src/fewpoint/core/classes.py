"""Class names and the codes that stand for them in files."""

import re
import unicodedata
from collections.abc import Iterable, Mapping

from fewpoint.core.errors import FewpointError

MAX_CODE = 255
FIRST_FREE_CODE = 64  # LAS leaves 64 to 255 to its users

STANDARD_CODES = {
    "never classified": 0,
    "unclassified": 1,
    "unassigned": 1,
    "ground": 2,
    "low vegetation": 3,
    "medium vegetation": 4,
    "high vegetation": 5,
    "building": 6,
    "low point": 7,
    "low noise": 7,
    "noise": 7,
    "model key point": 8,
    "water": 9,
    "rail": 10,
    "road surface": 11,
    "overlap": 12,
    "wire guard": 13,
    "wire conductor": 14,
    "transmission tower": 15,
    "wire structure connector": 16,
    "bridge deck": 17,
    "high noise": 18,
    "overhead structure": 19,
    "ignored ground": 20,
    "snow": 21,
    "temporal exclusion": 22,
}

_NUMBER = re.compile(r"[+-]?\d+([.,]\d*)?(e[+-]?\d+)?", re.IGNORECASE)


def class_key(name: str) -> str:
    """What two spellings of one name have in common: `Low_Vegetation ` gives `low vegetation`."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return " ".join(re.sub(r"(?<=\w)[_-](?=\w)", " ", folded).split()).rstrip(".")


def class_number(text: str) -> float | None:
    """The number that `text` spells, such as 6 for `6.000000`; None if it is a name."""
    text = text.strip()
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


def checked_code(number: float, where: str) -> int:
    """`number` as a class code. `where` starts the message if it is not one."""
    if not 0 <= number <= MAX_CODE or number != int(number):
        raise FewpointError(
            f"{where}: class {number:g} cannot be stored, since a class is a whole number from 0 to "
            f"{MAX_CODE}. Renumber it, or use a name."
        )
    return int(number)


def assign_codes(classes: Iterable[int | str]) -> tuple[dict[int | str, int], dict[int, str]]:
    """Give each class a code: a number keeps it, a standard name gets its own, others get free ones.

    Free codes go out in alphabetical order, so the order of the labels does not matter.

    Returns:
        The code of each given class, and the name of each code in ascending order.
    """
    given = list(dict.fromkeys(classes))
    keys = {name: class_key(name) for name in given if isinstance(name, str)}
    numbers = {code for code in given if isinstance(code, int)}
    free = [code for code in range(FIRST_FREE_CODE, MAX_CODE + 1) if code not in numbers]
    custom = sorted(set(keys.values()) - STANDARD_CODES.keys())
    if len(custom) > len(free):
        raise FewpointError(
            f"The labels hold {len(custom):,} class names, such as '{custom[0]}', but only {len(free)} codes "
            "are free. Check that the class column holds classes, not a name for each point."
        )
    code_of_key = STANDARD_CODES | dict(zip(custom, free, strict=False))
    codes = {each: each if isinstance(each, int) else code_of_key[keys[each]] for each in given}
    names = {code: str(code) for code in numbers}
    names |= {codes[name]: _printable(name) for name in reversed(keys)}  # the first spelling wins
    return codes, dict(sorted(names.items()))


def _printable(name: str) -> str:
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", name).split())


def resolve_class(text: int | str, names: Mapping[int, str]) -> int:
    """The code that a user means: a number, one of `names`, or the name of a standard LAS class."""
    text = str(text)
    if (number := class_number(text)) is not None:
        return checked_code(number, f"'{text}'")
    known = STANDARD_CODES | {class_key(name): code for code, name in names.items()}
    if class_key(text) not in known:
        raise FewpointError(
            f"There is no class '{text}'. Use a number or one of: {', '.join(names.values())}."
        )
    return known[class_key(text)]
