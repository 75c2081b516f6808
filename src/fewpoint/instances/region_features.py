"""What the merge network reads of regions and their pairs. A turn about z changes none of it."""

import numpy as np

from fewpoint.geometry.kernels import kernel, run_split, squash
from fewpoint.instances.regions import (
    AFFINITY,
    BEST_LOGIT,
    COUNT,
    HIGHEST,
    INSTANCE,
    LENGTH,
    LEVEL,
    LOGIT,
    MINUS_LOWEST,
    MINUS_SHORTEST,
    PAIRS,
    PLACE,
    PRODUCTS,
    SPACING,
    VOTE,
    VOTE_SQUARES,
    Regions,
)
from fewpoint.networks.merging import CLAIM_WIDTH, PAIR_WIDTH, SHAPE_WIDTH
from fewpoint.networks.object_heads import INSTANCE_WIDTH


def describe(regions: Regions, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Float32 rows for the regions, and for (P, 2) pairs of them with the larger first.

    The first pairs are the regions' edges, in order. Any others do not touch. The claims' columns are 0.
    """
    means, rims = regions.sums / regions.sizes[:, None], _rims(len(regions), regions.edges, regions.borders)
    own = np.empty((len(regions), SHAPE_WIDTH + regions.features.shape[1]), np.float32)
    _shapes(regions.sizes, means, regions.ends, rims, regions.features, own)
    between = np.zeros((len(pairs), PAIR_WIDTH + CLAIM_WIDTH), np.float32)
    run_split(_pairs, len(pairs), regions.sums, means, regions.ends, rims, pairs, regions.borders, between)
    return own, between


@kernel
def _rims(count: int, edges: np.ndarray, borders: np.ndarray) -> np.ndarray:
    """The pairs that cross each region's borders, their total affinity, and that of its best border."""
    rims = np.zeros((count, 3))
    for e in range(len(edges)):
        for region in edges[e]:
            rims[region, 0] += borders[e, PAIRS]
            rims[region, 1] += borders[e, AFFINITY]
            rims[region, 2] = max(rims[region, 2], borders[e, AFFINITY])
    return rims


@kernel
def _beside(a: np.ndarray, i: int, b: np.ndarray, j: int) -> float:
    """The distance, seen from above, between the places that start at these columns."""
    return np.sqrt(np.float64((a[i] - b[j]) ** 2 + (a[i + 1] - b[j + 1]) ** 2))


@kernel
def _spread(mean: np.ndarray, x: float, y: float, z: float) -> float:
    """A region's standard deviation along a unit direction."""
    p = PRODUCTS
    square = x * x * mean[p] + y * y * mean[p + 3] + z * z * mean[p + 5]
    square += 2 * (x * y * mean[p + 1] + x * z * mean[p + 2] + y * z * mean[p + 4])
    return np.sqrt(max(square - (x * mean[PLACE] + y * mean[PLACE + 1] + z * mean[PLACE + 2]) ** 2, 0.0))


@kernel
def _shapes(
    sizes: np.ndarray,
    means: np.ndarray,
    ends: np.ndarray,
    rims: np.ndarray,
    features: np.ndarray,
    out: np.ndarray,
) -> None:
    for r in range(len(means)):
        m, low, high = means[r], ends[r, 0], ends[r, 1]
        x, y, z = m[PLACE], m[PLACE + 1], m[PLACE + 2]
        xx, xy, yy = m[PRODUCTS] - x * x, m[PRODUCTS + 1] - x * y, m[PRODUCTS + 3] - y * y
        half, apart = (xx + yy) / 2, np.sqrt((xx - yy) ** 2 / 4 + xy * xy)
        lean = np.sqrt((m[PRODUCTS + 2] - x * z) ** 2 + (m[PRODUCTS + 4] - y * z) ** 2)
        upright = _spread(m, 0.0, 0.0, 1.0)
        terms = (
            sizes[r],
            3 * np.sqrt(max(half + apart, 0.0)),
            3 * np.sqrt(max(half - apart, 0.0)),
            3 * upright,
            3 * lean / (0.1 + upright * np.sqrt(max(half + apart, 0.0))),
            high[2] - z,
            z - low[2],
            _beside(m, PLACE, high, 0),
            _beside(m, PLACE, low, 0),
            2 * _beside(m, PLACE, m, VOTE),
            m[VOTE + 2] - z,
            2 * np.sqrt(max(m[VOTE_SQUARES] - m[VOTE] ** 2 - m[VOTE + 1] ** 2, 0.0)),
            np.sqrt(max(m[VOTE_SQUARES + 1] - m[VOTE + 2] ** 2, 0.0)),
            m[SPACING],
            rims[r, 0],
            3 * rims[r, 1] / (rims[r, 0] + 1),
        )
        for k, term in enumerate(terms):
            out[r, k] = squash(term)
        share = np.float32(1 / sizes[r])
        for k in range(features.shape[1]):
            out[r, SHAPE_WIDTH + k] = features[r, k] * share


@kernel
def _pairs(
    start: int,
    stop: int,
    sums: np.ndarray,
    means: np.ndarray,
    ends: np.ndarray,
    rims: np.ndarray,
    pairs: np.ndarray,
    borders: np.ndarray,
    out: np.ndarray,
) -> None:
    for e in range(start, stop):
        i, j = pairs[e, 0], pairs[e, 1]
        a, b, share = means[i], means[j], sums[j, COUNT] / (sums[i, COUNT] + sums[j, COUNT])
        x, y, z = b[PLACE] - a[PLACE], b[PLACE + 1] - a[PLACE + 1], b[PLACE + 2] - a[PLACE + 2]
        far = np.sqrt(x * x + y * y + z * z) + 1e-6
        unlike = missed = 0.0
        for k in range(INSTANCE, INSTANCE + INSTANCE_WIDTH):
            unlike += (a[k] - b[k]) ** 2
        for k in range(2):  # how far the votes of both would lie from the centroid of both
            missed += ((1 - share) * (a[VOTE + k] - a[PLACE + k]) + share * (b[VOTE + k] - b[PLACE + k])) ** 2
        terms = (
            _beside(a, PLACE, b, PLACE),
            z,
            3 * _spread(a, x / far, y / far, z / far),
            3 * _spread(b, x / far, y / far, z / far),
            2 * _beside(a, VOTE, b, VOTE),
            b[VOTE + 2] - a[VOTE + 2],
            2 * _beside(a, PLACE, b, VOTE),
            2 * _beside(a, VOTE, b, PLACE),
            _beside(b, VOTE, ends[i, 1], 0),
            2 * np.sqrt(missed),
            3 * np.sqrt(unlike),
            _beside(ends[i, 0], 0, ends[j, 0], 0),
            _beside(ends[i, 1], 0, ends[j, 1], 0),
            np.float64(ends[j, 0, 2] - ends[i, 0, 2]),
            np.float64(ends[j, 1, 2] - ends[i, 1, 2]),
            np.float64(ends[j, 0, 2] - ends[i, 1, 2]),
            np.float64(ends[j, 1, 2] - ends[i, 0, 2]),
            far,
        )
        for k, term in enumerate(terms):
            out[e, k] = term
        if e < len(borders):
            border, count = borders[e], np.float64(borders[e, PAIRS])
            of_border = (
                count,
                3.0,
                3 * border[AFFINITY] / count,
                border[LOGIT] / count,
                np.float64(border[BEST_LOGIT]),
                border[LENGTH] / count,
                np.float64(border[MINUS_SHORTEST]),
                5 * count / rims[i, 0],
                5 * count / rims[j, 0],
                3 * border[AFFINITY] / (rims[i, 2] + 1e-3),
                3 * border[AFFINITY] / (rims[j, 2] + 1e-3),
                border[LEVEL] / count - b[PLACE + 2],
                2.0 * (ends[i, 1, 2] - border[HIGHEST]),  # how far each top stands above the saddle
                2.0 * (ends[j, 1, 2] - border[HIGHEST]),
                -1.0 * (border[MINUS_LOWEST] + ends[i, 0, 2]),
                -1.0 * (border[MINUS_LOWEST] + ends[j, 0, 2]),
            )
            for k, term in enumerate(of_border):
                out[e, len(terms) + k] = term
        for k in range(PAIR_WIDTH):
            out[e, k] = squash(out[e, k])
