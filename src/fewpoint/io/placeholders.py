"""Values that programs write where they measured nothing."""

import numpy as np

_NO_DATA = (-99999, -32768, -32767, -9999, -999.25, -999, 9999, 32767, 65535, 99999, 2**31 - 1, 2**32 - 1)
_HUGE = 2e9
_AT_THE_ORIGIN, _IN_A_PILE = 8, 500
_SAMPLE = 2000


def may_be_no_data(values: np.ndarray) -> np.ndarray:
    """Which values are of those that commonly stand for "no data". `stands_apart` tells whether they do."""
    return np.isin(values, _NO_DATA) | (values >= _HUGE) | (values <= -_HUGE)


def stands_apart(value: float, low: float, high: float) -> bool:
    """Whether a value is so far outside the range of the measurements that it cannot be one."""
    return low <= high and max(low - value, value - high) > (0.5 if value < 0 else 0.8) * abs(value)


def without_placeholders(xyz: np.ndarray) -> np.ndarray:
    """(N, 3) positions with NaN for rays that had no return; `xyz` itself if there are none.

    Scanners put those at the origin, or in a pile at their own position. Grids give them a z such as -9999.
    """
    on_axis = np.flatnonzero(xyz[:, 0] == 0)
    at_origin = on_axis[~xyz[on_axis].any(1)]
    missing = [at_origin] if len(at_origin) >= _AT_THE_ORIGIN else []
    sample = xyz[:: len(xyz) // _SAMPLE + 1]
    places, counts = np.unique(sample, axis=0, return_counts=True)
    piles = places[counts > max(len(sample) / 100, _IN_A_PILE * len(sample) / max(len(xyz), 1))]
    if len(places) > 10 * len(piles):  # else the whole cloud is a few places, each repeated
        missing += [np.flatnonzero((xyz == place).all(1)) for place in piles]
    z = xyz[:, 2]
    if len(low := np.flatnonzero(z <= -999)) and len(low := low[may_be_no_data(z[low])]):
        others = np.delete(z, low)
        if stands_apart(z[low].max(), np.fmin.reduce(others, initial=np.inf), np.inf):
            missing.append(low)
    if missing:
        xyz = xyz.copy()
        xyz[np.concatenate(missing)] = np.nan
    return xyz
