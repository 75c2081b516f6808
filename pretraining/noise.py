"""Smooth random fields."""

import numpy as np
import torch


def field(rng: np.random.Generator, cells: int, wavelength: float) -> np.ndarray:
    """(cells, cells) float32 of about unit spread, with bumps about `wavelength` cells apart."""
    knots = rng.standard_normal((1, 1, *[int(cells / wavelength) + 2] * 2), np.float32)
    mode = "bicubic" if wavelength > 16 else "bilinear"
    return torch.nn.functional.interpolate(torch.from_numpy(knots), (cells, cells), mode=mode)[0, 0].numpy()


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))
