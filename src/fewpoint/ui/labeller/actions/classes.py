"""Editing the list of classes. The page names a class by the first of its entry's numbers."""

from typing import Any

from fewpoint.core.errors import FewpointError
from fewpoint.ui.class_list import LabelClass
from fewpoint.ui.labeller.labels.revision import Revision
from fewpoint.ui.labeller.legend import LegendEntry
from fewpoint.ui.labeller.workspace import Workspace


def add_classes(work: Workspace, names: str) -> None:
    """Add those of some names, parted by commas, that are new, and choose the first."""
    revision, wanted = work.revision, [name for name in names.split(",") if name.strip()] or [names]
    for name in wanted:
        revision = revision.with_class(name)
    work.history.commit(revision)
    _choose(work, revision.named(wanted[0]))


def choose_class(work: Workspace, number: int) -> None:
    """Make a class the one that labels get."""
    revision, chosen = with_listed(work.revision, entry_of(work, number))
    work.history.commit(revision)
    _choose(work, chosen)


def edit_class(work: Workspace, number: int, name: str | None = None, **style: Any) -> None:
    """Set a class's `colour`, `key` or `objects`, or its name. Another class's name merges the two."""
    revision, old = with_listed(work.revision, entry_of(work, number))
    revision = revision.restyled(old, **style)
    if name is not None:
        revision = revision.renamed(revision.with_id(old.id), name)
    work.history.commit(revision)
    if name is not None and work.chosen == old.id:
        _choose(work, revision.named(name))


def delete_class(work: Workspace, number: int) -> None:
    if old := entry_of(work, number).own:
        work.history.commit(work.revision.without_class(old))
        work.show(hidden_classes=work.display.hidden_classes - {number})
        work.tell(f"Deleted {old.name} and its labels. Z brings them back.")


def entry_of(work: Workspace, number: int) -> LegendEntry:
    if not (found := [entry for entry in work.entries if number in entry.numbers]):
        raise FewpointError("That class is no longer in the list. Pick another.")
    return found[0]


def with_listed(revision: Revision, entry: LegendEntry) -> tuple[Revision, LabelClass]:
    """A revision that lists an entry's class, which may only have been predicted so far, and the class."""
    revision = revision.with_class(entry.name, entry.colour)
    listed = revision.named(entry.name)
    assert listed
    return revision, listed


def _choose(work: Workspace, chosen: LabelClass | None) -> None:
    """An object has one class, so choosing another ends it."""
    if chosen and chosen.id != work.chosen:
        work.chosen, work.instance = chosen.id, ""
