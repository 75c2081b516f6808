"""Average-linkage clustering of a graph whose edges say how likely their ends belong together."""

from collections.abc import Callable

import numpy as np

from fewpoint.geometry.graphs import components

_STAGES = 12


class Agglomeration:
    """Clusters that start as single nodes and merge along their strongest mean affinity.

    In each round every cluster joins its best neighbour at once, under a bar that falls in stages. That
    follows the greedy order closely in a few dozen array passes, and decides each merge locally, so the
    result does not depend on the order of nodes or on what lies far away.

    Args:
        count: The number of nodes.
        edges: (E, 2).
        affinity: (E,) from 0 to 1.

    Attributes:
        cluster: (count,) each node's cluster, numbered from 0.
    """

    def __init__(self, count: int, edges: np.ndarray, affinity: np.ndarray) -> None:
        self.cluster = np.arange(count)
        self._edges, self._sums = edges, affinity
        self._shared: np.ndarray = np.ones(len(edges))
        self._contract(self.cluster)

    def merge_above(self, threshold: float, *, contact: float = 0.0) -> None:
        """Merge until no two neighbouring clusters have a mean affinity above `threshold`.

        Two clusters are expected to share `contact` times the root of the smaller one's size in edges.
        What is missing counts as affinity 0, so a few stray edges do not join two large clusters.
        """
        for bar in 1 - (1 - threshold) * (np.arange(1, _STAGES + 1) / _STAGES) ** 2:
            while self._join(bar, np.ones(self._count, bool), contact):
                pass

    def absorb(self, is_fragment: Callable[[np.ndarray], np.ndarray], threshold: float) -> None:
        """Merge fragments into their best neighbours, where the mean affinity is above `threshold`.

        `is_fragment` takes `cluster` and returns one boolean for each cluster.
        """
        while self._join(threshold, is_fragment(self.cluster)):
            pass

    def _join(self, bar: float, movable: np.ndarray, contact: float = 0.0) -> bool:
        least = contact * np.sqrt(np.bincount(self.cluster)[self._edges].min(1)) if contact else 0
        mean = self._sums / np.maximum(self._shared, least)
        strong = np.flatnonzero(mean > bar)
        ends, mean = self._edges[strong], mean[strong]
        best = np.zeros(self._count)
        for side in ends.T:
            np.maximum.at(best, side, mean)
        best[~movable] = np.inf
        links = ends[(mean == best[ends[:, 0]]) | (mean == best[ends[:, 1]])]
        if len(links):
            self._contract(components(self._count, links))
        return bool(len(links))

    def _contract(self, merged: np.ndarray) -> None:
        self.cluster, self._count = merged[self.cluster], merged.max(initial=-1) + 1
        a, b = merged[self._edges.T]
        between = np.flatnonzero(a != b)
        keys = (np.minimum(a, b) * self._count + np.maximum(a, b))[between]
        keys, row = np.unique(keys, return_inverse=True)
        self._edges = np.stack(np.divmod(keys, self._count), 1)
        self._sums, self._shared = (np.bincount(row, v[between]) for v in (self._sums, self._shared))
