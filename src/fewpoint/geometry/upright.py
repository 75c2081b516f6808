"""Telling which axis of a scan points up, from its ground and what stands on it."""

from typing import NamedTuple

import numpy as np

from fewpoint.core.settings import UP_AXES
from fewpoint.geometry.neighbours import PointTree

_CELLS, _NEIGHBOURS, _FEWEST = 20, 10, 500
_LEVEL = 0.9  # the cosine of the steepest slope that counts as ground


class Ground(NamedTuple):
    """What a scan would stand on, if one direction were up.

    Attributes:
        cover: The share of the scan's plan, from 0 to 1, that has a level surface at its bottom.
        stood_on: Whether things rise from it, higher than a wall's balconies and window reveals stick out.
    """

    cover: float
    stood_on: bool


def find_up(xyz: np.ndarray) -> tuple[str, str | None]:
    """The axis that points up in a sample of (N, 3) points, and another that may, where that is z.

    It is z unless z has next to no ground, while another axis has one that things stand on. A bare one may
    be a facade.
    """
    if len(xyz) < _FEWEST:
        return "z", None
    xyz = xyz - np.median(xyz, axis=0)
    around = xyz[PointTree(xyz).nearest(xyz, _NEIGHBOURS)[0]]
    around -= around.mean(1, keepdims=True)
    spreads, axes = np.linalg.eigh(around.transpose(0, 2, 1) @ around)
    normals = axes[:, :, 0] * (spreads[:, :1] < 0.2 * spreads[:, 1:2])  # 0 where there is no surface
    grounds = {up: _ground(xyz, normals, up) for up in ("z", "y", "-y", "x", "-x")}
    cover = grounds.pop("z").cover
    best = max(grounds, key=lambda up: grounds[up].cover * (2 if up == "y" else 1))  # by far the commonest
    square = np.mean(np.abs(normals) > 0.99, axis=0)  # floors and tables face straight up, and walls any way
    if grounds[best].cover < max(0.15, 3.5 * cover) or square[2] > 0.35 * square["xy".index(best[-1])]:
        return "z", None
    return (best, None) if grounds[best].stood_on else ("z", best)


def _ground(xyz: np.ndarray, normals: np.ndarray, up: str) -> Ground:
    axes, signs = UP_AXES[up]
    xyz, normals = xyz[:, axes] * signs, normals[:, axes]
    low, high = np.percentile(xyz[:, :2], [1, 99], axis=0)
    narrow, wide = np.sort(high - low)
    if not narrow > 0:
        return Ground(0.0, False)
    column, row = ((xyz[:, :2] - low) / (high - low) * _CELLS).clip(0, _CELLS - 1).astype(np.int64).T
    order = np.argsort(xyz[:, 2])
    lowest = order[np.unique((row * _CELLS + column)[order], return_index=True)[1]]
    # The lowest surface that is nowhere steep: a roof lies above it, though it is the bottom of its cell.
    slopes = np.linalg.norm(xyz[lowest, None, :2] - xyz[lowest, :2], axis=2) * 0.3
    floor = np.zeros((_CELLS, _CELLS))
    floor[row[lowest], column[lowest]] = (xyz[lowest, 2] + slopes).min(1)
    height = xyz[:, 2] - floor[row, column]
    is_level = (np.abs(normals[:, 2]) > _LEVEL) & (height < 0.02 * wide)
    cover = len(np.unique((row * _CELLS + column)[is_level])) / len(lowest)

    relief = np.quantile(height, 0.92)
    is_tall = relief > 0.25 * narrow or (relief > max(3, 0.03 * narrow) and wide < 500)  # 3 m, if in metres
    # A facade's balconies face the sky. The walls of what stands on the ground face every way.
    facing = np.mean(np.abs(normals[height > relief / 4]) > _LEVEL, axis=0) if is_tall else np.zeros(3)
    sky = axes.index(2)
    return Ground(cover, bool(is_tall and (sky == 2 or facing[sky] < 2 * facing[1 - sky] + 0.15)))
