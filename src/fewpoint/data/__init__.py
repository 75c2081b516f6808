"""Scans as a model sees them: the point store, tiling and the plan."""
