"""LAS and LAZ, through laspy."""

from fewpoint.io.formats.las.create import check, write
from fewpoint.io.formats.las.reader import LasSource as read

__all__ = ["check", "read", "write"]
