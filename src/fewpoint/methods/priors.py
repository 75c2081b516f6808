"""How the clicks were made, estimated from the data: evenly over the classes, or in proportion.

People do not click classes in proportion to their size, so a network learns the clicks' priors and not the
scan's. This is AADNet's ideal weight p/p', taken class by class.
"""

import numpy as np


def proportionality(clicks: np.ndarray, shares: np.ndarray) -> float:
    """How the clicks were drawn: 1 if in proportion to the classes' (C,) shares, and 0 if evenly.

    It is the slope of log clicks against log share.
    """
    x, y = np.log(shares[clicks > 0]), np.log(clicks[clicks > 0])
    x = x - x.mean()
    return float(np.clip((x @ y + 0.01) / (x @ x + 0.01), 0, 1))  # classes of one size tell nothing


def reweigh(probabilities: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """(N, C) probabilities once each class has been made `factors` times as likely."""
    factors = factors.astype(probabilities.dtype)
    return probabilities * factors / (probabilities @ factors)[:, None]


def align(probabilities: np.ndarray, shares: np.ndarray, rounds: int = 24) -> np.ndarray:
    """Reweigh the classes until the mean of the (N, C) probabilities is near `shares`."""
    factors = np.ones(len(shares))
    for _ in range(rounds):
        factors *= (shares + 1e-9) / (_mean_after(probabilities, factors) + 1e-9)
        factors = np.maximum(factors / factors.max(), 1e-12)
    return reweigh(probabilities, factors)


def _mean_after(probabilities: np.ndarray, factors: np.ndarray) -> np.ndarray:
    factors = factors.astype(probabilities.dtype)
    return factors * (1 / (probabilities @ factors) @ probabilities) / len(probabilities)
