"""Objects that cross the borders of tiles."""

from fewpoint.methods.block_merging import BlockMerger
from fewpoint.pipeline.plan import Plan

Stitcher = BlockMerger
"""Tiles are blocks whose cores do not overlap, and whose margins do."""


def object_margin(plan: Plan) -> float:
    """How far beyond its core a tile must answer for its objects to be joined to its neighbours'."""
    return max(16 * plan.spacing, 2 * plan.sizes.get("object_radius", 0))
