"""The family of the papers' own backbones, which learn from crops of raw points.

The recipes use the same parts with the published sizes. Here every size is derived from the data.
"""

from fewpoint.pipeline.families.crops.family import build, halo, infer, sizes, train

__all__ = ["build", "halo", "infer", "sizes", "train"]
