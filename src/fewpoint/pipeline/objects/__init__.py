"""Separating objects: from labels to masks, from affinities or classes to ids, and from ids to a table."""

from fewpoint.pipeline.objects.connected import connected_objects
from fewpoint.pipeline.objects.stitcher import Stitcher, object_margin
from fewpoint.pipeline.objects.table import ObjectRow, ObjectTable

__all__ = ["ObjectRow", "ObjectTable", "Stitcher", "connected_objects", "object_margin"]
