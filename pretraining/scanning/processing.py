"""What is done to a scan before anyone opens it: filling, thinning, cropping and rounding."""

import numpy as np
from scipy.ndimage import distance_transform_edt
from scipy.spatial import cKDTree

from fewpoint.data.spacing import NEIGHBOUR
from fewpoint.geometry.voxels import one_of_each_voxel
from pretraining.bodies import turned
from pretraining.scene import Scan


def spacing_of(scan: Scan) -> float:
    """The median distance from a point to its fourth neighbour, as a plan measures it."""
    tree = cKDTree(scan.xyz, leafsize=64, balanced_tree=False, compact_nodes=False)
    return float(np.median(tree.query(scan.xyz[:: len(scan.xyz) // 300 + 1], NEIGHBOUR + 1)[0][:, -1]))


def filled(image: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Each pixel takes the value of the nearest one that is `known`."""
    return image[tuple(distance_transform_edt(~known, return_distances=False, return_indices=True))]


def thinned(scan: Scan, voxel: float, rng: np.random.Generator) -> Scan:
    return scan.subset(one_of_each_voxel(scan.xyz, voxel, rng))


def within(scan: Scan, box: np.ndarray) -> Scan:
    return scan.subset(((scan.xyz >= box[0]) & (scan.xyz <= box[1])).all(1))


def nearest(scan: Scan, middle: np.ndarray, count: int) -> Scan:
    """At most `count` points, in an upright cylinder about `middle`."""
    if len(scan.xyz) <= count:
        return scan
    return scan.subset(
        np.sort(np.argpartition(np.square(scan.xyz[:, :2] - middle[:2]).sum(1), count)[:count])
    )


def clipped(scan: Scan, side: float, rng: np.random.Generator) -> Scan:
    """A square from the origin as it is delivered: whole, as a round plot or a corridor, or with a gap."""
    x, y, _ = ((scan.xyz / side - 0.5) @ turned(rng.uniform(0, 7), 2)).T
    gap = (np.abs(x - rng.uniform(-0.4, 0.4)) < rng.uniform(0.02, 0.15)) & (y > rng.uniform(-0.3, 0.3))
    outlines = np.isfinite(x), np.hypot(x, y) < 0.5, np.abs(x) < rng.uniform(0.15, 0.4), ~gap
    return scan.subset(outlines[rng.choice(4, p=[0.7, 0.1, 0.1, 0.1])])


def rounded(scan: Scan, steps: np.ndarray) -> Scan:
    """Coordinates as a file with this (3,) precision keeps them."""
    return scan.moved(np.rint(scan.xyz / steps) * steps - scan.xyz)
