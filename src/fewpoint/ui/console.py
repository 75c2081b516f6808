"""What a person sees in the terminal. Users' text is never read as markup."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from math import isnan
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table

from fewpoint.core.progress import listening
from fewpoint.ui.wording import CLASS_COLUMNS, class_rows, estimate_sentence, plan_rows

if TYPE_CHECKING:
    from fewpoint.api.evaluate import Scores
    from fewpoint.data.plan import Plan
    from fewpoint.model import Model

stderr = Console(stderr=True, markup=False, emoji=False, highlight=False)
stdout = Console(markup=False, emoji=False, highlight=False)


def say(text: str, *, style: str | None = None) -> None:
    """Print a line, left unbroken so that a path or command in it can be copied."""
    stderr.print(text, style=style, soft_wrap=True)


class _LogLines(logging.Handler):
    """Each record as a line, but a warning only once."""

    def __init__(self) -> None:
        super().__init__()
        self._warned: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.ERROR:
            say(f"Error: {self.format(record)}", style="red")
        elif record.levelno >= logging.WARNING:
            if (message := record.getMessage()) not in self._warned:
                say(f"Warning: {message}", style="yellow")
            self._warned.add(message)
        else:
            say(record.getMessage())


class _Bars:
    """One bar per task. Where there is no terminal to redraw, one line as each task starts."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._tasks: dict[str, TaskID] = {}

    def __call__(self, task: str, done: float, total: float) -> None:
        if task not in self._tasks:
            self._tasks[task] = self._progress.add_task(task, total=total)
            if self._progress.disable:
                say(f"{task}...")
        self._progress.update(self._tasks[task], completed=done, total=total)


@contextmanager
def showing_log() -> Iterator[None]:
    """Show the library's notes and warnings."""
    logger, handler = logging.getLogger("fewpoint"), _LogLines()
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


@contextmanager
def showing_progress() -> Iterator[None]:
    """Show the library's progress as bars, with its notes and warnings above them."""
    progress = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        console=stderr,
        refresh_per_second=5,
        redirect_stdout=False,
        disable=not stderr.is_terminal,
    )
    with showing_log(), progress, listening(_Bars(progress)):
        yield


def table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    """A table whose first column is text and whose others are numbers."""
    result = Table(box=box.SIMPLE_HEAD, collapse_padding=True, show_edge=False, header_style="bold")
    for number, column in enumerate(columns):
        result.add_column(column, justify="right" if number else "left", overflow="fold")
    for row in rows:
        result.add_row(*row)
    return result


def print_facts(title: str, facts: Sequence[tuple[str, str]], *, to: Console = stderr) -> None:
    width = max(len(name) for name, _ in facts)
    to.print(title, style="bold", soft_wrap=True)
    for name, value in facts:
        to.print(f"  {name:{width}}  {value}", soft_wrap=True)


def print_plan(plan: "Plan") -> None:
    print_facts("Plan", plan_rows(plan))


def print_classes(
    names: Mapping[int, str],
    clicks: Mapping[int, int],
    predicted: Mapping[int, int] | None = None,
    *,
    to: Console = stderr,
) -> None:
    """Print each class's code and clicks, and its share of the `predicted` point counts.

    With no clicks the classes are the built-in ones, of which only those that were found are listed.
    """
    if predicted and not clicks:
        names = {code: name for code, name in names.items() if predicted.get(code)}
    columns = CLASS_COLUMNS if predicted is not None else CLASS_COLUMNS[:3]
    to.print(table(columns, (row[: len(columns)] for row in class_rows(names, clicks, predicted or {}))))


def print_model(model: "Model", predicted: Mapping[int, int] | None = None, *, to: Console = stderr) -> None:
    """Print a model's classes, and its estimate of accuracy."""
    print_classes(model.plan.classes, model.clicks, predicted, to=to)
    to.print(estimate_sentence(model.estimate, model.plan), soft_wrap=True)


def print_written(paths: Iterable[object]) -> None:
    """Name the files of a run, with None for one that was not asked for."""
    say(f"Wrote {', '.join(str(path) for path in paths if path)}")


def print_scores(scores: "Scores", names: Mapping[int, str] | None = None) -> None:
    """Print to standard output, since scores are the result of a command and not its progress."""

    def cell(value: float | None) -> str:
        return "" if value is None else "n/a" if isnan(value) else f"{value:.1f}"

    columns = list(dict.fromkeys(name for row in scores.classes.values() for name in row))[1:]
    rows = (
        [(names or {}).get(code, str(code)), f"{row['points']:,}", *(cell(row.get(name)) for name in columns)]
        for code, row in scores.classes.items()
    )
    stdout.print(table(["class", "points", *columns], rows))
    stdout.print("  ".join(f"{name} {cell(value)}" for name, value in scores.overall.items()), soft_wrap=True)
