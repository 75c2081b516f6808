"""The Point Cloud Library's PCD, through pypcd4."""

from fewpoint.io.formats.pcd.reader import read
from fewpoint.io.formats.pcd.writer import check, write

__all__ = ["check", "read", "write"]
