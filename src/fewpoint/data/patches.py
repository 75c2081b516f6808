"""A few patches of a survey that stand for it, and are the same however it is cut into files."""

from collections.abc import Sequence

import numpy as np

from fewpoint.core.cloud import Cloud
from fewpoint.data.catalogue import CatalogueEntry, lottery
from fewpoint.data.store import PointStore, usable_points
from fewpoint.geometry.footprint import Footprint
from fewpoint.io import Frame, open_scan

_DECIMALS = 7  # files with other offsets give one point with other last digits


def patches(entries: Sequence[CatalogueEntry], size: int, name: str) -> PointStore:
    """The `size` places that are nearest in plan to each seed. At least one file must have a usable point."""
    seeds = lottery(np.concatenate([entry.seeds for entry in entries])).round(_DECIMALS)
    whole = Footprint(np.array([entry.footprint.bounds for entry in entries])).bounds
    widest = (whole[2:] - whole[:2]).max()
    reaches, found = np.array([_guessed_reach(entries, seed, size) for seed in seeds]), []
    while len(seeds):
        each = around(entries, seeds, reaches)
        is_done = np.array([len(xyz) >= size for xyz in each]) | (reaches > widest)
        for number in np.flatnonzero(is_done):
            distance = _distances(each[number], seeds[number])
            found.append(each[number][distance <= np.sort(distance)[:size].max(initial=0)])
        seeds, reaches = seeds[~is_done], 2 * reaches[~is_done]
    scan = open_scan(Cloud(_distinct(np.concatenate(found)), name=name))
    return PointStore([scan], [], frames=[Frame(entries[0].frame.metres_per_unit)])


def _guessed_reach(entries: Sequence[CatalogueEntry], seed: np.ndarray, size: int) -> float:
    entry = next(each for each in entries if (each.seeds.round(_DECIMALS) == seed).all(1).any())
    nearest = np.sort(_distances(entry.sample, seed))[: 2 * size * len(entry.sample) // entry.count + 8]
    return max(float(nearest[-1]), 1e-3)


def around(entries: Sequence[CatalogueEntry], seeds: np.ndarray, reaches: np.ndarray) -> list[np.ndarray]:
    """For each of (S, 3) seeds, the distinct places in the square that reaches so far from it."""
    area = Footprint(np.c_[seeds[:, :2] - reaches[:, None], seeds[:, :2] + reaches[:, None]]).grown(1e-6)
    parts = [np.zeros((0, 3))]
    for entry in entries:
        if area.meets(entry.footprint.boxes).any():
            scan = entry.scan()
            for _, cloud in scan.stretches({"withheld"}.intersection(scan.field_names), entry.spans(area)):
                xyz = usable_points(scan, entry.frame, cloud, [])[0]
                parts.append(xyz[area.holds(xyz)].round(_DECIMALS))
    xyz = _distinct(np.concatenate(parts))
    return [xyz[_distances(xyz, seed) <= reach] for seed, reach in zip(seeds, reaches, strict=True)]


def _distances(xyz: np.ndarray, seed: np.ndarray) -> np.ndarray:
    return np.maximum(np.abs(xyz[:, 0] - seed[0]), np.abs(xyz[:, 1] - seed[1]))


def _distinct(xyz: np.ndarray) -> np.ndarray:
    xyz = xyz[np.lexsort(xyz.T[::-1])]
    return xyz[np.diff(xyz, axis=0, prepend=np.nan).any(1)]
