"""Active learning: which points are most worth a click.

A click tells the model about the points that resemble it. So points are chosen one by one, each time the one
whose label would remove the most variance from a Gaussian process that has seen the clicks and the earlier
choices. That makes them typical, unlike each other and unlike the clicks. Two processes take turns: one over
the borders between classes, where the model is unsure, and one over all that the scan holds, which finds
classes that have no click yet.
"""

from collections.abc import Iterator

import numpy as np

_SHORTLIST, _MOST_CLICKS = 2000, 1500
_BATCH, _SHORTLIST_OF_A_BATCH = (
    200,
    700,
)  # a choice costs the square of its shortlist
_NOISE = 0.1  # the variance of a label, where a point's own is at most 1
_NOVEL_EVERY = 20  # close calls often turn up new classes too, and they teach more


def choose(
    features: np.ndarray,
    probabilities: np.ndarray | None,
    clicked: np.ndarray,
    count: int,
    rng: np.random.Generator,
    *,
    turn: int = 0,
) -> tuple[np.ndarray, np.ndarray]:
    """Choose `count` points that are not clicked, or all of them if there are fewer.

    Args:
        features: (N, F) features of the clicks, and of points drawn evenly from the scan.
        probabilities: (N, classes) from the model, or None if there is none yet.
        clicked: (N,) bool.
        turn: How many points were chosen before, so that one choice at a time makes the same mix.

    Returns:
        (K,) positions among the points, best first, and (K,) whether each is new ground or a close call.
    """
    free = np.flatnonzero(~clicked)
    count, clicked, chosen = min(count, len(free)), clicked.copy(), dict[int, bool]()
    if count:
        sample = features[free[:: len(free) // 5000 + 1]].astype(np.float32)
        features = ((features - sample.mean(0)) / (sample.std(0) + 0.05)).clip(-6, 6)
    size = _SHORTLIST + count if count <= _BATCH else _SHORTLIST_OF_A_BATCH
    while len(chosen) < count:
        free, clicks = (
            np.flatnonzero(~clicked),
            rng.permutation(np.flatnonzero(clicked))[: min(_MOST_CLICKS, size)],
        )
        novel = _novel(features, free, clicks, size, rng)
        unsure = novel if probabilities is None else _unsure(features, probabilities, free, clicks, size, rng)
        for _ in range(min(_BATCH, count - len(chosen))):
            is_novel = probabilities is None or (turn + len(chosen) + 1) % _NOVEL_EVERY == 0
            point = next(i for i in (novel if is_novel else unsure) if not clicked[i])
            chosen[point], clicked[point] = is_novel, True
    return np.array(list(chosen), np.int64), np.array(list(chosen.values()), bool)


def _unsure(
    features: np.ndarray,
    probabilities: np.ndarray,
    free: np.ndarray,
    clicks: np.ndarray,
    size: int,
    rng: np.random.Generator,
) -> Iterator[int]:
    """Close calls. Two inform each other as far as they look alike and lie between the same classes."""
    rivals = np.argsort(-probabilities, axis=1)[:, :2]
    doubt = 1 + np.diff(np.take_along_axis(probabilities, rivals, 1))[:, 0]
    member = np.eye(probabilities.shape[1], dtype=np.float32)
    share = member[rivals[free, 0]].mean(0)
    rarity = (1 / (share[rivals[free]] + 0.003)).sum(1)  # an error costs a small class more of its IoU
    shortlist = _draw(free, doubt[free] ** 3 * rarity**0.9, size, rng)
    points = np.r_[shortlist, clicks]
    centres = probabilities.T @ features / (probabilities.sum(0)[:, None] + 1)
    relevance = (centres.std(0) + 1e-6) ** 0.75  # features that tell the classes apart
    border = (member[rivals[points, 0]] - member[rivals[points, 1]]) * doubt[points, None]
    covariance = _likeness(features[points] * relevance, reach=1.5) * (border @ border.T / 2)
    yield from _most_telling(covariance, shortlist)


def _novel(
    features: np.ndarray, free: np.ndarray, clicks: np.ndarray, size: int, rng: np.random.Generator
) -> Iterator[int]:
    """Kinds of point that no click resembles. Rare kinds are drawn more often, so that small classes show."""
    pool = rng.permutation(free)[: 10 * size]
    known = clicks[:300] if len(clicks) >= 20 else pool[:100]
    gap = _squared_distances(features[pool], features[known]).min(1)
    shortlist = _draw(pool, gap**2.5, size, rng)
    yield from _most_telling(_likeness(features[np.r_[shortlist, clicks]], reach=0.8), shortlist)


def _draw(points: np.ndarray, weights: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    return points[np.argsort(rng.standard_exponential(len(points)) / (weights + 1e-30))[:size]]


def _squared_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return ((a * a).sum(1)[:, None] + (b * b).sum(1) - 2 * a @ b.T).clip(0)


def _likeness(features: np.ndarray, *, reach: float) -> np.ndarray:
    """A Gaussian kernel whose squared width is `reach` times the variance of the features."""
    return np.exp(_squared_distances(features, features) / np.float32(-reach * features.var(0).sum() - 1e-12))


def _most_telling(covariance: np.ndarray, shortlist: np.ndarray) -> Iterator[int]:
    """The shortlist in greedy order. `covariance` is over the shortlist, followed by the clicks."""
    n = len(shortlist)
    seen, across = covariance[n:, n:], covariance[n:, :n]
    left = covariance[:n, :n] - across.T @ np.linalg.solve(
        seen + _NOISE * np.eye(len(seen), dtype=np.float32), across
    )
    # After each choice, the covariance is `left - taken.T @ taken`; only its row norms and diagonal are kept.
    reach, variance = np.einsum("ij,ij->i", left, left).astype(np.float64), left.diagonal().copy()
    taken = np.zeros((n, n), np.float32)
    for step in range(n):
        best, past = int(np.argmax(reach / (variance.clip(0) + _NOISE))), taken[:step]
        yield int(shortlist[best])
        taken[step] = row = (left[best] - past[:, best] @ past) / np.sqrt(max(variance[best], 0) + _NOISE)
        reach += row * (row * (row @ row) - 2 * (left @ row - (past @ row) @ past))
        reach[best] = -np.inf
        variance -= row * row
