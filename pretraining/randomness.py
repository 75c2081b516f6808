"""Random numbers, choices and smooth fields."""

from collections.abc import Mapping
from typing import TypeVar

import numpy as np
from scipy.sparse import csr_array

T = TypeVar("T")


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def pick(rng: np.random.Generator, weights: Mapping[T, float]) -> T:
    """One of the keys, with a chance in proportion to its weight."""
    totals = np.cumsum(list(weights.values()))
    return list(weights)[np.searchsorted(totals, rng.random() * totals[-1], side="right")]


def unit_vectors(rng: np.random.Generator, count: int) -> np.ndarray:
    vectors = rng.normal(size=(count, 3))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def field(rng: np.random.Generator, shape: tuple[int, ...], grain: float) -> np.ndarray:
    """A float32 image of about unit spread: a cubic spline, with random knots `grain` cells apart."""
    rows, columns = (_spline(cells, max(grain, 1), rng.random()) for cells in shape)
    knots = rng.standard_normal((columns.shape[1], rows.shape[1]), np.float32)
    return rows @ (2.1 * (columns @ knots).T)


def _spline(cells: int, grain: float, phase: float) -> csr_array:
    """(cells, knots), the weights of a uniform cubic B-spline."""
    first, t = np.divmod(np.arange(cells) / grain + phase, 1)
    weights = (
        np.column_stack([(1 - t) ** 3, 4 - t * t * (6 - 3 * t), 4 - (1 - t) ** 2 * (3 + 3 * t), t**3]) / 6
    )
    knots = first.astype(np.int32)[:, None] + np.arange(4)
    return csr_array((weights.astype(np.float32).ravel(), knots.ravel(), 4 * np.arange(cells + 1)))
