"""E57, read only, through pye57."""

from fewpoint.io.formats.e57.reader import read

__all__ = ["read"]
