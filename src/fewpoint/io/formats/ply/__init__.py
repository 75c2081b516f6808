"""PLY, in ASCII and both byte orders. The points are its vertices; everything else is carried along."""

from fewpoint.io.formats.ply.reader import read
from fewpoint.io.formats.ply.writer import check, write

__all__ = ["check", "read", "write"]
