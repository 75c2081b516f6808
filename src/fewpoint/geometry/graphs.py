"""Graphs over points, given as (E, 2) integer edges with no direction."""

import heapq

import numpy as np

from fewpoint.geometry.kernels import kernel


def components(count: int, edges: np.ndarray) -> np.ndarray:
    """(count,) numbers from 0 of the connected components, in the order of their first nodes."""
    parent = np.arange(count)
    _unite(parent, np.ascontiguousarray(edges, np.int64))
    return (np.cumsum(parent == np.arange(count)) - 1)[parent]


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
    source, distance = np.full(count, -1), np.full(count, np.inf)
    source[sources], distance[sources] = sources, 0
    ends = np.ascontiguousarray(edges, np.int64).ravel()
    _dijkstra(ends, lengths.astype(np.float64), source, distance)
    return source, distance


@kernel
def root(parent: np.ndarray, node: int) -> int:
    """The root of a node's tree in a union-find forest, whose paths this halves."""
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node


@kernel
def chains(count: int, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Linked lists of the `ends` at each node: its first, and each end's next, with -1 after the last.

    `ends` is the edges, flattened, so end h belongs to edge h // 2 and lies opposite end h ^ 1.
    """
    first, following = np.full(count, -1), np.empty(len(ends), np.int64)
    for end in range(len(ends)):
        following[end] = first[ends[end]]
        first[ends[end]] = end
    return first, following


@kernel
def _unite(parent: np.ndarray, edges: np.ndarray) -> None:
    for edge in range(len(edges)):
        a, b = root(parent, edges[edge, 0]), root(parent, edges[edge, 1])
        parent[max(a, b)] = min(a, b)
    for node in range(len(parent)):
        parent[node] = parent[parent[node]]


@kernel
def _dijkstra(ends: np.ndarray, lengths: np.ndarray, source: np.ndarray, distance: np.ndarray) -> None:
    first, following = chains(len(source), ends)
    heap = [(0.0, node) for node in range(len(source)) if source[node] >= 0]
    while heap:
        reached, node = heapq.heappop(heap)
        end = first[node] if reached <= distance[node] else -1
        while end >= 0:
            other, further = ends[end ^ 1], reached + lengths[end >> 1]
            if further < distance[other]:
                distance[other], source[other] = further, source[node]
                heapq.heappush(heap, (further, other))
            end = following[end]
