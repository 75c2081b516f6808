"""Clicks as a careful person would make them, drawn from a cloud's true labels."""

import numpy as np

from fewpoint.core.cloud import Cloud


def simulate_clicks(cloud: Cloud, *, per_class: int = 20, per_object: int = 0, seed: int = 0) -> np.ndarray:
    """The ascending indices of random points: `per_class` in each class and `per_object` on each object."""
    order = np.random.default_rng(seed).permutation(len(cloud))
    picks = []
    for field, count in [("classification", per_class), ("instance", per_object)]:
        if count:
            values = cloud.fields[field][order]
            picks += [order[values == value][:count] for value in np.unique(values[values > 0])]
    return np.unique(np.concatenate([np.empty(0, np.int64), *picks]))
