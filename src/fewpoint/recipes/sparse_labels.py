"""Sparse labels drawn from full ones, evenly or with the biases that people have.

AADNet's generator of non-uniform labels is unpublished. The patterns here are fewpoint's own.
"""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from fewpoint.core.errors import FewpointError
from fewpoint.core.settings import require

Pattern = Literal["uniform", "per-object", "clustered", "viewpoints", "easy"]

_PLACES = 3  # the spots of "clustered" and the eyes of "viewpoints"
_SPOT = 0.03  # the share of the points within one standard deviation of a spot
_EASIEST = 16  # how many times as often the easiest class is clicked as the hardest
_BORDER = 0.1  # how often a point on a class border is clicked, beside one inside
_UNSEEN = 1e-9  # points that a pattern rules out are clicked only when no others are left


def parse_rate(text: str) -> float:
    """A share, from "0.01%" or from "0.0001"."""
    try:
        number = text.strip()
        return float(number[:-1] + "e-2") if number.endswith("%") else float(number)
    except ValueError:
        raise FewpointError(f"'{text}' is not a rate. Write it as 0.01% or as 0.0001.") from None


@dataclass(frozen=True, kw_only=True)
class ClickRule:
    """Which points of a scene keep their labels. With neither a rate nor a count, "per-object" clicks
    each object once, and the other patterns keep every label.

    Attributes:
        pattern: "uniform" is at random. "per-object" goes round the objects, taking a class's points that
            are in no object as one. "clustered" is around three spots. "viewpoints" is even over the pictures
            seen from three places. "easy" favours classes with little border, and avoids borders.
        label_rate: The share of a scene's raw points to click. Every scene gets at least one click.
        label_count: The clicks in each scene, instead.
    """

    pattern: Pattern = "uniform"
    label_rate: float | None = None
    label_count: int | None = None

    def __post_init__(self) -> None:
        rate, count, patterns = self.label_rate, self.label_count, get_args(Pattern)
        require(self.pattern in patterns, "pattern", self.pattern, f"one of {', '.join(patterns)}")
        require(rate is None or 0 < rate <= 1, "the rate", rate, "above 0 and at most 100%, such as 0.01%")
        require(count is None or count >= 1, "the count", count, "1 or more")
        if rate is not None and count is not None:
            raise FewpointError("Both a rate and a count of labels were given. Give one of them.")

    def draw(
        self, xyz: np.ndarray, target: np.ndarray, instance: np.ndarray | None, rng: np.random.Generator
    ) -> np.ndarray:
        """The ascending positions of the clicks, among points whose `target` is 0 or more."""
        known = np.flatnonzero(target >= 0)
        count = max(1, round(self.label_rate * len(target))) if self.label_rate else self.label_count
        if self.pattern == "per-object" and len(known):
            if instance is None:
                raise FewpointError("Clicks per object need object ids, and these labels have none.")
            return np.sort(known[_round_the_objects(target[known], instance[known], count, rng)])
        if count is None or count >= len(known):
            return known
        if self.pattern == "uniform":
            return np.sort(rng.choice(known, count, replace=False))
        waits = rng.exponential(size=len(known)) / click_density(self.pattern, xyz[known], target[known], rng)
        return np.sort(known[np.argpartition(waits, count)[:count]])


def click_density(
    pattern: Pattern, xyz: np.ndarray, target: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The paper's p': (N,) chances, summing to 1, that a click of a biased pattern falls on each point."""
    xyz = xyz - np.median(xyz, axis=0)
    match pattern:
        case "clustered":
            density = sum(_spot(xyz, centre) for centre in rng.choice(xyz, _PLACES))
        case "viewpoints":
            density = sum(_picture(xyz, rng) for _ in range(_PLACES))
        case "easy":
            density = _ease(xyz, target)
        case _:
            raise FewpointError(f"The pattern '{pattern}' has no density: use clustered, viewpoints or easy.")
    floored = density + _UNSEEN * np.max(density)
    return floored / floored.sum()


def _round_the_objects(
    target: np.ndarray, instance: np.ndarray, count: int | None, rng: np.random.Generator
) -> np.ndarray:
    order = rng.permutation(len(target))
    objects = np.where(instance > 0, instance.astype(np.int64), -1 - target.astype(np.int64))[order]
    by_object = np.argsort(objects, kind="stable")
    turn = np.empty(len(order), np.int64)
    turn[by_object] = np.arange(len(order)) - np.searchsorted(objects[by_object], objects[by_object])
    return order[turn == 0] if count is None else order[np.lexsort((rng.random(len(turn)), turn))[:count]]


def _spot(xyz: np.ndarray, centre: np.ndarray) -> np.ndarray:
    squares = np.square(xyz - centre).sum(1, dtype=np.float64)
    return np.exp(-squares / (2 * np.quantile(squares, _SPOT) + 1e-30))


def _picture(xyz: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each point's share of a panorama, seen from the emptiest of a few places within the scene's bounds."""
    low, high = np.percentile(xyz, [2, 98], axis=0)
    eyes = rng.uniform(low, high, (8, 3))
    few = rng.choice(xyz, 4096)
    rays = xyz - max(eyes, key=lambda eye: np.square(few - eye).sum(1).min())
    depth = np.linalg.norm(rays, axis=1) + 1e-30
    side = int(np.sqrt(len(xyz) / 16)) + 1  # pixels of equal solid angle, a few points wide
    column = np.floor(np.arctan2(rays[:, 1], rays[:, 0]) / (2 * np.pi) * side) % side
    pixel = (np.floor((rays[:, 2] / depth + 1) / 2 * side).clip(0) * side + column).astype(np.int64)
    front = np.full(pixel.max() + 1, np.inf)
    np.minimum.at(front, pixel, depth)
    seen = depth <= 1.1 * front[pixel]
    return seen / np.bincount(pixel, seen)[pixel]


def _ease(xyz: np.ndarray, target: np.ndarray) -> np.ndarray:
    from fewpoint.geometry.neighbours import PointTree

    inside = (target[PointTree(xyz).nearest(xyz, 16)[0]] == target[:, None]).all(1)
    number = np.unique(target, return_inverse=True)[1]
    rank = np.argsort(np.argsort(np.bincount(number, inside) / np.bincount(number)))
    return _EASIEST ** (rank / max(rank.max(), 1))[number] * np.where(inside, 1, _BORDER)
