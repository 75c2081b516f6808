"""Working out how a table of numbers was written as text. Text scans and label files share this."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice

from fewpoint.core.errors import FewpointError
from fewpoint.io.fields import AXES, canonical_names, plain

SAMPLE_LINES = 200
BLANKS = " "  # as a delimiter: any run of spaces and tabs
COMMENT = r"#(?!N/A|[A-Z/0]+[!?]|#+[,;\t])|//|%"  # but not a spreadsheet's #DIV/0! or ####
COMMENT_MARKS = ("#", "//", "%")
MISSING = ("", "nan", "-nan", "na", "n/a", "#n/a", "null", "none")
GEOMETRY_COLUMNS = ("wkt", "geometry", "geom", "wktgeom", "thegeom")

_SCORED_LINES = 30
_TITLE_LINES = 10
_LONGEST_LINE = 50_000
_DELIMITERS = (";", "\t", ",", "|", BLANKS)
_SIMPLE_NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
_GROUP_MARKS = "'’ \u00a0\u202f"


@dataclass(frozen=True)
class Dialect:
    """How a table is laid out.

    Attributes:
        decimal: The decimal mark, or "" if the first rows have none.
        header: The column names, if a line gives them.
        first_row: How many lines come before the data.
        promised: The number of rows, if a line gives it.
        mark: The comment mark that starts the header, such as CloudCompare's `//`.
    """

    delimiter: str
    decimal: str
    header: list[str] | None
    first_row: int
    promised: int | None = None
    mark: str = ""

    def number(self, cell: str) -> float | None:
        """The value of a cell: NaN if it is empty, None if it is not a number."""
        return parse_number(cell, self.decimal)


@cache
def _number_pattern(decimal: str) -> re.Pattern:
    marks = _GROUP_MARKS + ("," if decimal == "." else ".")
    whole = rf"(\d+|[1-9]\d{{0,2}}([{marks}]\d{{2,3}})*[{marks}]\d{{3}})"
    fraction = rf"[{decimal}]\d" + ("*" if decimal == "." else "+")
    return re.compile(rf"[+-]?({whole}({fraction})?|[{decimal}]\d+)(e[+-]?\d+)?|[+-]?inf", re.ASCII)


def plain_number(cell: str, decimal: str) -> str | None:
    """A number as Python spells it, whatever its decimal mark and grouping; None if it is not one."""
    if decimal != "," and _SIMPLE_NUMBER.fullmatch(cell):
        return cell
    decimal = decimal or "."
    cell = cell.strip().lower().replace("−", "-").removeprefix("'")
    if not _number_pattern(decimal).fullmatch(cell):
        return None
    return re.sub(f"[{_GROUP_MARKS}{',' if decimal == '.' else '.'}]", "", cell).replace(",", ".")


def parse_number(cell: str, decimal: str) -> float | None:
    if cell.strip().lower() in MISSING:
        return float("nan")
    text = plain_number(cell, decimal)
    return None if text is None else float(text)


def split_rows(lines: Iterable[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row's line number, from 1, and its cells without blanks around them or empty cells at the end."""
    if delimiter == BLANKS:
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    for row in reader:
        cells = [cell.strip() for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        yield reader.line_num, cells


def is_comment(cells: Sequence[str]) -> bool:
    return bool(cells) and bool(re.match(COMMENT, ",".join(cells[:2])))


def sniff(name: str, lines: Sequence[str]) -> Dialect:
    """The dialect of a table that starts with these lines, among which may be titles and empty rows."""
    start = [line[:_LONGEST_LINE] for line in lines[:SAMPLE_LINES]]
    if any("\0" in line for line in start):
        raise FewpointError(f"{name} is not UTF-8 text. If it is a table, save it as CSV UTF-8.")
    tables = {delimiter: [_cells(line, delimiter) for line in start] for delimiter in _DELIMITERS}
    scored = [i for i, line in enumerate(start) if re.search(r"\d", line)][-_SCORED_LINES:]
    delimiter = max(_DELIMITERS, key=lambda each: _fitness([tables[each][i] for i in scored], each))
    first = next((i for i, row in enumerate(tables[delimiter]) if _count_numbers(row) >= 3), None)

    header, mark = None, ""
    if found := _find_header(start, delimiter):
        at, mark, header, split_at = found
        has_numbers = any(_count_numbers(row) > 1 for row in tables[delimiter][at + 1 :])
        if _has_geometry(header) or not has_numbers:
            delimiter = split_at if len(header) > 1 else ","
        rows = tables[delimiter]
        first = next((i for i in range(at + 1, len(rows)) if not _is_filler(rows[i], header)), len(rows))
    elif first is None:
        raise FewpointError(
            f"{name} has no line that names the columns x, y and z, and no rows of three numbers. "
            "Check that it is a table of points."
        )
    else:
        rows = tables[delimiter]
        above = next((row for row in reversed(rows[:first]) if len(row) > 1 and not is_comment(row)), [])
        if len(above) == len(rows[first]) and not _count_numbers(above):
            header = above
        elif _count_numbers(above) > 1 and _count_numbers(above) >= len(above) - 2:
            first = rows.index(above)  # not a title but a faulty row, which the caller will report
    counts = [int(row[0]) for row in rows[:first] if len(row) == 1 and re.fullmatch(r"[0-9]{1,18}", row[0])]
    later = (_cells(line, delimiter) for line in lines[first : first + 50 * SAMPLE_LINES])
    decimal = decimal_mark(name, (cell for row in later if not is_comment(row) for cell in row))
    return Dialect(delimiter, decimal, header, first, counts[-1] if counts else None, mark)


def _find_header(lines: Sequence[str], delimiter: str) -> tuple[int, str, list[str], str] | None:
    """The last line above the data that names a position: its place, comment mark, cells and delimiter."""
    found = None
    for at, line in enumerate(lines):
        numbers = _count_numbers(_cells(line, delimiter))
        if numbers > (1 if found else 2) and (found or at > _TITLE_LINES):
            break
        mark = next((each for each in COMMENT_MARKS if line.lstrip().startswith(each)), "")
        for each in (delimiter, *_DELIMITERS):
            cells = _cells(line.lstrip(" ").removeprefix(mark), each)
            if each == BLANKS:  # the unit in "X (m)" is no column
                cells = [cell for cell in cells if plain(cell) or cell[:1] not in "(["]
            is_sentence = each == BLANKS and "and" in cells
            names = canonical_names(cells)
            names_axes = {"x", "y"} <= set(names) and _count_numbers(cells) < 2
            names_axes |= tuple(names[:3]) == AXES  # the others may be numbers, such as wavelengths
            if (names_axes or _has_geometry(cells)) and not is_sentence:
                if not (found and mark and not found[1]):  # a comment does not replace a real header
                    found = at, mark, cells, each
                break
    return found


def _cells(line: str, delimiter: str) -> list[str]:
    return next(split_rows([line.rstrip("\r\n")], delimiter), (0, []))[1]


def _count_numbers(cells: Sequence[str]) -> int:
    if is_comment(cells):
        return 0
    return sum(c.lower() == "nan" or any(plain_number(c, mark) for mark in ".,") for c in cells)


def _fitness(rows: Sequence[Sequence[str]], delimiter: str) -> tuple[int, int]:
    """A delimiter is right if it gives rows three numbers, and then if it leaves the fewest other cells."""
    # Split at commas, "1,5 200,5" would seem to hold the grouped number "5 200".
    numbers = [_count_numbers([cell for cell in row if delimiter != "," or " " not in cell]) for row in rows]
    return sum(min(count, 3) for count in numbers), sum(numbers) - sum(bool(c) for row in rows for c in row)


def _has_geometry(cells: Sequence[str]) -> bool:
    return any(plain(cell) in GEOMETRY_COLUMNS for cell in cells)


def _is_filler(cells: Sequence[str], header: Sequence[str]) -> bool:
    """Whether a row under the header is empty, a comment, a count, or a line of units or dashes."""
    is_count = len(cells) == 1 and cells[0].isdigit()
    is_wordless = len(header) > 1 and not any(re.search(r"\d|nan", cell, re.IGNORECASE) for cell in cells)
    return not cells or is_comment(cells) or is_count or is_wordless


def decimal_mark(name: str, cells: Iterable[str]) -> str:
    """Whether these cells have a decimal point or a decimal comma; "" if they have neither."""
    marked = islice((cell for cell in cells if "." in cell or "," in cell), 3 * SAMPLE_LINES)
    readings = [(cell, plain_number(cell, "."), plain_number(cell, ",")) for cell in marked]
    sure = Counter("." if point else "," for _, point, comma in readings if bool(point) != bool(comma))
    if sure:
        return sure.most_common(1)[0][0]
    # Only numbers like 1,234 and 1.234 are left. Coordinates have decimals, so a lone mark is that.
    unsure = {"," if "," in cell else ".": cell for cell, point, comma in readings if point != comma}
    if len(unsure) == 2:
        raise FewpointError(
            f"{name} holds both {unsure['.']} and {unsure[',']}, so its decimal mark is not clear. "
            "Save it without thousands separators."
        )
    return next(iter(unsure), "")
