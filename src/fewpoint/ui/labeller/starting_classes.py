"""The classes that are offered to the user: those of the LAS standard, and of the starting prediction."""

from fewpoint.core.classes import STANDARD_CODES, ClassTable
from fewpoint.ui.class_list import same_class

STANDARD = ClassTable({code: name for name, code in reversed(STANDARD_CODES.items())})


def offered_name(table: ClassTable, code: int) -> str:
    """The name to label a starting class with. Where LAS has one for its code, that keeps the code."""
    name = table[code]
    return STANDARD[code] if code in STANDARD and not same_class(name, STANDARD[code]) else name


def starting_code(table: ClassTable, name: str) -> int | None:
    """The code of the starting class that one of the user's stands for, if any."""
    return next((code for code in table if same_class(offered_name(table, code), name)), None)
