"""The class table: the code that stands for each class in files, its name and its colour."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from zlib import crc32

import numpy as np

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

GREY = (200, 202, 206)
_LAS_COLOURS = {  # as in LAS viewers
    0: GREY,
    1: (150, 130, 190),
    2: (205, 180, 140),
    3: (200, 220, 100),
    4: (120, 190, 90),
    5: (45, 140, 80),
    6: (220, 85, 65),
    9: (80, 170, 225),
}
_OTHER_COLOURS = [
    (50, 110, 220),
    (250, 200, 30),
    (215, 80, 190),
    (40, 195, 195),
    (245, 140, 40),
    (120, 70, 180),
    (95, 100, 115),
    (140, 90, 50),
    (250, 165, 185),
    (140, 25, 60),
    (150, 190, 250),
    (125, 130, 25),
    (15, 100, 110),
    (150, 235, 190),
    (30, 40, 120),
    (250, 235, 170),
]

_NUMBER = re.compile(r"[+-]?\d+([.,]\d*)?(e[+-]?\d+)?", re.IGNORECASE)


ClassKey = int | str
"""A class as the user gave it: a code or a name."""


class ClassTable(dict[int, str]):
    """The name of each class code, in ascending order of code. A network numbers its classes in that order.

    Args:
        names: In the order that the user gave them, which decides a colour that two classes would share.
    """

    def __init__(self, names: Mapping[int, str] | Iterable[tuple[int, str]] = ()) -> None:
        self._given = dict(names)
        super().__init__(sorted(self._given.items()))

    @property
    def codes(self) -> np.ndarray:
        """(classes,) uint8, the code of each class number."""
        return np.array(list(self), np.uint8)

    def numbers(self, codes: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.codes, codes)

    def keys_given(self) -> dict[int, ClassKey]:
        """Each code's name, or the code itself if it has none, in the order given."""
        return {code: code if name == str(code) else name for code, name in self._given.items()}

    def only(self, codes: Iterable[int]) -> "ClassTable":
        wanted = set(codes)
        return ClassTable({code: name for code, name in self._given.items() if code in wanted})

    def titles(self) -> dict[int, str]:
        """The names, with LAS's own for bare codes, unless some code shows that they are not LAS's."""
        standard = {code: name for name, code in reversed(STANDARD_CODES.items())}
        bare = [code for code, key in self.keys_given().items() if key == code and code < FIRST_FREE_CODE]
        return self | ({code: standard[code] for code in bare} if standard.keys() >= set(bare) else {})

    def code_of(self, text: ClassKey) -> int:
        """The code that a user means: a number, one of these names, or the name of a standard LAS class."""
        text = str(text)
        if (number := class_number(text)) is not None:
            return checked_code(number, f"'{text}'")
        known = STANDARD_CODES | {class_key(name): code for code, name in self.items()}
        if class_key(text) not in known:
            raise FewpointError(
                f"There is no class '{text}'. Use a number or one of: {', '.join(self.values())}."
            )
        return known[class_key(text)]

    def palette(self, others: Iterable[int] = ()) -> np.ndarray:
        """(256, 3) uint8 colours by code, which differ for these classes and for `others` beside them.

        A class of the user's own is coloured by its name, since its code changes as classes are added.
        """
        palette = np.full((MAX_CODE + 1, 3), GREY, np.uint8)
        taken: set[int] = set()
        for code, key in (self.keys_given() | {code: code for code in others if code not in self}).items():
            if code in _LAS_COLOURS:
                palette[code] = _LAS_COLOURS[code]
                continue
            is_own = isinstance(key, str) and code >= FIRST_FREE_CODE
            first = crc32(class_key(str(key)).encode(errors="replace")) if is_own else code
            slots = [(first + step) % len(_OTHER_COLOURS) for step in range(len(_OTHER_COLOURS))]
            taken.add(slot := next((slot for slot in slots if slot not in taken), slots[0]))
            palette[code] = _OTHER_COLOURS[slot]
        return palette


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


def assign_codes(
    classes: Iterable[ClassKey], known: Mapping[int, str] = {}
) -> tuple[dict[ClassKey, int], ClassTable]:
    """Give each class a code: a number keeps it, a standard name gets its own, others get free ones.

    Free codes go out in alphabetical order, so the order of the labels does not matter. Classes that
    are `known`, from a scan or a model, keep their codes and names, and no new name gets one of those codes.

    Returns:
        The code of each given class, and the table of them all.
    """
    given = list(dict.fromkeys(classes))
    keys = {name: class_key(name) for name in given if isinstance(name, str)}
    numbers = {code for code in given if isinstance(code, int)}
    free = [code for code in range(FIRST_FREE_CODE, MAX_CODE + 1) if code not in {*numbers, *known}]
    settled = STANDARD_CODES | {class_key(name): code for code, name in known.items()}
    custom = sorted(set(keys.values()) - settled.keys())
    if len(custom) > len(free):
        raise FewpointError(
            f"The labels hold {len(custom):,} class names, such as '{custom[0]}', but only {len(free)} codes "
            "are free. Check that the class column holds classes, not a name for each point."
        )
    code_of_key = settled | dict(zip(custom, free, strict=False))
    codes = {each: each if isinstance(each, int) else code_of_key[keys[each]] for each in given}
    names = {code: known.get(code, str(code)) for code in numbers}
    names |= {codes[name]: _printable(name) for name in reversed(keys)}  # the first spelling wins
    return codes, ClassTable({code: names[code] for code in codes.values()})


def _printable(name: str) -> str:
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", name).split())
