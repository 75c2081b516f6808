"""The region adjacency graph. What is known of a region or a border adds up when regions merge."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fewpoint.geometry.graphs import edges_of
from fewpoint.geometry.kernels import kernel
from fewpoint.geometry.neighbours import PointTree
from fewpoint.networks.object_heads import INSTANCE_WIDTH

# The columns of `Regions.sums`. Each is a sum over voxels. A vote is where a voxel puts its object's centre.
COUNT, PLACE, PRODUCTS, VOTE, VOTE_SQUARES, SPACING, INSTANCE = 0, 1, 4, 10, 13, 15, 16
_WIDTH = INSTANCE + INSTANCE_WIDTH
# The columns of `Regions.borders`: sums over the pairs of voxels that cross a border, then maxima.
PAIRS, AFFINITY, LOGIT, LENGTH, LEVEL, BEST_LOGIT, HIGHEST, MINUS_LOWEST, MINUS_SHORTEST = range(9)
BORDER_WIDTH = 9
FLATTENED = np.array([1, 1, 0.25])
"""Scales a vote, whose height is far less sure than its place."""
_NEAREST = 3


@dataclass(frozen=True, eq=False)
class Regions:
    """R groups of voxels, and the E borders between them. Lengths are in voxels.

    Attributes:
        sums: (R, ...) float64, of the voxels' positions and of what the encoder says of their objects.
        features: (R, width) float32, the sum of the encoder's features.
        ends: (R, 2, 3), the lowest and the highest voxel.
        edges: (E, 2), distinct.
        borders: (E, BORDER_WIDTH) float32.
    """

    sums: np.ndarray
    features: np.ndarray
    ends: np.ndarray
    edges: np.ndarray
    borders: np.ndarray

    @classmethod
    def of_voxels(
        cls,
        group: np.ndarray,
        table: np.ndarray,
        features: np.ndarray,
        spacing: np.ndarray,
        pairs: np.ndarray,
        logits: np.ndarray,
    ) -> Self:
        """`table` is that of `ObjectHeads`, and `logits` are the affinities of `pairs` of voxels."""
        count, crossing = int(group.max()) + 1, group[pairs[:, 0]] != group[pairs[:, 1]]
        pairs, place = pairs[crossing], np.ascontiguousarray(table[:, :3])
        return cls(
            _voxel_sums(group, count, table, spacing),
            totals(group, count, features),
            _ends(group, count, np.stack([place, place], 1)),
            *_joined_borders(group, count, pairs, _pair_borders(place, pairs, logits[crossing])),
        )

    def __len__(self) -> int:
        return len(self.sums)

    @property
    def sizes(self) -> np.ndarray:
        return self.sums[:, COUNT]

    @property
    def centroids(self) -> np.ndarray:
        return self.sums[:, PLACE : PLACE + 3] / self.sizes[:, None]

    @property
    def votes(self) -> np.ndarray:
        return self.sums[:, VOTE : VOTE + 3] / self.sizes[:, None]

    @property
    def radii(self) -> np.ndarray:
        """The root mean square distance of each one's voxels, taken as unit cubes, from its centroid."""
        squares = self.sums[:, [PRODUCTS, PRODUCTS + 3, PRODUCTS + 5]].sum(1) / self.sizes
        return np.sqrt((squares - np.square(self.centroids).sum(1)).clip(0) + 0.25)

    def widths(self, groups: np.ndarray) -> np.ndarray:
        """For (P, K) groups of regions, the greatest standard deviation of each in a level direction."""
        count, x, y, xx, xy, yy = (
            self.sums[:, [COUNT, PLACE, PLACE + 1, PRODUCTS, PRODUCTS + 1, PRODUCTS + 3]][groups].sum(1).T
        )
        xx, xy, yy = xx - x * x / count, xy - x * y / count, yy - y * y / count
        return np.sqrt(((xx + yy) / 2 + np.hypot((xx - yy) / 2, xy)).clip(0) / count)

    def neighbours(self) -> np.ndarray:
        """(P, 2): the edges, then pairs that do not touch: each region with its nearest, and with those that
        lie where it puts its object's centre."""
        places, key = self.centroids, np.array([len(self), 1])
        nearest = PointTree(places).nearest(places, _NEAREST + 1)[0]
        voted = PointTree(places * FLATTENED).nearest(self.votes * FLATTENED, _NEAREST)[0]
        near = edges_of(np.c_[nearest, voted].astype(np.int64))
        return np.concatenate([self.edges, near[~np.isin(near @ key, self.edges @ key)]])

    def only(self, kept: np.ndarray) -> "Regions":
        """Those of an (R,) mask, and the borders among them."""
        return self.merged(np.where(kept, np.cumsum(kept) - 1, -1))

    def merged(self, group: np.ndarray) -> "Regions":
        """With each region in its (R,) `group`, numbered from 0. Those in group -1 are left out."""
        count = int(group.max(initial=-1)) + 1
        return Regions(
            totals(group, count, self.sums),
            totals(group, count, self.features),
            _ends(group, count, self.ends),
            *_joined_borders(group, count, self.edges, self.borders),
        )


@kernel
def totals(group: np.ndarray, count: int, rows: np.ndarray) -> np.ndarray:
    """(count, C), the sum of the (N, C) rows in each group. Group -1 is left out."""
    out = np.zeros((count, rows.shape[1]), rows.dtype)
    for i in range(len(group)):
        if group[i] >= 0:
            total, row = out[group[i]], rows[i]
            for k in range(len(row)):
                total[k] += row[k]
    return out


@kernel
def majority(
    group: np.ndarray, count: int, values: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A value of each group, which is the one with over half its weight if any has, and that value's weight.

    This is the vote of Boyer and Moore, which takes two passes and sorts nothing.
    """
    winner, lead, total = np.zeros(count, np.int64), np.zeros(count), np.zeros(count)
    for i in range(len(group)):
        g = group[i]
        lead[g] += weights[i] if values[i] == winner[g] else -weights[i]
        if lead[g] <= 0:
            winner[g], lead[g] = values[i], -lead[g]
    for i in range(len(group)):
        total[group[i]] += weights[i] * (values[i] == winner[group[i]])
    return winner, total


@kernel
def _voxel_sums(group: np.ndarray, count: int, table: np.ndarray, spacing: np.ndarray) -> np.ndarray:
    sums = np.zeros((count, _WIDTH))
    for v in range(len(group)):
        row, own = sums[group[v]], table[v]
        x, y, z = np.float64(own[0]), np.float64(own[1]), np.float64(own[2])
        u, w, h = np.float64(own[3]), np.float64(own[4]), np.float64(own[5])
        terms = 1.0, x, y, z, x * x, x * y, x * z, y * y, y * z, z * z, u, w, h, u * u + w * w, h * h
        for k, term in enumerate(terms):
            row[k] += term
        row[SPACING] += np.log(0.5 + spacing[v])
        for k in range(INSTANCE_WIDTH):
            row[INSTANCE + k] += own[6 + k]
    return sums


@kernel
def _ends(group: np.ndarray, count: int, ends: np.ndarray) -> np.ndarray:
    out = np.zeros((count, 2, 3), np.float32)
    out[:, 0, 2], out[:, 1, 2] = np.inf, -np.inf
    for i in range(len(group)):
        for end in range(2 * (group[i] >= 0)):
            if (ends[i, end, 2] > out[group[i], end, 2]) == end:
                for k in range(3):
                    out[group[i], end, k] = ends[i, end, k]
    return out


@kernel
def _pair_borders(place: np.ndarray, pairs: np.ndarray, logits: np.ndarray) -> np.ndarray:
    out = np.empty((len(pairs), BORDER_WIDTH), np.float32)
    for e in range(len(pairs)):
        a, b, logit = place[pairs[e, 0]], place[pairs[e, 1]], np.float64(logits[e])
        length = np.log1p(np.sqrt(np.float64((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 + (a[2] - b[2]) ** 2)))
        z = np.float64(a[2] + b[2]) / 2
        for k, term in enumerate((1.0, 1 / (1 + np.exp(-logit)), logit, length, z, logit, z, -z, -length)):
            out[e, k] = term
    return out


@kernel
def _joined_borders(
    group: np.ndarray, count: int, edges: np.ndarray, borders: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The edges between groups, each once. They are bucketed by their lower end, so nothing is sorted."""
    last, before = np.full(count, -1), np.empty(len(edges), np.int64)
    for e in range(len(edges)):
        a, b = group[edges[e, 0]], group[edges[e, 1]]
        if a != b and min(a, b) >= 0:
            before[e], last[min(a, b)] = last[min(a, b)], e
    joined, out = np.empty_like(edges), np.empty_like(borders)
    slot, filled = np.full(count, -1), 0
    for a in range(count):
        e, first = last[a], filled
        while e >= 0:
            b = max(group[edges[e, 0]], group[edges[e, 1]])
            if slot[b] < first:
                slot[b], joined[filled, 0], joined[filled, 1] = filled, a, b
                for k in range(BORDER_WIDTH):
                    out[filled, k] = borders[e, k]
                filled += 1
            else:
                for k in range(BORDER_WIDTH):
                    old = out[slot[b], k]
                    out[slot[b], k] = old + borders[e, k] if k < BEST_LOGIT else max(old, borders[e, k])
            e = before[e]
    return joined[:filled].copy(), out[:filled].copy()
