"""Checking that files can be the tiles of one survey."""

from collections.abc import Callable, Sequence
from itertools import combinations

import numpy as np

from fewpoint.core.errors import FewpointError
from fewpoint.data.catalogue import CatalogueEntry
from fewpoint.data.patches import around
from fewpoint.geometry.neighbours import nearest_points
from fewpoint.io.crs import parse_crs

_NEIGHBOUR = 8
_LOOKS = 24
_FEWEST = 50  # sampled points that it takes to tell


def check_entries(entries: Sequence[CatalogueEntry]) -> None:
    """`check_survey`, but a file may lie within the buffer of another, as a sliver at the edge does."""

    def is_rescanned(number: int, under: int) -> bool:
        """Whether most of a file lies among the other's points, and is not among them."""
        entry, other = entries[number], entries[under]
        seeds, box = entry.sample[:: len(entry.sample) // _LOOKS + 1], other.bulk()
        reach, step = 2 * np.sqrt(np.prod(box[2:] - box[:2]) / other.count), max(entry.step, other.step, 1e-6)
        near = around([other], seeds, np.full(len(seeds), max(reach, step)))
        gaps = [np.abs(xyz - seed).max(1).min() for seed, xyz in zip(seeds, near, strict=True) if len(xyz)]
        return 2 * sum(1 for gap in gaps if gap > 0.99 * step) > len(seeds)

    check_survey([(entry.path.name, entry.crs, entry.sample) for entry in entries], is_rescanned)


def check_survey(
    files: Sequence[tuple[str, str | None, np.ndarray]], confirm: Callable[[int, int], bool] | None = None
) -> None:
    """Refuse differing coordinate systems, a file that lies within another, and two that mostly overlap.

    Each file is given as its name, its system, and an (S, 3) sample of its points. `confirm` takes a closer
    look at two files by their numbers, unless they have all their ground in common.
    """
    declared = {crs: name for name, crs, _ in files if crs}
    for (one, first), (other, second) in combinations(declared.items(), 2):
        if parse_crs(one, first) != parse_crs(other, second):
            raise FewpointError(
                f"{first} and {second} have different coordinate systems, so they are not tiles of one "
                "survey. Reproject one, or leave out --tiles."
            )
    plans = [xyz[:, :2] for _, _, xyz in files]
    low = np.array([xy.min(0, initial=np.inf) for xy in plans])
    high = np.array([xy.max(0, initial=-np.inf) for xy in plans])
    for i, xy in enumerate(plans):
        for j in np.flatnonzero(((low < high[i]) & (high > low[i])).all(1)).tolist():
            if (
                j == i
                or min(len(xy), len(plans[j])) < _FEWEST
                or (share := _share_covered(xy, plans[j])) <= 0.5
            ):
                continue
            back = _share_covered(plans[j], xy)
            if min(share, back) > 0.9 or ((share > 0.9 or back > 0.5) and (not confirm or confirm(i, j))):
                raise FewpointError(
                    f"{share:.0%} of {files[i][0]} lies on the same ground as {files[j][0]}, so they are not "
                    "tiles of one survey. Leave out --tiles to treat them as separate scans, or merge them."
                )


def _share_covered(xy: np.ndarray, other: np.ndarray) -> float:
    """The share of one sample of points that lies among another's."""
    nearest, distance = (each[:, 0] for each in nearest_points(other, xy[:: len(xy) // 2000 + 1], 1))
    gaps = nearest_points(other, other[nearest], _NEIGHBOUR)[1][:, -1]
    return float(np.mean(distance <= 0.6 * gaps))
