"""Coordinate systems, as files declare them."""

import logging
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from pyproj import CRS

log = logging.getLogger(__name__)


def parse_crs(text: str | None, name: str) -> "CRS | None":
    """The system that `text` describes; None, with a warning, if pyproj cannot read it."""
    if not text:
        return None
    import pyproj

    try:
        return pyproj.CRS.from_user_input(text)
    except pyproj.exceptions.CRSError:
        log.warning("%s: its coordinate system is not understood, so its units are unknown.", name)
        return None


def within_degrees(xy: np.ndarray) -> bool:
    """Whether all of these (N, 2) positions could be longitude and latitude."""
    return bool((np.abs(xy) <= (360, 90)).all())
