"""The classes as the page lists them: the user's own, and then any others that the prediction holds."""

from dataclasses import dataclass

from fewpoint.core.classes import FIRST_FREE_CODE, ClassTable, assign_codes
from fewpoint.ui.class_list import LabelClass, key_of
from fewpoint.ui.colours import css
from fewpoint.ui.labeller.guesses import own_number, starting_number
from fewpoint.ui.labeller.labels.revision import Revision
from fewpoint.ui.labeller.starting_classes import offered_name, starting_code


@dataclass(frozen=True)
class LegendEntry:
    """A class on the screen.

    Attributes:
        code: What an export gives it; None for a name that gets its code with its first label.
        numbers: The class numbers that are drawn as it. The first is the one that the page knows it by.
        own: None if the user's list lacks it.
    """

    name: str
    colour: str
    code: int | None
    numbers: tuple[int, ...]
    own: LabelClass | None = None


def entries(revision: Revision, starting: ClassTable) -> tuple[LegendEntry, ...]:
    learned = {each: code for code, each in revision.predicted_as(starting).items()}
    others, found = dict(starting), []
    for each in revision.classes:
        (code,) = assign_codes([key_of(each.name)])[1]
        fixed = code if code < FIRST_FREE_CODE or each.name == str(code) else None
        numbers = [own_number(each)]
        if (start := starting_code(starting, each.name)) is not None:
            numbers.append(starting_number(start))
            others.pop(start, None)
        now = learned.get(each, start if revision.mends else None) if revision.can_learn else start
        found.append(LegendEntry(each.name, each.colour, fixed if now is None else now, tuple(numbers), each))
    palette = starting.palette()
    for code in others:
        found.append(
            LegendEntry(offered_name(starting, code), css(palette[code]), code, (starting_number(code),))
        )
    return tuple(found)
