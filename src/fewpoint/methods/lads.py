"""LaDS: label-aware downsampling (AADNet, arXiv 2312.06259).

Thinning a scan at random throws most of its few labels away. LaDS keeps a labelled point in every voxel
that has one, and then crops without regard to labels, so that the network still sees every kind of place.
"""

from functools import cached_property

import numpy as np

from fewpoint.core.errors import FewpointError
from fewpoint.core.settings import require
from fewpoint.geometry.voxels import CropIndex, group_by_voxel


class LabelAwareSampler:
    """Indexes a scene once, so that each draw costs only as much as the points that it returns.

    Args:
        xyz: (N, 3) positions. Points with no finite position are never drawn.
        labelled: (N,) bool.
        voxel_size: The side of a voxel, on a grid with a corner at the origin.
    """

    def __init__(self, xyz: np.ndarray, labelled: np.ndarray, voxel_size: float) -> None:
        xyz, labelled = np.asarray(xyz), np.asarray(labelled)
        require(0 < voxel_size < np.inf, "voxel_size", voxel_size, "above 0")
        if xyz.ndim != 2 or xyz.shape[1] != 3 or labelled.shape != (len(xyz),) or labelled.dtype != bool:
            raise FewpointError(
                f"LaDS needs (N, 3) positions and an (N,) bool mask, such as target >= 0, "
                f"but got {xyz.shape} and {labelled.shape} {labelled.dtype}."
            )
        if np.isfinite(xyz).all():
            self._order, bounds = group_by_voxel(xyz, voxel_size)
        else:
            finite = np.flatnonzero(np.isfinite(xyz).all(1))
            order, bounds = group_by_voxel(xyz[finite], voxel_size)
            self._order = finite[order]
        self._xyz, self._voxel_size = xyz, voxel_size
        self._starts, self._counts = bounds[:-1], np.diff(bounds)

        places = np.flatnonzero(labelled[self._order])
        label_bounds = np.searchsorted(places, bounds)
        self._label_places = places  # of the labelled points in `_order`, and so grouped by voxel too
        self._label_starts, self._label_counts = label_bounds[:-1], np.diff(label_bounds)

    def __len__(self) -> int:
        """The number of occupied voxels."""
        return len(self._starts)

    def draw(
        self,
        max_points: int | None = None,
        rng: np.random.Generator | int | None = None,
        *,
        label_aware: bool = True,
        labelled_centre: bool = False,
    ) -> np.ndarray:
        """One point from each of the `max_points` voxels nearest to a random voxel; None keeps all voxels.

        Args:
            max_points: The most points to return.
            rng: A generator, or a seed for one.
            label_aware: False picks within a voxel at random, as the paper's baseline does.
            labelled_centre: True centres the crop on a labelled voxel, as one of its ablations does.

        Returns:
            (M,) int64 positions in the scene, without repeats and in no special order.
        """
        require(max_points is None or max_points >= 1, "max_points", max_points, "1 or more")
        rng = np.random.default_rng(rng)
        if max_points is None or max_points >= len(self):
            voxels = np.arange(len(self))
        else:
            on_label = labelled_centre and len(self._label_places)
            centre = rng.choice(self._labelled_voxels) if on_label else rng.integers(len(self))
            voxels = self._crops.nearest(self._cells(centre), max_points)

        chance = rng.random(len(voxels))
        places = self._starts[voxels] + (chance * self._counts[voxels]).astype(np.int64)
        if label_aware:
            counts = self._label_counts[voxels]
            has = np.flatnonzero(counts)
            picks = self._label_starts[voxels[has]] + (chance[has] * counts[has]).astype(np.int64)
            places[has] = self._label_places[picks]
        return self._order[places]

    def _cells(self, voxels: np.ndarray | np.integer | slice) -> np.ndarray:
        return np.floor(self._xyz[self._order[self._starts[voxels]]] / self._voxel_size)

    @cached_property
    def _crops(self) -> CropIndex:
        return CropIndex(self._cells(slice(None)))

    @cached_property
    def _labelled_voxels(self) -> np.ndarray:
        return np.flatnonzero(self._label_counts)


def label_aware_sample(
    xyz: np.ndarray,
    labelled: np.ndarray,
    voxel_size: float,
    max_points: int | None = None,
    rng: np.random.Generator | int | None = None,
) -> np.ndarray:
    """One draw from a `LabelAwareSampler`: the (M,) positions of a training sample's points."""
    return LabelAwareSampler(xyz, labelled, voxel_size).draw(max_points, rng)
