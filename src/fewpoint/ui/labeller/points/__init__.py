"""The scan as the page draws it: in levels of detail, from a temporary file."""
