"""The one exception that fewpoint raises on purpose."""


class FewpointError(Exception):
    """A problem that the user can mend. The message names the file, the cause and the remedy."""
