"""Colours for points, as (N, 3) uint8, shared by the report and the labeller."""

from collections.abc import Iterable

import numpy as np

from fewpoint.core.classes import GREY
from fewpoint.core.cloud import Cloud
from fewpoint.io.fields import COLOURS

_RAMPS = {
    "height": [(70, 85, 175), (50, 145, 190), (70, 185, 140), (200, 215, 90), (250, 170, 60), (205, 60, 50)],
    "confidence": [(130, 15, 75), (225, 65, 55), (250, 160, 65), (245, 225, 150), (205, 222, 228)],
    "grey": [(60, 60, 66), (240, 240, 235)],
}


def object_colours(ids: np.ndarray) -> np.ndarray:
    """Hues a golden angle apart, so that close ids differ most. Points of no object are grey."""
    hue = (ids * 0.618034 % 1)[:, None] + np.array([0, 1 / 3, 2 / 3])
    colours = 115 + 20 * (ids % 3)[:, None] + 95 * np.cos(2 * np.pi * hue)
    return np.where((ids > 0)[:, None], colours, GREY).astype(np.uint8)


def ramp(name: str, share: np.ndarray) -> np.ndarray:
    """The colours at (N,) places from 0 to 1 along the ramp "height", "confidence" or "grey"."""
    stops = np.array(_RAMPS[name])
    places, share = np.linspace(0, 1, len(stops)), np.nan_to_num(share)
    return np.column_stack([np.interp(share, places, channel) for channel in stops.T]).astype(np.uint8)


class Stretch:
    """Places values along a ramp. Outliers are left out, and crowded ranges get more, so low shrubs show."""

    def __init__(self, sample: np.ndarray) -> None:
        finite = sample[np.isfinite(sample)][:: len(sample) // 50_000 + 1].astype(np.float64)
        self._knots = knots = np.unique(np.percentile(finite if len(finite) else 0, np.linspace(1, 99, 12)))
        self._shares = (np.linspace(0, 1, len(knots)) + (knots - knots[0]) / (np.ptp(knots) or 1)) / 2

    def shares(self, values: np.ndarray) -> np.ndarray:
        return np.interp(values, self._knots, self._shares)

    def values(self, shares: np.ndarray) -> np.ndarray:
        return np.interp(shares, self._shares, self._knots)


def stretched(name: str, values: np.ndarray) -> np.ndarray:
    """A ramp over `values`."""
    return ramp(name, Stretch(values).shares(values))


def full_scale(rgb: np.ndarray) -> int | None:
    """The value of white among (N, 3) colours: 1, 255 or 65535. None if they are all the same."""
    rgb = np.nan_to_num(rgb)
    if not len(rgb) or (rgb == rgb[0]).all():
        return None
    return 1 if rgb.max() <= 1 else 255 if rgb.max() <= 255 else 65535


def in_bytes(rgb: np.ndarray, full: int) -> np.ndarray:
    return (np.nan_to_num(rgb) * (255 / full)).clip(0, 255).astype(np.uint8)


def own_colours(cloud: Cloud) -> np.ndarray | None:
    """The scan's colours, whether stored from 0 to 1, in 8 bits or in 16; None if it has none."""
    if not set(COLOURS) <= cloud.fields.keys():
        return None
    rgb = np.column_stack([cloud.fields[name] for name in COLOURS])
    return in_bytes(rgb, full) if (full := full_scale(rgb)) else None


def css(colour: Iterable[int]) -> str:
    return "#" + "".join(f"{value:02x}" for value in colour)


def from_css(colour: str) -> tuple[int, ...]:
    """Undo `css`."""
    return tuple(bytes.fromhex(colour[1:]))
