"""The one exception that fewpoint raises on purpose, and the wording that messages share."""

from collections.abc import Sequence


class FewpointError(Exception):
    """A problem that the user can mend. The message names the file, the cause and the remedy."""


def first_few(names: Sequence[str], separator: str = ", ") -> str:
    """A list that is short enough for a message."""
    return separator.join(names[:5]) + f" and {len(names) - 5:,} more" * (len(names) > 5)
