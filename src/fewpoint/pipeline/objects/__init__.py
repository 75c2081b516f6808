"""Separating objects: from labels to masks, from affinities or classes to ids, and from ids to a table."""

from fewpoint.pipeline.objects.connected import connected_objects
from fewpoint.pipeline.objects.margin import object_margin
from fewpoint.pipeline.objects.table import ObjectTable

__all__ = ["ObjectTable", "connected_objects", "object_margin"]
