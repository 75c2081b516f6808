"""Objects that cross the borders of tiles."""

from fewpoint.pipeline.plan import Plan


def object_margin(plan: Plan) -> float:
    """How far beyond its core a tile must answer for its objects to be joined to its neighbours'."""
    return max(16 * plan.spacing, 2 * plan.sizes.get("object_radius", 0))
