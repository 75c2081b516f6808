"""Click constraints: making found objects agree with the user's clicks."""

import numpy as np

from fewpoint.geometry.graphs import commonest, nearest_source
from fewpoint.instances.growing import path_lengths
from fewpoint.instances.partition import AffinityGraph


def constrain(graph: AffinityGraph, ids: np.ndarray, clicks: np.ndarray) -> np.ndarray:
    """(M,) the object of each node, once each found object has gone to the clicks on it.

    A found object with the clicks of several is shared out among them. A node that goes to a click has
    its id; the others' ids are moved above all of those.

    Args:
        graph: The nodes and their affinities.
        ids: (M,) found objects, with 0 for none.
        clicks: (N,) each point's clicked id, with 0 for none.
    """
    count, clicked = len(ids), clicks > 0
    seed_id = commonest(graph.node_of[clicked], clicks[clicked], count)
    seeds = np.flatnonzero(seed_id > 0)
    pairs, lengths = path_lengths(graph)

    # A click just over the border of the piece that holds most of its fellows must not take the neighbour.
    found, owner = np.unique(seed_id[seeds], return_inverse=True)
    home = np.full(count, -1)
    home[seeds] = commonest(owner, ids[seeds], len(found))[owner]
    ids = ids.copy()
    ends = np.concatenate([pairs, pairs[:, ::-1]])
    misplaced = ends[(ids[ends[:, 1]] == home[ends[:, 0]]) & (home[ends[:, 0]] > 0), 0]
    ids[misplaced] = home[misplaced]

    within = (ids[pairs[:, 0]] == ids[pairs[:, 1]]) & (ids[pairs[:, 0]] > 0)
    source = nearest_source(count, pairs[within], lengths[within], seeds)[0]
    # Parts that hang on by long pairs alone follow the commonest click of their object.
    commonest_click = commonest(ids[seeds], seed_id[seeds], ids.max() + 1)
    rest = np.where(commonest_click[ids] > 0, commonest_click[ids], ids + clicks.max())
    return np.where(source >= 0, seed_id[source], rest * (ids > 0))
