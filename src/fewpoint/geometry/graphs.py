"""Graphs over points, given as (E, 2) integer edges with no direction."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:  # scipy is imported where it is used, since a run with no objects need not wait for it
    from scipy.sparse import csr_array


def components(count: int, edges: np.ndarray) -> np.ndarray:
    """(count,) numbers from 0 of the connected components, in the order of their first nodes."""
    from scipy.sparse.csgraph import connected_components

    return connected_components(_matrix(count, edges, np.ones(len(edges))), directed=False)[1].astype(
        np.int64
    )


def edges_of(neighbours: np.ndarray) -> np.ndarray:
    """The distinct edges, lower node first, of an (N, K) table. A node among its own is left out."""
    count = max(len(neighbours), 1)
    rows = np.arange(len(neighbours))[:, None]
    keys = np.sort((np.minimum(rows, neighbours) * count + np.maximum(rows, neighbours))[rows != neighbours])
    return np.stack(np.divmod(keys[np.diff(keys, prepend=-1) != 0], count), 1)


def commonest(groups: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """(count,) the commonest of the `values`, 0 or more, in each group: the lowest in a tie, -1 for none."""
    span = int(values.max(initial=0)) + 1
    keys, votes = np.unique(groups.astype(np.int64) * span + values, return_counts=True)
    group, value = np.divmod(keys[np.argsort(-votes, kind="stable")], span)
    found, first = np.unique(group, return_index=True)
    winners = np.full(count, -1)
    winners[found] = value[first]
    return winners


def means(groups: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """(count, C) float64, the mean of the (N, C) `values` in each group; 0 in an empty one."""
    sums = np.zeros((count, values.shape[1]))
    for column in range(values.shape[1]):
        sums[:, column] = np.bincount(groups, values[:, column], count)
    return sums / np.bincount(groups, minlength=count).clip(1)[:, None]


def nearest_source(
    count: int, edges: np.ndarray, lengths: np.ndarray, sources: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each node's nearest of the `sources` along the graph, and its distance; else -1 and infinity."""
    from scipy.sparse.csgraph import dijkstra

    if not len(sources):
        return np.full(count, -1), np.full(count, np.inf)
    distance, _, source = dijkstra(
        _matrix(count, edges, lengths),
        directed=False,
        indices=sources,
        return_predecessors=True,
        min_only=True,
    )
    return source.clip(min=-1).astype(np.int64), distance


def _matrix(count: int, edges: np.ndarray, values: np.ndarray) -> "csr_array":
    """Built row by row, since from pairs scipy would add up an edge that comes twice."""
    from scipy.sparse import csr_array

    order = np.argsort(edges[:, 0], kind="stable")
    starts = np.r_[0, np.bincount(edges[:, 0], minlength=count).cumsum()]
    parts = values[order].astype(np.float64), edges[order, 1].astype(np.int32), starts.astype(np.int32)
    return csr_array(parts, (count, count))
